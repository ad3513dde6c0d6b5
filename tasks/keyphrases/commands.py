"""What the commands do in their own process. A bad input is refused before torch is imported."""

from functools import partial
from typing import Any

from silversmith.infra.terminal import progress_bar
from silversmith.infra.urls import redact
from silversmith.tasks.common.language import check_english
from silversmith.tasks.common.predicting import answer_here, phrases_line, phrases_report
from silversmith.tasks.common.promotion.loading import load_model
from silversmith.tasks.common.reading.fields import KEYPHRASES
from silversmith.tasks.common.reading.records import preview, request_for, stream_all
from silversmith.tasks.common.reporting.reports import Table, phrase_example
from silversmith.tasks.common.settings import ReadsRows
from silversmith.tasks.keyphrases.documents import TOPIC, documents_of, read_gold
from silversmith.tasks.keyphrases.extracting import extract_rows
from silversmith.tasks.keyphrases.reporting import evaluation_table
from silversmith.tasks.keyphrases.settings import GoldExtraction, LocalExtraction


def preview_documents(documents: list[str], settings: ReadsRows) -> None:
    preview(documents, documents_of(request_for(settings)))


def extract(settings: LocalExtraction, as_json: bool) -> tuple[Any, str] | None:
    """With --out, gives the counts as JSON and as a line.

    The input is read twice: once to refuse a bad record before any work, and once to answer it.
    """
    documents = partial(stream_all, settings.documents, documents_of(request_for(settings)))
    count = check_english(document["text"] for document in documents())
    answer = partial(
        extract_rows, load_model(settings.model, settings.device, "keyphrases"), top_k=settings.top_k
    )
    out, html, printed = settings.out, settings.html, "json" if as_json else "examples"
    report = answer_here(documents(), count, answer, phrase_example, phrases_report, out, html, printed)
    return (report.metrics, phrases_line(report, out)) if out else None


def evaluate(settings: GoldExtraction) -> tuple[dict[str, Any], Table]:
    """The figures, as JSON and as a table."""
    topic, phrases = TOPIC.chosen(settings.topic_field), KEYPHRASES.chosen(settings.keyphrases_field)
    gold = read_gold(settings.documents, request_for(settings), topic, phrases)
    extractor = load_model(settings.model, settings.device, "keyphrases")
    from silversmith.tasks.keyphrases import evaluation

    with progress_bar("evaluate") as progress:
        result = evaluation.evaluate(extractor, evaluation.analyse(extractor, gold, progress), gold)
    return result, evaluation_table(f"{settings.model} on {redact(settings.documents[0])}", result)
