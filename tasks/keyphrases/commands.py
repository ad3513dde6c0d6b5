"""What the commands do in their own process. A bad input is refused before torch is imported."""

from functools import partial
from itertools import islice
from typing import Any

from silversmith.infra import storage
from silversmith.infra.terminal import progress_bar
from silversmith.infra.urls import redact
from silversmith.tasks.common.language import check_english
from silversmith.tasks.common.predicting import answer_here, phrases_report, phrases_summary
from silversmith.tasks.common.promotion.loading import load_model
from silversmith.tasks.common.reading.fields import KEYPHRASES
from silversmith.tasks.common.reading.records import allowing_blank_texts, preview, request_for, stream_all
from silversmith.tasks.common.reporting.phrases import BEST, phrase_example
from silversmith.tasks.common.reporting.reports import Table
from silversmith.tasks.common.settings import ReadsRows
from silversmith.tasks.common.writing.rows import write_rows
from silversmith.tasks.keyphrases.documents import TOPIC, documents_of, read_gold
from silversmith.tasks.keyphrases.extracting import extract_rows, extraction_request
from silversmith.tasks.keyphrases.reporting import evaluation_table
from silversmith.tasks.keyphrases.settings import GoldExtraction, LocalExtraction, Tabulation

_CHUNK = 64


def preview_documents(documents: list[str], settings: ReadsRows) -> None:
    preview(documents, documents_of(request_for(settings)))


def extract(settings: LocalExtraction, as_json: bool) -> tuple[Any, str] | None:
    """With --out, gives the counts as JSON and as a line.

    The input is read twice: once to refuse a bad record before any work, and once to answer it.
    """
    documents = partial(stream_all, settings.documents, extraction_request(settings))
    count = check_english(document["text"] for document in documents())
    answer = partial(
        extract_rows, load_model(settings.model, settings.device, "keyphrases"), top_k=settings.top_k
    )
    out, html, printed = settings.out, settings.html, "json" if as_json else "examples"
    example = partial(phrase_example, most=None if settings.top_k else BEST)
    report = answer_here(documents(), count, answer, example, phrases_report, out, html, printed)
    return phrases_summary(report, out)


def table(settings: Tabulation) -> tuple[Any, ...]:
    """The rows as JSON, and then the tables of the first of them."""
    from silversmith.tasks.keyphrases import overview, tallying

    column = settings.by
    request = allowing_blank_texts(request_for(settings, *([tallying.group_field(column)] if column else [])))
    documents = partial(stream_all, settings.documents, documents_of(request))
    count = check_english(document["text"] for document in documents())
    if column:
        tallying.check_groups(documents(), column)
    extractor, tally = load_model(settings.model, settings.device, "keyphrases"), tallying.Tally()
    with_text = (document for document in documents() if document["text"])
    with progress_bar("keyphrases") as progress:
        while chunk := list(islice(with_text, _CHUNK)):
            found = extractor.extract_many([document["text"] for document in chunk], settings.top_k)
            for document, phrases in zip(chunk, found, strict=True):
                tally.add(document, phrases)
            progress(len(tally.ids) / count)
    tally.merge_abbreviations()
    fewest = min(settings.min_documents, len(tally.ids))
    commonest, by_group = tally.phrase_rows(fewest), tally.group_rows(fewest) if column else []
    rows, report = (
        by_group if column else commonest,
        overview.overview(tally, commonest, by_group, column, settings.show),
    )
    lines = [f"{blank:,} documents had no text."] if (blank := count - len(tally.ids)) else []
    if settings.out:
        write_rows(settings.out, rows)
        lines.append(f"{len(rows):,} rows: {redact(settings.out)}")
    if settings.html:
        storage.write_bytes(settings.html, report.html().encode())
        lines.append(f"Page: {redact(settings.html)}")
    return rows, *report.details, *lines


def evaluate(settings: GoldExtraction) -> tuple[dict[str, Any], Table]:
    """The figures, as JSON and as a table."""
    topic, phrases = TOPIC.chosen(settings.topic_field), KEYPHRASES.chosen(settings.keyphrases_field)
    gold = read_gold(settings.documents, request_for(settings), topic, phrases)
    extractor = load_model(settings.model, settings.device, "keyphrases")
    from silversmith.tasks.keyphrases import evaluation

    with progress_bar("evaluate") as progress:
        result = evaluation.evaluate(extractor, evaluation.analyse(extractor, gold, progress), gold)
    return result, evaluation_table(f"{settings.model} on {redact(settings.documents[0])}", result)
