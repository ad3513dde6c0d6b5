"""Refit a registered checker's scores and threshold to the user's labels."""

import math
from dataclasses import replace
from typing import Any

from silversmith.errors import SilversmithError
from silversmith.infra.engine import report_progress, step
from silversmith.models.factcheck.checker import load_checker, upgraded_card
from silversmith.tasks.common.registry.lookup import pinned
from silversmith.tasks.factcheck.data.pairs import Labelled
from silversmith.tasks.factcheck.data.user_labels import pair_key
from silversmith.tasks.factcheck.evaluate.evaluation import Evaluation, evaluate

# The one-sided 5% point of the normal distribution.
_BEYOND_LUCK = 1.645


def _standard_error(claims: int, inconsistent: int) -> float:
    """Of the ROC-AUC of random labels, as in the Mann-Whitney test."""
    return math.sqrt((claims + 1) / (12 * inconsistent * (claims - inconsistent)))


def with_origins(labelled: Labelled, given: Labelled | None) -> Labelled:
    """The labels in the groups `given` by this command and `kept` from earlier ones."""
    new = set(map(pair_key, given.rows if given else []))
    rows = [row | {"group": "given" if pair_key(row) in new else "kept"} for row in labelled.rows]
    return replace(labelled, rows=rows)


def doubt_about(result: Evaluation) -> str | None:
    """Why the labels that were just given cannot be trusted, if they cannot. Inverted ones are an error.

    A few labels cannot prove themselves, so they are believed unless they fit worse than the kept ones do.
    """
    given, kept = result.groups.get("given"), result.groups.get("kept")
    if not (given and 0 < given["inconsistent"] < given["claims"]):
        return None
    auc, margin = (
        given["model"]["auc"],
        _BEYOND_LUCK * _standard_error(given["claims"], given["inconsistent"]),
    )
    if auc <= 0.5 - margin:
        raise SilversmithError(
            f"The checker ranks these labels worse than chance, with a ROC-AUC of {auc:.1%}, so nothing was "
            "changed. Check --text-field, --claim-field and --label-field, and that 1 or true means CORRECT."
        )
    if auc >= 0.5 + margin or (kept and auc + margin > kept["model"].get("auc", math.inf)):
        return None
    return (
        f"a ROC-AUC of {auc:.1%} on {given['claims']:,} claims may be chance, so these labels were not kept. "
        "Check their columns, or label more"
    )


@step.coordinator()
def calibrate(labelled: Labelled, model: str, device: str) -> tuple[dict[str, Any], Evaluation]:
    """The model's new card, and its figures on these claims. It runs here, to spare starting a cluster."""
    checker = load_checker(folder := pinned(model)[1], device)
    result = evaluate(checker, labelled, True, True, report_progress)
    return upgraded_card(folder) | checker.card_fields(), result
