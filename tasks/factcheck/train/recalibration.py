"""Refit a registered checker's scores and threshold to the user's labels."""

from typing import Any

from silversmith.infra.engine import report_progress, step
from silversmith.models.factcheck.checker import load_checker
from silversmith.models.factcheck.migrations import read_current_card
from silversmith.tasks.common.registry.lookup import resolve_model
from silversmith.tasks.factcheck.data.pairs import Labelled
from silversmith.tasks.factcheck.evaluate.evaluation import Evaluation, evaluate


@step.coordinator()
def calibrate(labelled: Labelled, model: str, device: str) -> tuple[dict[str, Any], Evaluation]:
    """Calibrate a stored checker on labelled claims, and return its updated metadata and its evaluation.

    This runs in the Prefect flow's own process, because starting a Dask cluster would take longer than the
    work.
    """
    checker = load_checker(folder := resolve_model(model)[1], device)
    result = evaluate(checker, labelled, tune=True, calibrate=True, progress=report_progress)
    return read_current_card(folder) | checker.card_fields(), result
