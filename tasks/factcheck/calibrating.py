"""Refit a registered checker's scores and threshold to the user's labels."""

import math
from dataclasses import replace
from typing import Any

from silversmith.errors import SilversmithError
from silversmith.infra.engine import report_progress, step
from silversmith.models.factcheck.checker import load_checker, upgraded_card
from silversmith.tasks.common.promotion.loading import pinned
from silversmith.tasks.factcheck.evaluation import Evaluation, evaluate
from silversmith.tasks.factcheck.pairs import Labelled

# The one-sided 5% point of the normal distribution.
_BEYOND_LUCK = 1.645


def _errors_above_chance(auc: float, claims: int, inconsistent: int) -> float:
    """How many standard errors a ROC-AUC lies above 0.5, as in the Mann-Whitney test."""
    return (auc - 0.5) / math.sqrt((claims + 1) / (12 * inconsistent * (claims - inconsistent)))


def doubt_about(result: Evaluation) -> str | None:
    """Why a threshold from these labels cannot be trusted, if it cannot."""
    if _errors_above_chance(auc := result.model["auc"], result.claims, result.inconsistent) >= _BEYOND_LUCK:
        return None
    return (
        f"a ROC-AUC of {auc:.1%} on {result.claims:,} claims may be chance, so these labels were not kept. "
        "Check their columns, or label more"
    )


@step.coordinator()
def calibrate(labelled: Labelled, given: int, model: str, device: str) -> tuple[dict[str, Any], Evaluation]:
    """The model's new card, and its figures on these claims, of which the last `given` are new.

    It runs here, to spare starting a cluster.
    """
    checker, kept = load_checker(folder := pinned(model)[1], device), len(labelled.rows) - given
    rows = [row | {"group": "kept" if at < kept else "given"} for at, row in enumerate(labelled.rows)]
    result = evaluate(checker, replace(labelled, rows=rows), True, True, report_progress)
    new = result.groups["given"]
    if _errors_above_chance(auc := new["model"]["auc"], new["claims"], new["inconsistent"]) <= -_BEYOND_LUCK:
        raise SilversmithError(
            f"The checker ranks these labels worse than chance, with a ROC-AUC of {auc:.1%}, so nothing was "
            "changed. Check --text-field, --claim-field and --label-field, and that 1 or true means CORRECT."
        )
    return upgraded_card(folder) | checker.card_fields(), replace(result, groups={})
