"""The `search` command. This module imports little, so that a search from the shell starts quickly."""

from collections.abc import Mapping
from dataclasses import asdict
from itertools import islice
from typing import Any

from silversmith.errors import SilversmithError
from silversmith.infra import storage
from silversmith.infra.terminal import counted, progress_bar
from silversmith.infra.urls import redact
from silversmith.models.retrieval.search import methods
from silversmith.models.retrieval.search.searcher import Index
from silversmith.tasks.common.reports.conclusions import Conclusion
from silversmith.tasks.common.reports.report import Example, Passage, Report, highlighted, shortened
from silversmith.tasks.retrieval.config import Searching
from silversmith.tasks.retrieval.index.manifest import model_label, open_with_manifest

NOTHING_MATCHES = "Nothing matches well. These are only the nearest documents."

_HIT_COLUMNS = ("id", "title", "score", "is_weak", "cited_by", "page", "snippet", "text")
_PARTS_SHOWN, _FIELDS_SHOWN, _FIELD_CHARACTERS = 8, 6, 60
# A term that adds less than this to a hit's score is not listed, since it would be shown as 0.00.
_SMALLEST_SHOWN = 0.005


def _shown_field(name: str, value: Any) -> str:
    shown = "; ".join(map(str, value)) if isinstance(value, list) else str(value)
    return f"{name}: {shortened(shown, _FIELD_CHARACTERS)}"


def _shown_contributions(contributions: dict[str, float]) -> str:
    """Format the terms that add most to a hit's score, as in "coral 1.20 · reef 0.85 · others 0.10"."""
    largest = islice(contributions.items(), _PARTS_SHOWN)
    parts = [f"{name} {value:.2f}" for name, value in largest if value >= _SMALLEST_SHOWN]
    rest = sum(list(contributions.values())[len(parts) :])
    return " · ".join([*parts, f"others {rest:.2f}"] if parts and rest >= _SMALLEST_SHOWN else parts)


def cited_as_passage(sentence: Mapping[str, str]) -> Passage:
    """Format a sentence that cites a hit, with the paper that it comes from."""
    return Passage("cited as", [(f"“{sentence['text']}” — {sentence['title'] or sentence['id']}", "")])


def hit_example(rank: int, hit: Mapping[str, Any]) -> Example:
    """Format a search hit for the terminal or an HTML report: its snippet, metadata and score breakdown."""
    passages = [highlighted("text", hit["snippet"], hit["matches"])]
    if sentence := hit["cited_as"]:
        passages.append(cited_as_passage(sentence))
    if fields := [_shown_field(*pair) for pair in islice(hit["fields"].items(), _FIELDS_SHOWN)]:
        passages.append(Passage("fields", [(" · ".join(fields), "")]))
    for kind in ("words", "concepts"):
        if shown := _shown_contributions(hit[kind]):
            passages.append(Passage(kind, [(shown, "")]))
    details = [f"score {hit['score']:.3f}", f"id {hit['id']}"] + [f"page {hit['page']}"] * bool(hit["page"])
    details += [f"cited by {hit['cited_by']:,}"] * bool(hit["cited_by"]) + ["a weak match"] * hit["is_weak"]
    return Example(f"{rank}. {hit['title']}", "good", " · ".join(details), passages)


def _run_name(index: Index, method: str | None) -> str:
    return f"silversmith-{methods.resolve(method, index.collection.methods)}"


def _write_hits(out: str, hits: list[dict[str, Any]], run_name: str) -> None:
    """Write one query's hits as a table with a column for each field, or as a TREC run of the query 1."""
    from silversmith.tasks.common.writers.rows import format_of, write_rows
    from silversmith.tasks.retrieval.export import write_run

    if not format_of(out):
        write_run(
            out, [{"id": "1"}], [[(hit["id"], hit["score"]) for hit in hits]], lambda done: None, run_name
        )
        return
    names = dict.fromkeys(name for hit in hits for name in hit["fields"])
    columns = {f"input_{name}" if name in ("rank", *_HIT_COLUMNS) else name: name for name in names}
    rows = (
        {"rank": rank}
        | {name: hit[name] for name in _HIT_COLUMNS}
        | {column: hit["fields"].get(name) for column, name in columns.items()}
        for rank, hit in enumerate(hits, 1)
    )
    write_rows(out, rows)


def _write_run(
    index: Index, file: str, encoding: str | None, out: str, top_k: int, options: dict[str, Any]
) -> int:
    """Search for each query in a file, write the TREC run, and return the count of queries."""
    from silversmith.tasks.retrieval.evaluate.beir import read_queries
    from silversmith.tasks.retrieval.export import write_run

    queries = read_queries(file, encoding)
    tag = _run_name(index, options["method"])
    with progress_bar("search") as progress:
        write_run(
            out, queries, index.rank([query["text"] for query in queries], top_k, **options), progress, tag
        )
    return len(queries)


def search(settings: Searching) -> tuple[Any, ...]:
    """Run `retrieval search` for a query text, for papers like a given one, or for a file of queries.

    Return a tuple: the result as data for JSON output, and then the items to show in the terminal.
    """
    text, like, file, out = settings.text, settings.like or None, settings.queries, settings.out
    if [text, like, file].count(None) != 2 or (file and (settings.html or not out)):
        raise SilversmithError(
            "Give either a text in quotes, or --like ID, or --queries FILE with --out RUN and no --html. "
            "The text goes before --where, --like and --concept."
        )
    (index, manifest), top_k = open_with_manifest(settings.folder, settings.device), settings.top_k
    model = model_label(methods.BM25, None) if settings.method == methods.BM25 else manifest.model_label
    model_line = f"Model: {model}."
    options: Any = {name: getattr(settings, name) for name in ("method", "beta", "mix", "where")}
    options["concepts"] = settings.concept
    if like is None and settings.operators is not None:
        options["operators"] = settings.operators
    if file and out:
        count = _write_run(index, file, settings.encoding, out, 1000 if top_k is None else top_k, options)
        summary = f"{counted(count, 'query', 'queries')}: {redact(out)}"
        return {"queries": count, "model": model}, summary, model_line
    top_k = 10 if top_k is None else top_k
    found = index.like(like, top_k, **options) if like else index.search(text or "", top_k, **options)
    hits, notes = (
        list(map(asdict, found)),
        [NOTHING_MATCHES] * bool(found and all(hit.is_weak for hit in found)),
    )
    examples = [hit_example(rank, hit) for rank, hit in enumerate(hits, 1)]
    if settings.html:
        page = Report(
            text or f"Papers like {', '.join(settings.like)}",
            examples={counted(len(hits), "hit"): examples},
            conclusion=Conclusion(lines=[model_line], warnings=notes),
        )
        storage.write_bytes(settings.html, page.html().encode())
    if out:
        _write_hits(out, hits, _run_name(index, settings.method))
        return hits, *notes, f"{counted(len(hits), 'hit')}: {redact(out)}", model_line
    return (hits, *notes, *examples, model_line) if hits else (hits, "No document matches.", model_line)
