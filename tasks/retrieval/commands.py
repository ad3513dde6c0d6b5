"""What the commands do in their own process. Each result is given as JSON, and then as what shows it."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from functools import partial
from itertools import islice
from typing import Any

from silversmith.errors import SilversmithError
from silversmith.infra import storage
from silversmith.infra.engine import Row
from silversmith.infra.terminal import progress_bar
from silversmith.infra.urls import redact
from silversmith.tasks.common.predicting import answer_here, phrases_line, phrases_report
from silversmith.tasks.common.promotion.loading import load_model
from silversmith.tasks.common.reading.fields import KEYPHRASES
from silversmith.tasks.common.reading.records import preview, read_all, request_for, stream_all
from silversmith.tasks.common.reporting.reports import Example, Passage, Report, phrase_example
from silversmith.tasks.common.settings import ReadsRows
from silversmith.tasks.retrieval.benchmarks import QUERIES, read_benchmark
from silversmith.tasks.retrieval.catalogue import open_index, read_card
from silversmith.tasks.retrieval.layouts import corpora, made_by, papers_of
from silversmith.tasks.retrieval.runs import check_ids, export_vectors, write_run
from silversmith.tasks.retrieval.settings import Exporting, Phrasing, Searching

_PARTS_SHOWN = 8


def preview_papers(
    inputs: list[str], settings: ReadsRows, title_field: str | None, training: bool = False
) -> None:
    """Raise at once what a flow would raise after starting up. Training takes the folders of others too."""
    if papers := [url for url in inputs if not (training and made_by(url))]:
        preview(list(corpora(papers)), papers_of(request_for(settings), title_field))


def preview_benchmark(folder: str, split: str) -> None:
    read_benchmark(folder, split)


def hit_example(rank: int, hit: Mapping[str, Any]) -> Example:
    passages = []
    for kind in ("words", "concepts"):
        if parts := [
            f"{name} {part:.2f}" for name, part in islice(hit[kind].items(), _PARTS_SHOWN) if part >= 0.005
        ]:
            rest = sum(list(hit[kind].values())[len(parts) :])
            passages.append(
                Passage(kind, [(" · ".join(parts + [f"others {rest:.2f}"] * (rest >= 0.005)), "")])
            )
    return Example(f"{rank}. {hit['title']}", "good", f"score {hit['score']:.3f} · id {hit['id']}", passages)


def _queries(file: str) -> list[Row]:
    check_ids(queries := read_all([file], QUERIES))
    return queries


def search(settings: Searching) -> tuple[Any, ...]:
    text, file, out, top_k = settings.text, settings.queries, settings.out, settings.top_k
    if (text is None) == (file is None) or bool(file) != bool(out) or (file and settings.html):
        raise SilversmithError(
            "Give either a text in quotes, or both --queries FILE and --out RUN, with no --html."
        )
    index = open_index(settings.folder, settings.device)
    options: Any = {"method": settings.method, "beta": settings.beta, "mix": settings.mix}
    if file and out:
        queries = _queries(file)
        rankings = index.rank(
            [query["text"] for query in queries], 1000 if top_k is None else top_k, **options
        )
        with progress_bar("search") as progress:
            write_run(out, queries, rankings, progress)
        return {"queries": len(queries)}, f"{len(queries):,} queries: {redact(out)}"
    hits = [asdict(hit) for hit in index.search(str(text), 10 if top_k is None else top_k, **options)]
    examples = [hit_example(rank, hit) for rank, hit in enumerate(hits, 1)]
    if settings.html:
        storage.write_bytes(
            settings.html, Report(str(text), examples={f"{len(hits)} hits": examples}).html().encode()
        )
    return (hits, *examples) if hits else (hits, "No document matches.")


def export(settings: Exporting) -> tuple[Any, ...]:
    folder, queries = settings.folder, _queries(settings.queries) if settings.queries else None
    count = export_vectors(open_index(folder), read_card(folder), folder, queries, settings.out)
    return {"vectors": count}, f"{count:,} vectors: {redact(settings.out)}"


def keyphrases(settings: Phrasing, as_json: bool) -> tuple[Any, ...] | None:
    """The input is read twice: once to refuse a bad record before any work, and once to answer it."""
    request = request_for(settings, *[KEYPHRASES.chosen(settings.keyphrases_field)] * settings.evaluate)
    documents = partial(stream_all, list(corpora(settings.documents)), request)
    gold = (
        [json.loads(document["keyphrases"] or "[]") for document in documents()] if settings.evaluate else []
    )
    count = len(gold) or sum(1 for _ in documents())
    if settings.evaluate and not any(gold):
        raise SilversmithError(
            "--evaluate needs gold phrases, in a column `keyphrases` or that of --keyphrases-field."
        )
    encoder, found = load_model(settings.model, settings.device, "retrieval"), list[Row]()

    def answer(rows: Sequence[Row]) -> list[Row]:
        results = [
            {"id": row["id"], **asdict(encoder.keyphrases(row["text"], settings.top_k, settings.gamma))}
            for row in rows
        ]
        found.extend(results if settings.evaluate else [])
        return results

    out, printed = settings.out, None if settings.evaluate else "json" if as_json else "examples"
    report = answer_here(
        documents(), count, answer, phrase_example, phrases_report, out, settings.html, printed
    )
    if not settings.evaluate:
        return (report.metrics, phrases_line(report, out)) if out else None
    from silversmith.tasks.retrieval import phrase_quality

    measured = phrase_quality.judge_phrases(found, gold, settings.judge, settings.device)
    return measured, phrase_quality.quality_table(measured)
