"""The verdict on a checker."""

from typing import TYPE_CHECKING

from silversmith.models.training.objective import History
from silversmith.tasks.common.reports.conclusions import (
    UNTRAINED,
    Conclusion,
    Standing,
    training_warnings,
)

if TYPE_CHECKING:
    from silversmith.tasks.factcheck.evaluate.evaluation import Evaluation

_CHANCE = 0.5


def _standing(result: "Evaluation", kind: str, is_start: bool = False) -> Standing:
    """With `is_start`, it is that of the untrained start, which is registered in place of a worse model."""
    others = {
        "the new-words baseline": result.new_words["auc"],
        "the bigram baseline": result.baseline["auc"],
    }
    if max(others.values()) < _CHANCE:
        others["chance"] = _CHANCE
    data = ("ROC-AUC", result.claims, f"{kind} claims")
    if is_start and result.start:
        return Standing(*data, result.start["auc"], others, subject="the untrained start")
    return Standing(
        *data, result.model["auc"], ({UNTRAINED: result.start["auc"]} if result.start else {}) | others
    )


def of_training(history: History, silver: "Evaluation", labelled: "Evaluation | None") -> Conclusion:
    final, warnings = labelled or silver, training_warnings(history)
    standings = [_standing(final, "labelled" if labelled else "held-back synthetic", final.lost_to_start)]
    if final.lost_to_start:
        warnings.append(
            f"Training did not help: it gave {final.model['auc']:.1%}. So the untrained start is registered."
        )
    if labelled:
        standings.append(_standing(silver, "held-back synthetic", final.lost_to_start))
    else:
        warnings.append(
            "These figures come from synthetic claims alone, which are easier than real ones. "
            "Give --eval some labelled claims."
        )
    return Conclusion(standings, warnings=warnings)


def of_calibration(result: "Evaluation") -> Conclusion:
    return Conclusion([_standing(result, "labelled")])
