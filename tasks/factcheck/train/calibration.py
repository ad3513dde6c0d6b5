"""Learn how much the network and each other signal count, and settle a checker's threshold."""

from dataclasses import dataclass, replace
from typing import Any

from silversmith.infra.engine import Device, Folder, Shards, count_input, report_progress, step
from silversmith.models.factcheck.checker import Checker, load_checker
from silversmith.models.factcheck.scoring.weights import Weighting
from silversmith.tasks.common.dataset.holdout import on_side
from silversmith.tasks.common.training.trainer import all_cores
from silversmith.tasks.factcheck.data.pairs import Labelled
from silversmith.tasks.factcheck.evaluate.evaluation import Evaluation, assess_rows, evaluate
from silversmith.tasks.factcheck.train.logistic_regression import calibrated_on_sentences, fit_weights_apart
from silversmith.tasks.factcheck.train.trainer import held_back_claims, sampled

# With fewer freely worded claims than this, the weights would be noise, and the articles' claims join in.
_ENOUGH_FREE_CLAIMS = 400


@dataclass(frozen=True)
class Candidate:
    """A trained network with the `card` that it would be registered with, and how it did on some claims."""

    model: Folder
    card: dict[str, Any]
    evaluation: Evaluation

    def load(self, device: Device) -> Checker:
        checker = load_checker(self.model.local(), device.type)
        checker.apply_card(self.card)
        return checker

    def best_card(self) -> dict[str, Any]:
        """The untrained start is registered in place of a model that is worse."""
        return self.evaluation.start_card if self.evaluation.lost_to_start else self.card


def learn_scoring(checker: Checker, rows: list[dict[str, Any]], are_free: bool) -> Weighting:
    """Only freely worded claims calibrate it. Copies score so high that any paraphrase would then fail."""
    assessed = zip(rows, assess_rows(checker, rows, report_progress), strict=True)
    # Each silver claim is one sentence, unless the splitter thinks otherwise.
    single = [
        (found[0].signals, row["label"])
        for row, (_, found) in assessed
        if len(found) == 1 and found[0].signals
    ]
    sentences, truth = [signals for signals, _ in single], [label for _, label in single]
    scoring = replace(
        checker.scoring,
        weights=fit_weights_apart(sentences, truth, checker.scoring.weights),
        strict_numbers=True,
    )
    return calibrated_on_sentences(scoring, sentences, truth) if are_free else scoring


@step()
def weigh(
    claims: Shards, model: Folder, weighing_claims: int, validation_claims: int, int8: bool, device: Device
) -> Candidate:
    """Fit the weights and the calibration on claims that the network has not seen, and measure the result.

    With no `weighing_claims`, the network's own probability stands, and only the threshold is chosen.
    """
    checker = replace(load_checker(model.local(), device.type), int8=int8)
    with all_cores():
        if weighing_claims:
            rows = sampled(
                (row for row in on_side(claims, "validation") if row["origin"] != "article"), weighing_claims
            )
            if not (are_free := len(rows) >= _ENOUGH_FREE_CLAIMS):
                rows = held_back_claims(claims, weighing_claims)
            checker.scoring = learn_scoring(checker, rows, are_free)
        held_back = Labelled(held_back_claims(claims, validation_claims))
        result = evaluate(checker, held_back, tune=not weighing_claims)
    return Candidate(model, checker.card_fields(), result)


@step("evaluate")
def tune(labelled: Labelled, candidate: Candidate, calibrate: bool, device: Device) -> Candidate:
    """Fit the calibration and the threshold to the user's labels, and measure the checker on them."""
    count_input(len(labelled.rows))
    checker = candidate.load(device)
    with all_cores():
        result = evaluate(checker, labelled, tune=True, calibrate=calibrate, progress=report_progress)
    return Candidate(candidate.model, checker.card_fields(), result)
