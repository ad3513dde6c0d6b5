"""Fitting the features' weights and the calibration."""

import numpy as np
import pytest

from silversmith.models.factcheck.scoring.weights import ScoreWeights
from silversmith.tasks.factcheck.train import logistic_regression


def test_weights_are_recovered_and_no_signal_counts_in_a_sentences_favour():
    rng = np.random.default_rng(0)
    rows = [
        {"network": rng.normal(), "new_words": rng.random(), "odd": rng.random(), "novelty": 0.5}
        for _ in range(6000)
    ]
    truth = [rng.logistic() < 2 * row["network"] - 3 * row["new_words"] + row["odd"] + 1 for row in rows]
    weights = logistic_regression.fit_weights(rows, truth, {"network": 1})
    assert weights == pytest.approx({"network": 2, "new_words": -3, "odd": 0, "bias": 1.5}, abs=0.25)


def test_a_network_that_knows_the_labels_does_not_crowd_out_the_signals():
    rng = np.random.default_rng(0)
    odds = 3 - 6 * (new := rng.random(3000)) + rng.normal(size=3000)
    rows = [
        {"network": one, "entailment": one / 2, "new_words": words}
        for one, words in zip(odds, new, strict=True)
    ]
    truth, prior = rng.logistic(size=3000) < odds, {"network": 1}
    assert logistic_regression.fit_weights(rows, truth, prior)["new_words"] > -0.5
    apart = logistic_regression.fit_weights_separately(rows, truth)
    assert [apart[name] for name in ("network", "entailment")] == pytest.approx([1, 1], abs=0.1)
    assert apart["whole_entailment"] > apart["entailment"]
    assert apart["new_words"] < -1


def test_no_calibration_passes_a_sentence_that_the_network_is_sure_is_false():
    rng = np.random.default_rng(0)
    truth = rng.random(400) < 0.5
    # True sentences have many new words, so the worst of several looks bad, and the fit is lenient.
    rows = [
        {"network": 3 if true else -3, "new_words": rng.exponential(4) + 9 * (not true)} for true in truth
    ]
    scoring = logistic_regression.calibrate_on_sentences(
        ScoreWeights({"network": 0.5, "new_words": -1}), rows, truth
    )
    assert scoring.score({"network": -2.6}) < 0.5 < scoring.score({"network": -2.4})


def test_the_network_cannot_speak_for_a_wrong_number():
    strict = ScoreWeights({"network": 1, "wrong_number": -1}, strict_numbers=True)
    cases = [(3, 0), (3, 1), (-2, 1)]
    assert [strict.log_odds({"network": odds, "wrong_number": wrong}) for odds, wrong in cases] == [3, -1, -3]


def test_calibration_makes_scores_probabilities():
    rng = np.random.default_rng(0)
    odds = rng.normal(size=4000)
    claims, truth = [[{"network": 4 * one + 6}] for one in odds], rng.logistic(size=4000) < odds
    calibrated = logistic_regression.platt_scale(ScoreWeights(), claims, truth)
    assert calibrated.score({"network": 6}) == pytest.approx(0.5, abs=0.03)


@pytest.mark.parametrize(("copy_gain", "learned"), [(2, 2), (0, 0), (-2, 0)])
def test_labels_tell_what_a_copy_of_the_source_gains(copy_gain, learned):
    rng = np.random.default_rng(0)
    odds, copied = rng.normal(size=4000), rng.random(4000) < 0.5
    claims = [
        [{"network": one, "novelty": 0.0 if copy else 0.6}] for one, copy in zip(odds, copied, strict=True)
    ]
    scoring = logistic_regression.calibrate_on_labels(
        ScoreWeights(), claims, rng.logistic(size=4000) < odds + copy_gain * copied
    )
    assert scoring.verbatim_weight == pytest.approx(learned, abs=0.3)
    assert scoring.log_odds({"network": 1, "novelty": 0.3}) == scoring.log_odds({"network": 1, "novelty": 1})
