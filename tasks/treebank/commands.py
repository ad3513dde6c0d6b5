"""What the commands do in their own process. Each result is given as JSON and as a table."""

from typing import Any

from silversmith.infra.urls import absolute, redact
from silversmith.tasks.common.reporting.reports import Table
from silversmith.tasks.common.writing.guard import check_outputs
from silversmith.tasks.treebank.applying import apply_decisions
from silversmith.tasks.treebank.decisions import read_decisions
from silversmith.tasks.treebank.reading import find_treebanks
from silversmith.tasks.treebank.settings import Applying, KnownErrors


def preview_inputs(files: list[str], decisions: list[str]) -> None:
    """Raise at once what the flow would raise after starting up."""
    find_treebanks(files)
    read_decisions(decisions)


def apply(settings: Applying) -> tuple[dict[str, Any], Table]:
    files, decisions = find_treebanks(settings.files), read_decisions(settings.decisions)
    # The copies are named after the inputs, so only now is it known what they would replace.
    check_outputs(settings, also_written=[f"{absolute(settings.out)}/{file.name}" for file in files])
    changed = apply_decisions(files, decisions, settings.out, settings.encoding)
    rows = [[name, f"{count:,}"] for name, count in changed.items()]
    return {"changed": changed}, Table(f"Copies in {redact(settings.out)}", ["File", "Words changed"], rows)


def evaluate(settings: KnownErrors) -> tuple[dict[str, Any], Table]:
    from silversmith.tasks.treebank import evaluation

    result = evaluation.evaluate(settings.folder, settings.corrections)
    return result, evaluation.evaluation_table(result)
