"""The verdict on a checker."""

from typing import TYPE_CHECKING

from silversmith.models.training.plan import History
from silversmith.tasks.common.reporting.conclusions import (
    UNTRAINED,
    Conclusion,
    Standing,
    if_few,
    training_warnings,
)

if TYPE_CHECKING:
    from silversmith.tasks.factcheck.evaluation import Evaluation


def _standing(result: "Evaluation", kind: str) -> Standing:
    others = {
        UNTRAINED: result.start,
        "the new-words baseline": result.new_words,
        "the bigram baseline": result.baseline,
    }
    scores = {name: figures["auc"] for name, figures in others.items() if figures}
    return Standing("ROC-AUC", f"{result.claims:,} {kind} claims", result.model["auc"], scores)


def of_training(history: History, silver: "Evaluation", labelled: "Evaluation | None") -> Conclusion:
    final, standings = labelled or silver, [_standing(silver, "held-back synthetic")]
    warnings = [*training_warnings(history), *if_few(final.claims, "claims")]
    if final.lost_to_start:
        warnings.append("The untrained start did better, so it is what this run registers.")
    if labelled:
        standings.insert(0, _standing(labelled, "labelled"))
    else:
        warnings.append(
            "These figures come from synthetic claims alone, which are easier than real ones. "
            "Give --eval some labelled claims."
        )
    return Conclusion(standings, warnings=warnings)


def of_calibration(result: "Evaluation") -> Conclusion:
    return Conclusion([_standing(result, "labelled")], warnings=if_few(result.claims, "claims"))
