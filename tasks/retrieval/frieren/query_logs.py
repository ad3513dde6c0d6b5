"""Read search logs, and the train splits of benchmarks, so that triplets can be mined from real queries."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import pyarrow as pa

from silversmith.infra import settings, storage
from silversmith.infra.engine import Row, Shards, step
from silversmith.infra.engine.hashing import fingerprint
from silversmith.tasks.common.readers.columns import Field
from silversmith.tasks.common.readers.ingest import read
from silversmith.tasks.common.readers.opening import File
from silversmith.tasks.common.readers.request import Request
from silversmith.tasks.retrieval.data.schemas import beir_file
from silversmith.tasks.retrieval.evaluate.beir import GRADE, PAPER_ID, ROW, read_split
from silversmith.tasks.retrieval.frieren.citations import tidy


def _blank_is_irrelevant(file: File, record: Any) -> Any:
    """In a row of a search log, replace a blank relevance grade with 0, meaning irrelevant.

    Otherwise the result would count as relevant, as every result does in a log with no relevance column.
    """
    columns = GRADE.matches(list(record)) if isinstance(record, dict) else []
    return (
        record | {name: 0 for name in columns if not str(record[name] or "").strip()} if columns else record
    )


LOG = Request((ROW, Field("query"), PAPER_ID, GRADE), adapt=_blank_is_irrelevant, shard_rows=10_000)


def _as_logs(inputs: Sequence[str]) -> Iterator[str]:
    """Yield the inputs, with each BEIR folder replaced by a search log that is made from its train split."""
    for url in inputs:
        if storage.is_folder(url) and beir_file(url, "queries"):
            judged = read_split(url, "train")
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
    """Combine the logged results of one query into a single row.

    The row lists the results' ids under "references", as if the query were a paper that cites them. The code
    that looks up cited papers then works for search results too.
    """
    yield {
        "id": f"query:{fingerprint(query)}",
        "query": query,
        "references": sorted({row["paper_id"] for row in results}),
        "relevant": sorted({row["paper_id"] for row in results if float(row["relevance"] or 1) > 0}),
        "sampled": True,
    }


def read_searches(inputs: Sequence[str], max_rejects: float, encoding: str | None = None) -> Shards:
    """Read search logs and BEIR folders, and return one row for each distinct query."""
    request = replace(LOG, encoding=encoding)
    return (
        searches(read.named("read queries")(list(_as_logs(inputs)), request, max_rejects))
        if inputs
        else Shards()
    )
