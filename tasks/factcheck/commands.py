"""What the commands do in their own process. A bad input is refused before torch is imported."""

import json
from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any

from silversmith.errors import SilversmithError
from silversmith.infra.engine import Row
from silversmith.infra.terminal import progress_bar
from silversmith.infra.urls import redact
from silversmith.tasks.common.language import check_english
from silversmith.tasks.common.predicting import answer_here
from silversmith.tasks.common.promotion.loading import load_model
from silversmith.tasks.common.reading.fields import as_text
from silversmith.tasks.common.reading.records import Request, preview, request_for, stream_all
from silversmith.tasks.common.reporting.reports import Report, Table
from silversmith.tasks.common.settings import ReadsRows
from silversmith.tasks.factcheck.pairs import CLAIM, LABEL, read_labelled
from silversmith.tasks.factcheck.reporting import evaluation_table, verdict_example, verdict_report
from silversmith.tasks.factcheck.settings import LabelledCheck, LocalCheck


def preview_inputs(articles: list[str], labelled: str | None, settings: ReadsRows) -> None:
    """Raise at once what a flow would raise after starting up."""
    preview(articles, request_for(settings))
    if labelled:
        read_labelled(labelled, Request(encoding=settings.encoding))


def _pairs(settings: LocalCheck) -> Iterator[Row]:
    if settings.pairs and settings.source is None and settings.claim is None:
        return stream_all(settings.pairs, request_for(settings, CLAIM.chosen(settings.claim_field)))
    if settings.pairs or settings.source is None or settings.claim is None:
        raise SilversmithError("Give either a file of pairs, or both --source FILE and --claim TEXT.")
    if not settings.claim.strip():
        raise SilversmithError("--claim is empty. Give the sentence or summary to check.")
    documents = stream_all([settings.source], request_for(settings))
    first, others = next(documents), sum(1 for _ in documents)
    if others:
        raise SilversmithError(
            f"--source {redact(settings.source)} holds {others + 1:,} documents. Give a file with one."
        )
    return iter([first | {"claim": as_text(settings.claim)}])


def _print_the_one(results: Iterable[Row]) -> Report:
    (result,) = results
    print(json.dumps(result, indent=2))
    return verdict_report([result])


def check(settings: LocalCheck, as_json: bool) -> tuple[Any, ...] | None:
    """With --out, gives the counts as JSON and as a table.

    The input is read twice: once to refuse a bad record before any work, and once to answer it.
    """
    count = check_english(pair["text"] for pair in _pairs(settings))
    checker = load_model(settings.model, settings.device, "factcheck")
    from silversmith.tasks.factcheck.evaluation import result_rows

    single = as_json and not (settings.pairs or settings.out)
    report = answer_here(
        _pairs(settings),
        count,
        partial(result_rows, checker),
        verdict_example,
        _print_the_one if single else verdict_report,
        settings.out,
        settings.html,
        None if single else "json" if as_json else "examples",
    )
    return (report.metrics, *report.tables, f"\nVerdicts: {redact(settings.out)}") if settings.out else None


def evaluate(settings: LabelledCheck) -> tuple[dict[str, Any], Table]:
    """The figures with the checker's stored threshold, as JSON and as a table."""
    claim, label = CLAIM.chosen(settings.claim_field), LABEL.chosen(settings.label_field)
    labelled = read_labelled(settings.file, request_for(settings), claim, label)
    checker = load_model(settings.model, settings.device, "factcheck")
    from silversmith.tasks.factcheck import evaluation

    with progress_bar("evaluate") as progress:
        result = evaluation.evaluate(checker, labelled, progress=progress)
    figures = {name: value for name, value in vars(result).items() if name != "examples"}
    return figures, evaluation_table(f"{settings.model} on {redact(settings.file)}", result)
