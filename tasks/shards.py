"""Parquet shards, named by their content, and the counts that come with a stage's output."""

import hashlib
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from silversmith.errors import SilversmithError
from silversmith.infra import storage
from silversmith.infra.urls import redact

FORMAT_VERSION = 1
SPAN = pa.list_(pa.int64())

Row = dict[str, Any]


def digest_of(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:24]


@dataclass(frozen=True)
class Shard:
    url: str = field(compare=False)
    digest: str
    rows: int

    def content(self) -> bytes:
        content = storage.read_bytes(self.url)
        if digest_of(content) != self.digest:
            if "/stages/" not in self.url:
                raise SilversmithError(
                    f"{redact(self.url)} is damaged. Make its folder again, under a new name."
                )
            storage.remove(self.url)
            raise SilversmithError(
                f"The shard {redact(self.url)} was damaged, and has been removed. Run again to recompute it."
            )
        return content

    def table(self, columns: Sequence[str] | None = None) -> pa.Table:
        return pq.ParquetFile(pa.BufferReader(self.content())).read(columns, use_threads=False)


def write_shard(url: str, table: pa.Table) -> Shard:
    sink = pa.BufferOutputStream()
    versioned = table.replace_schema_metadata({"silversmith.format_version": str(FORMAT_VERSION)})
    pq.write_table(versioned, sink, compression="zstd")
    content = sink.getvalue().to_pybytes()
    storage.write_bytes(url, content)
    return Shard(url, digest_of(content), table.num_rows)


@dataclass
class Output:
    """What a stage made. `values` holds what each of its jobs returned."""

    stage: str
    shards: list[Shard] = field(default_factory=list)
    values: list[Any] = field(default_factory=list)
    files: dict[str, str] = field(default_factory=dict)
    keys: list[str] = field(default_factory=list)
    rows_in: int = 0
    dropped: Counter[str] = field(default_factory=Counter)
    rejects: str | None = None
    computed: int = 0
    seconds: float = 0.0

    @property
    def rows_out(self) -> int:
        return sum(shard.rows for shard in self.shards)

    @property
    def digests(self) -> list[str]:
        return [shard.digest for shard in self.shards]

    def rows(self, columns: Sequence[str] | None = None) -> Iterator[Row]:
        for shard in self.shards:
            yield from shard.table(columns).to_pylist()

    def counts(self) -> dict[str, Any]:
        return {
            "stage": self.stage,
            "rows_in": self.rows_in,
            "rows_out": self.rows_out,
            "dropped": dict(self.dropped),
            "rejects": self.rejects and redact(self.rejects),
            "computed": self.computed,
            "reused": len(self.keys) - self.computed,
            "seconds": round(self.seconds, 2),
        }
