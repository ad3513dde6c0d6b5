"""The treebank commands that run directly, with no Prefect flow. Each returns JSON data and tables."""

from dataclasses import asdict
from typing import Any

from silversmith.infra.urls import absolute, redact
from silversmith.models.treebank.columns import TREE
from silversmith.tasks.common.reports.report import Table
from silversmith.tasks.common.writers.overwrite_guard import check_outputs
from silversmith.tasks.treebank.config import ApplyConfig, EvaluateConfig
from silversmith.tasks.treebank.data.treebanks import find_treebanks
from silversmith.tasks.treebank.review.apply import apply_decisions
from silversmith.tasks.treebank.review.decisions import read_decisions


def preview_inputs(files: list[str], column: str | None, decisions: list[str]) -> None:
    """Check, before Prefect starts, that the treebank files exist and the reviewer's decisions are valid.

    `column` is the kind of annotation to audit, such as "upos", and determines which file types to look for.
    If `column` is None, the treebank files are not checked. That happens when the kind comes from `--model`,
    which is not loaded yet.
    """
    if column:
        find_treebanks(files, column)
    read_decisions(decisions)


def apply(settings: ApplyConfig) -> tuple[Any, ...]:
    """Write copies of treebank files with a reviewer's corrections applied.

    Return the number of changed words in each file, and any lines that need a manual check.
    """
    decisions = read_decisions(settings.decisions)
    files = find_treebanks(settings.files, decisions[0].column if decisions else TREE)
    # Check that no output would overwrite an input. Each copy has the name of its input file, so this check
    # has to wait until the input files have been listed.
    check_outputs(settings, also_written=[f"{absolute(settings.out)}/{file.name}" for file in files])
    applied = apply_decisions(files, decisions, settings.out, settings)
    rows = [[name, f"{count:,}"] for name, count in applied.changed.items()]
    tables = [Table(f"Copies in {redact(settings.out)}", ["File", "Words changed"], rows)]
    if applied.warnings:
        rows = [[warning["file"], str(warning["line"]), warning["cause"]] for warning in applied.warnings]
        tables.append(
            Table("These lines of the copies need a look", ["File", "Line", "Why"], rows, words=(0, 2))
        )
    return asdict(applied), *tables


def evaluate(settings: EvaluateConfig) -> tuple[dict[str, Any], Table]:
    """Measure how highly a finished audit ranked the annotation errors that the user already knows of."""
    from silversmith.tasks.treebank.evaluate import evaluation

    result = evaluation.evaluate(settings.folder, settings.corrections, settings.file)
    return result, evaluation.evaluation_table(result)
