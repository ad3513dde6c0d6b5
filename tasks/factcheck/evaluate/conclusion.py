"""Write the conclusion that opens a report: how the checker compares with its baselines."""

from typing import TYPE_CHECKING

from silversmith.models.training.objective import History
from silversmith.tasks.common.reports.conclusions import (
    BEFORE_TRAINING,
    BaselineComparison,
    Conclusion,
    lost_training,
    training_warnings,
)

if TYPE_CHECKING:
    from silversmith.tasks.factcheck.evaluate.evaluation import Evaluation

_CHANCE = 0.5


def _standing(result: "Evaluation", kind: str, is_pretrained: bool = False) -> BaselineComparison:
    """Compare the fact checker's ROC-AUC with the baselines' ROC-AUCs, for a report's conclusion.

    `kind` is an adjective for the test claims, such as "labelled". `is_pretrained` is true if training did
    not help, so that the original pretrained model is registered instead. The pretrained model's ROC-AUC is
    then the one compared.
    """
    others = {
        "the new-words baseline": result.new_words["auc"],
        "the bigram baseline": result.baseline["auc"],
    }
    if max(others.values()) < _CHANCE:
        others["chance"] = _CHANCE
    data = ("ROC-AUC", result.claims, f"{kind} claims")
    if is_pretrained and result.start:
        return BaselineComparison(*data, result.start["auc"], others, subject="the pretrained model")
    return BaselineComparison(
        *data, result.model["auc"], ({BEFORE_TRAINING: result.start["auc"]} if result.start else {}) | others
    )


def of_training(history: History, synthetic: "Evaluation", labelled: "Evaluation | None") -> Conclusion:
    """Write the conclusion of a training report: how the checker compares with its baselines.

    Results on the user's labelled claims come first. If there are only synthetic claims, a warning says so.
    """
    final, warnings = labelled or synthetic, training_warnings(history)
    standings = [
        _standing(final, "labelled" if labelled else "held-out synthetic", final.is_worse_than_pretrained)
    ]
    lost = lost_training(history)
    if final.is_worse_than_pretrained:
        lost = "Training made the model worse, so the pretrained model is registered."
    if labelled:
        standings.append(_standing(synthetic, "held-out synthetic", final.is_worse_than_pretrained))
    else:
        warnings.append(
            "These figures come from synthetic claims alone, which are easier than real ones. "
            "Give --eval some labelled claims."
        )
    return Conclusion(standings, warnings=warnings, alarm=lost and f"{lost} {standings[0].verdict()}")


def of_calibration(result: "Evaluation") -> Conclusion:
    """Write the conclusion of a calibration report: how the checker compares with its baselines."""
    return Conclusion([_standing(result, "labelled")])
