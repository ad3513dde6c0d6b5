"""Labels of only the worst answers must not set the threshold as if all answers were like them."""

from types import SimpleNamespace

import numpy as np
from scipy.special import expit

import samples
from silversmith.models.factcheck.inputs import Pair
from silversmith.models.factcheck.scoring.weights import ScoreWeights
from silversmith.models.factcheck.verdicts import Assessment
from silversmith.tasks.factcheck.data.pairs import read_labelled
from silversmith.tasks.factcheck.evaluate.evaluation import _fit_and_judge
from silversmith.tasks.factcheck.review.sampling import score_quantiles
from silversmith.tasks.factcheck.train.logistic_regression import calibrate_on_labels


def test_an_export_of_the_worst_answers_gives_a_threshold_that_suits_all_of_them(tmp_path):
    rng = np.random.default_rng(0)
    odds = np.sort(rng.normal(1, 2, 2000))
    truth, pair = rng.random(2000) < expit(odds), {"text": "It rained.", "claim": "It snowed."}
    plain = [pair | {"label": bool(label)} for label in truth[:500]]
    quantiles = score_quantiles(expit(odds))
    exported = [
        row | {"checker_score": expit(odds[at]), "score_quantiles": quantiles} for at, row in enumerate(plain)
    ]
    assessed = [(Pair.unchecked(pair), [Assessment((0, 10), {"network": each})]) for each in odds[:500]]

    def balanced_accuracy(rows):
        checker = SimpleNamespace(scoring=ScoreWeights(), threshold=0.5)
        labelled = read_labelled(samples.write_jsonl(tmp_path / "labels.jsonl", rows))
        _fit_and_judge(checker, assessed, labelled.rows, True, calibrate_on_labels)
        passed = np.array([checker.scoring.score({"network": each}) >= checker.threshold for each in odds])
        return (passed[truth].mean() + (~passed[~truth]).mean()) / 2

    assert balanced_accuracy(exported) > 0.75 > 0.68 > balanced_accuracy(plain)
