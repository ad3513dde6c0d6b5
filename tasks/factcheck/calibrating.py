"""Refit a registered checker's scores and threshold to the user's labels."""

from typing import Any

from silversmith.infra.engine import report_progress, step
from silversmith.models.factcheck.checker import load_checker, upgraded_card
from silversmith.tasks.common.promotion.loading import pinned
from silversmith.tasks.factcheck.evaluation import Evaluation, evaluate
from silversmith.tasks.factcheck.pairs import Labelled


@step.coordinator()
def calibrate(labelled: Labelled, model: str, device: str) -> tuple[dict[str, Any], Evaluation]:
    """The model's new card, and its figures on these claims. It runs here, to spare starting a cluster."""
    checker = load_checker(folder := pinned(model)[1], device)
    result = evaluate(checker, labelled, tune=True, calibrate=True, progress=report_progress)
    return upgraded_card(folder) | checker.card_fields(), result
