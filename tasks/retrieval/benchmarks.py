"""Read a benchmark in BEIR's layout, and search logs."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import pyarrow as pa

from silversmith.errors import SilversmithError
from silversmith.infra import storage
from silversmith.infra.urls import absolute, redact
from silversmith.tasks.grouping import Grouping
from silversmith.tasks.reading.fields import ID, TEXT, Field, Unusable
from silversmith.tasks.reading.files import File
from silversmith.tasks.reading.records import Request, read_all
from silversmith.tasks.retrieval.citations import tidy
from silversmith.tasks.retrieval.layouts import as_name, beir_file
from silversmith.tasks.seeds import fingerprint
from silversmith.tasks.shards import Row

_WORDS = {"true": 1, "yes": 1, "false": 0, "no": 0}


def _as_grade(value: Any) -> float:
    try:
        grade = float(_WORDS.get(word := str(value).strip().lower(), word.replace(",", ".")))
        int(grade)  # Refuses NaN and infinity.
        return grade
    except (ValueError, OverflowError):
        raise Unusable(f"is {str(value)[:20]!r}: use a number, where 0 is irrelevant") from None


_ROW = replace(ID, aliases=())
_PAPER = Field(
    "paper_id", (("corpus_id", "doc_id", "document_id", "result_id", "result"),), as_name, has_flag=False
)
_GRADE = Field("relevance", (("score", "clicked", "relevant", "label"),), _as_grade, required=False)


def _blank_is_irrelevant(file: File, raw: Any) -> Any:
    """Only a log with no such column at all lists nothing but relevant results."""
    columns = _GRADE.matches(list(raw)) if isinstance(raw, dict) else []
    return raw | {name: 0 for name in columns if not str(raw[name] or "").strip()} if columns else raw


LOG = Request(
    (_ROW, Field("query", has_flag=False), _PAPER, _GRADE), adapt=_blank_is_irrelevant, shard_rows=10_000
)
QUERIES = Request(
    (
        replace(ID, aliases=(("query_id", "qid"),), convert=as_name),
        replace(TEXT, aliases=(("query", "question"), ("title",))),
    ),
    per_line=True,
)
_QRELS = Request((_ROW, Field("query_id", (("qid",),), as_name, has_flag=False), _PAPER, _GRADE))


@dataclass(frozen=True)
class Judged:
    """Queries' texts by id, and each one's grades by document."""

    split: str
    queries: dict[str, str]
    qrels: dict[str, dict[str, int]]


@dataclass(frozen=True)
class Benchmark:
    """`tuning` is a train or dev split, where there is one besides the one to measure on."""

    corpus: str
    test: Judged
    tuning: Judged | None


def _qrels_file(folder: str, split: str) -> str:
    return f"{absolute(folder)}/qrels/{split}.tsv"


def read_judged(folder: str, split: str) -> Judged:
    if not (file := beir_file(folder, "queries")) or not storage.exists(_qrels_file(folder, split)):
        raise SilversmithError(
            f"{redact(folder)} is no BEIR folder with a {split} split. "
            f"It needs corpus.jsonl, queries.jsonl and qrels/{split}.tsv."
        )
    texts, qrels = {row["id"]: row["text"] for row in read_all([file], QUERIES)}, defaultdict[str, Any](dict)
    for row in read_all([_qrels_file(folder, split)], _QRELS):
        if row["query_id"] not in texts:
            raise SilversmithError(
                f"qrels/{row['id']}: the query {row['query_id']} is not in {redact(file)}. Add it."
            )
        qrels[row["query_id"]][row["paper_id"]] = 1 if row["relevance"] is None else int(row["relevance"])
    return Judged(split, {query: texts[query] for query in qrels}, dict(qrels))


def read_benchmark(folder: str, split: str = "test") -> Benchmark:
    test, corpus = read_judged(folder, split), beir_file(folder, "corpus")
    if not corpus:
        raise SilversmithError(f"{redact(folder)} has no corpus.jsonl. Give a folder in BEIR's layout.")
    others = [one for one in ("dev", "train") if one != split and storage.exists(_qrels_file(folder, one))]
    return Benchmark(corpus, test, read_judged(folder, others[0]) if others else None)


def as_logs(inputs: Sequence[str], root: str) -> Iterator[str]:
    """The inputs, with each BEIR folder's train split written out as a search log."""
    for url in inputs:
        if storage.is_folder(url) and beir_file(url, "queries"):
            judged = read_judged(url, "train")
            rows = (
                {"query": judged.queries[query], "paper_id": paper, "relevance": grade}
                for query, grades in judged.qrels.items()
                for paper, grade in grades.items()
            )
            url = f"{root}/queries/{fingerprint(judged)}.jsonl"
            storage.write_bytes(url, b"".join(map(storage.json_line, rows)))
        yield url


def _by_query(rows: list[Row]) -> Iterator[tuple[str, Any]]:
    return ((tidy(row["query"]), (row["paper_id"], float(row["relevance"] or 1) > 0)) for row in rows)


def _search(query: str, values: list[list[Any]], settings: None, dropped: Counter[str]) -> Iterator[Row]:
    """A search is like a paper, which cites its results."""
    yield {
        "id": f"query:{fingerprint(query)}",
        "query": query,
        "references": sorted({paper for paper, _ in values[0]}),
        "relevant": sorted({paper for paper, relevant in values[0] if relevant}),
        "sampled": True,
    }


_IDS = pa.list_(pa.string())
SEARCHES = Grouping(
    "searches",
    1,
    (_by_query,),
    _search,
    pa.schema(
        {"id": pa.string(), "query": pa.string(), "references": _IDS, "relevant": _IDS, "sampled": pa.bool_()}
    ),
)
