"""The retrieval commands `export` and `keyphrases`, which run directly and start no Prefect flow.

Each returns a tuple: the result as data for JSON output, and then the lines or tables for the terminal.
"""

import json
from collections.abc import Iterable, Sequence
from dataclasses import asdict, replace
from functools import partial
from typing import Any

from silversmith.errors import SilversmithError
from silversmith.infra.engine import Row
from silversmith.infra.terminal import counted, say
from silversmith.infra.urls import redact
from silversmith.models.retrieval.encoders.dense import DenseEncoder
from silversmith.tasks.common.config import ReadsRows
from silversmith.tasks.common.predict import phrases_report, phrases_summary, predict_locally
from silversmith.tasks.common.readers.columns import KEYPHRASES, kept_fields, with_kept
from silversmith.tasks.common.readers.records import preview, stream_all
from silversmith.tasks.common.readers.request import allowing_blank_texts, request_for
from silversmith.tasks.common.registry.lookup import load_model, resolve_model
from silversmith.tasks.common.registry.names import shown_name
from silversmith.tasks.common.reports.conclusions import Conclusion
from silversmith.tasks.common.reports.highlighting import phrase_example
from silversmith.tasks.common.reports.report import Report
from silversmith.tasks.retrieval.config import Exporting, KeyphraseExtraction
from silversmith.tasks.retrieval.data.schemas import TITLE, corpora, paper_request, writing_command
from silversmith.tasks.retrieval.evaluate.beir import read_queries
from silversmith.tasks.retrieval.export import document_vectors, query_vectors, write_vectors
from silversmith.tasks.retrieval.index.manifest import open_with_manifest


def preview_papers(
    inputs: list[str], settings: ReadsRows, title_field: str | None, training: bool = False
) -> None:
    """Read the first few records of the inputs, to report bad input before the slow start of a flow.

    If `training` is true, an input may also be an output folder of the `vocab` or `mine` command. Such a
    folder holds no papers, so it is skipped.
    """
    if papers := [url for url in inputs if not (training and writing_command(url))]:
        preview(list(corpora(papers)), paper_request(request_for(settings), title_field))


def export(settings: Exporting) -> tuple[Any, ...]:
    """Run `retrieval export`: write the vectors of an index's documents, or of a file of queries."""
    queries = read_queries(settings.queries, settings.encoding) if settings.queries else []
    index, manifest = open_with_manifest(settings.folder)
    if settings.embeddings and not (isinstance(index.encoder, DenseEncoder) and settings.layout == "jsonl"):
        raise SilversmithError("--embeddings needs a dense model and the layout jsonl. Leave it out.")
    if queries:
        rows = query_vectors(index, queries, settings.embeddings)
    else:
        rows = document_vectors(index, manifest.prune, settings.embeddings)
    write_vectors(settings.out, rows, settings.layout, bool(queries))
    count = len(queries or index)
    summary = f"{counted(count, 'vector')}: {redact(settings.out)}"
    return {"vectors": count, "model": manifest.model_label}, summary, f"Model: {manifest.model_label}."


def keyphrases(settings: KeyphraseExtraction, as_json: bool) -> tuple[Any, ...] | None:
    """Run `retrieval keyphrases`: extract each document's keyphrases with a retrieval model.

    With --evaluate, also score them against the gold phrases. The input is read twice, so that a bad record
    raises an error before any extraction starts.
    """
    request = request_for(
        settings,
        TITLE.chosen(settings.title_field),
        *([KEYPHRASES.chosen(settings.keyphrases_field)] if settings.evaluate else []),
        *kept_fields(settings.keep),
    )
    request = allowing_blank_texts(request)
    documents = partial(stream_all, list(corpora(settings.documents)), request)
    gold = (
        [json.loads(document["keyphrases"] or "[]") for document in documents()] if settings.evaluate else []
    )
    count = len(gold) or sum(1 for _ in documents())
    if settings.evaluate and not any(gold):
        raise SilversmithError(
            "--evaluate needs gold phrases, in a column `keyphrases` or that of --keyphrases-field."
        )
    model, _ = resolve_model(settings.model)
    encoder, found = load_model(model, settings.device, "retrieval"), list[Row]()
    conclusion = Conclusion(lines=[f"Extracted by {shown_name(model)}."])

    def summarise(results: Iterable[Row]) -> Report:
        return replace(phrases_report(results), conclusion=conclusion)

    def result_of(row: Row) -> Row:
        phrases = encoder.keyphrases(row["text"], settings.top_k, settings.gamma, row["title"] or "")
        is_blank = not (row["text"] or row["title"])
        return with_kept({"id": row["id"], **asdict(phrases), "blank": is_blank}, row)

    def answer(rows: Sequence[Row]) -> list[Row]:
        results = list(map(result_of, rows))
        found.extend(results if settings.evaluate else [])
        return results

    out, style = settings.out, "json" if as_json else "examples"
    report = predict_locally(
        documents(),
        count,
        answer,
        phrase_example,
        summarise,
        out,
        settings.html,
        None if settings.evaluate else style,
        ["keyphrases", "absent"],
    )
    say(conclusion.plain(), stderr=True)
    if not settings.evaluate:
        return phrases_summary(report, out)
    from silversmith.tasks.retrieval.evaluate import keyphrase_quality

    measured = keyphrase_quality.semantic_quality(found, gold, settings.judge, settings.device)
    return measured, keyphrase_quality.quality_table(measured)
