"""Read a benchmark in BEIR's layout, and search logs."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import pyarrow as pa

from silversmith.errors import SilversmithError
from silversmith.infra import settings, storage
from silversmith.infra.engine import Row, Shards, step
from silversmith.infra.engine.hashing import fingerprint
from silversmith.infra.urls import absolute, redact
from silversmith.tasks.common.reading.fields import ID, TEXT, Field, Unusable
from silversmith.tasks.common.reading.files import File
from silversmith.tasks.common.reading.ingest import read
from silversmith.tasks.common.reading.records import Request, read_all
from silversmith.tasks.retrieval.citations import tidy
from silversmith.tasks.retrieval.layouts import as_name, beir_file

_WORDS = {"true": 1, "yes": 1, "false": 0, "no": 0}


def _as_grade(value: Any) -> float:
    try:
        grade = float(_WORDS.get(word := str(value).strip().lower(), word.replace(",", ".")))
        int(grade)  # Refuses NaN and infinity.
        return grade
    except (ValueError, OverflowError):
        raise Unusable(f"is {str(value)[:20]!r}: use a number, where 0 is irrelevant") from None


_ROW = replace(ID, aliases=())
_PAPER = Field("paper_id", (("corpus_id", "doc_id", "document_id", "result_id", "result"),), as_name)
_GRADE = Field("relevance", (("score", "clicked", "relevant", "label"),), _as_grade, required=False)


def _blank_is_irrelevant(file: File, raw: Any) -> Any:
    """Only a log with no such column at all lists nothing but relevant results."""
    columns = _GRADE.matches(list(raw)) if isinstance(raw, dict) else []
    return raw | {name: 0 for name in columns if not str(raw[name] or "").strip()} if columns else raw


LOG = Request((_ROW, Field("query"), _PAPER, _GRADE), adapt=_blank_is_irrelevant, shard_rows=10_000)
QUERIES = Request(
    (
        replace(ID, aliases=(("query_id", "qid"),), convert=as_name),
        replace(TEXT, aliases=(("query", "question"), ("title",))),
    ),
    per_line=True,
    bare_ids=True,
)
_QRELS = Request((_ROW, Field("query_id", (("qid",),), as_name), _PAPER, _GRADE))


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


def _as_logs(inputs: Sequence[str]) -> Iterator[str]:
    """The inputs, with each BEIR folder's train split written out as a search log."""
    for url in inputs:
        if storage.is_folder(url) and beir_file(url, "queries"):
            judged = read_judged(url, "train")
            rows = (
                {"query": judged.queries[query], "paper_id": paper, "relevance": grade}
                for query, grades in judged.qrels.items()
                for paper, grade in grades.items()
            )
            url = f"{settings.storage_root()}/queries/{fingerprint(judged)}.jsonl"
            storage.write_bytes(url, b"".join(map(storage.json_line, rows)))
        yield url


def _by_query(log: pa.Table) -> pa.Table:
    return log.append_column("key", pa.array(map(tidy, log["query"].to_pylist()), pa.string()))


_IDS = pa.list_(pa.string())
_SEARCH = pa.schema(
    {"id": pa.string(), "query": pa.string(), "references": _IDS, "relevant": _IDS, "sampled": pa.bool_()}
)


@step.map_reduce(_SEARCH, _by_query)
def searches(query: str, results: list[Row]) -> Iterator[Row]:
    """Make each search like a paper, which cites its results."""
    yield {
        "id": f"query:{fingerprint(query)}",
        "query": query,
        "references": sorted({row["paper_id"] for row in results}),
        "relevant": sorted({row["paper_id"] for row in results if float(row["relevance"] or 1) > 0}),
        "sampled": True,
    }


def read_searches(inputs: Sequence[str], max_rejects: float) -> Shards:
    return (
        searches(read.named("read queries")(list(_as_logs(inputs)), LOG, max_rejects)) if inputs else Shards()
    )
