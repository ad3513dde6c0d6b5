"""Fit and calibrate the formula that combines a trained network's output with lexical features."""

from dataclasses import dataclass, replace
from typing import Any, Literal

from silversmith.infra.engine import Device, Folder, Shards, count_input, report_progress, step
from silversmith.models.factcheck.checker import Checker, load_checker
from silversmith.models.factcheck.scoring.weights import ScoreWeights
from silversmith.models.training.objective import History
from silversmith.tasks.common.dataset.holdout import rows_of_split
from silversmith.tasks.common.training.trainer import all_cores
from silversmith.tasks.factcheck.data.pairs import Labelled
from silversmith.tasks.factcheck.evaluate.evaluation import Evaluation, assess_rows, evaluate
from silversmith.tasks.factcheck.train.logistic_regression import (
    calibrate_on_sentences,
    fit_weights_separately,
)
from silversmith.tasks.factcheck.train.trainer import sample_by_origin, validation_sample

# The weights that combine the checker's features into a score are best fitted on paraphrased claims, such as
# LLM responses. A stable fit needs at least this many paraphrased claims. If there are fewer, claims copied
# from articles are used too.
_ENOUGH_FREE_CLAIMS = 400


@dataclass(frozen=True)
class Stage:
    """The evaluation of a checker after one stage: training, fine-tuning or calibration.

    Attributes:
        name: Which claims were used. It is "synthetic" for held-out synthetic claims, "labelled" for the
            held-out part of the --labelled file, and "eval" for the --eval file. The stage's metric names
            begin with it.
        evaluation: The checker's metrics on those claims.
        history: The training curves, if this stage fine-tuned the network.
    """

    name: Literal["synthetic", "labelled", "eval"]
    evaluation: Evaluation
    history: History | None = None


@dataclass(frozen=True)
class Candidate:
    """A checker that is not yet registered.

    Attributes:
        model: The folder of the trained network.
        card: The score's weights and the thresholds, which override those saved in that folder.
        stages: The stages of training that the checker has been through, in order.
    """

    model: Folder
    card: dict[str, Any]
    stages: list[Stage]

    @property
    def evaluation(self) -> Evaluation:
        """Return the checker's evaluation after the most recent stage of training."""
        return self.stages[-1].evaluation

    def load(self, device: Device) -> Checker:
        """Load the trained network as a checker, with this candidate's score weights and thresholds."""
        checker = load_checker(self.model.local(), device.type)
        checker.apply_card(self.card)
        return checker

    def best_card(self) -> dict[str, Any]:
        """Return the scoring weights and thresholds to save in the registered model's metadata (its card).

        Normally these are the trained checker's values. If training made the ROC-AUC worse, return the values
        fitted for the pretrained model instead, with a flag that tells the loader to restore the pretrained
        network.
        """
        return self.evaluation.pretrained_card if self.evaluation.is_worse_than_pretrained else self.card


def learn_scoring(checker: Checker, rows: list[dict[str, Any]], are_free: bool) -> ScoreWeights:
    """Fit the weights that combine the network's log-odds and the lexical features into one score.

    `rows` are held-out synthetic claims. `are_free` is true if the claims paraphrase their sources, as LLM
    responses do. The score is then also calibrated. Claims copied from articles are unsuitable for
    calibration: they score so high that the calibrated checker would reject every paraphrase.
    """
    assessed = zip(rows, assess_rows(checker, rows, report_progress), strict=True)
    # A synthetic claim is one sentence. The few that the sentence splitter cuts in two are left out.
    single = [
        (found[0].features, row["label"])
        for row, (_, found) in assessed
        if len(found) == 1 and found[0].features
    ]
    sentences, truth = [features for features, _ in single], [label for _, label in single]
    scoring = replace(checker.scoring, weights=fit_weights_separately(sentences, truth))
    return calibrate_on_sentences(scoring, sentences, truth) if are_free else scoring


@step("weigh")
def fit_score(
    claims: Shards, model: Folder, weighing_claims: int, validation_claims: int, int8: bool, device: Device
) -> Candidate:
    """Fit the checker's scoring formula on held-out synthetic claims, and evaluate the checker.

    The formula combines the network's log-odds with lexical features. `weighing_claims` limits the
    number of claims to fit it on. If that is 0, the score is just the network's probability, and only the
    threshold is tuned. `validation_claims` limits the number of claims to evaluate on.
    """
    checker = replace(load_checker(model.local(), device.type), int8=int8)
    with all_cores():
        if weighing_claims:
            rows = sample_by_origin(
                (row for row in rows_of_split(claims, "validation") if row["origin"] != "article"),
                weighing_claims,
            )
            if not (are_free := len(rows) >= _ENOUGH_FREE_CLAIMS):
                rows = validation_sample(claims, weighing_claims)
            checker.scoring = learn_scoring(checker, rows, are_free)
        held_out = Labelled(validation_sample(claims, validation_claims))
        result = evaluate(checker, held_out, tune=not weighing_claims)
    return Candidate(model, checker.card_fields(), [Stage("synthetic", result)])


@step("evaluate")
def calibrate(labelled: Labelled, candidate: Candidate, rescale: bool, device: Device) -> Candidate:
    """Tune the checker's decision threshold on the user's labelled claims, and evaluate on the same claims.

    If `rescale` is true, the checker's probabilities are first recalibrated on those claims too.
    """
    count_input(len(labelled.rows))
    checker = candidate.load(device)
    with all_cores():
        result = evaluate(checker, labelled, tune=True, calibrate=rescale, progress=report_progress)
    return Candidate(candidate.model, checker.card_fields(), [*candidate.stages, Stage("eval", result)])
