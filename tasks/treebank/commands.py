"""What the commands do in their own process. Each result is given as JSON and as a table."""

from dataclasses import asdict
from typing import Any

from silversmith.infra.urls import absolute, redact
from silversmith.models.treebank.columns import TREE
from silversmith.tasks.common.reports.report import Table
from silversmith.tasks.common.writers.guard import check_outputs
from silversmith.tasks.treebank.config import Applying, KnownErrors
from silversmith.tasks.treebank.data.treebanks import find_treebanks
from silversmith.tasks.treebank.review.apply import apply_decisions
from silversmith.tasks.treebank.review.decisions import read_decisions


def preview_inputs(files: list[str], column: str | None, decisions: list[str]) -> None:
    """Raise at once what the flow would raise after starting up. With no column, a model may choose it."""
    if column:
        find_treebanks(files, column)
    read_decisions(decisions)


def apply(settings: Applying) -> tuple[Any, ...]:
    decisions = read_decisions(settings.decisions)
    files = find_treebanks(settings.files, decisions[0].column if decisions else TREE)
    # The copies are named after the inputs, so only now is it known what they would replace.
    check_outputs(settings, also_written=[f"{absolute(settings.out)}/{file.name}" for file in files])
    applied = apply_decisions(files, decisions, settings.out, settings)
    rows = [[name, f"{count:,}"] for name, count in applied.changed.items()]
    tables = [Table(f"Copies in {redact(settings.out)}", ["File", "Words changed"], rows)]
    if applied.warnings:
        rows = [[one["file"], str(one["line"]), one["cause"]] for one in applied.warnings]
        tables.append(
            Table("These lines of the copies need a look", ["File", "Line", "Why"], rows, words=(0, 2))
        )
    return asdict(applied), *tables


def evaluate(settings: KnownErrors) -> tuple[dict[str, Any], Table]:
    from silversmith.tasks.treebank.evaluate import evaluation

    result = evaluation.evaluate(settings.folder, settings.corrections, settings.file)
    return result, evaluation.evaluation_table(result)
