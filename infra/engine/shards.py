"""What steps pass to each other: Parquet shards and folders, known by their content and not their place."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import accumulate
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from silversmith.errors import SilversmithError
from silversmith.infra import storage
from silversmith.infra.engine.hashing import digest_of, in_groups
from silversmith.infra.urls import redact

FORMAT_VERSION = 1
SPAN = pa.list_(pa.int64())

Row = dict[str, Any]


@dataclass(frozen=True)
class Shard:
    url: str = field(compare=False)
    digest: str
    count: int

    def content(self) -> bytes:
        content = storage.read_bytes(self.url)
        if digest_of(content) == self.digest:
            return content
        if "/stages/" not in self.url:
            raise SilversmithError(f"{redact(self.url)} is damaged. Make its folder again, under a new name.")
        storage.remove(self.url)
        raise SilversmithError(
            f"The shard {redact(self.url)} was damaged, and has been removed. Run again to recompute it."
        )

    def table(self, columns: Sequence[str] | None = None) -> pa.Table:
        return pq.ParquetFile(pa.BufferReader(self.content())).read(columns, use_threads=False)


@dataclass(frozen=True)
class Shards:
    """A table of any size, in parts."""

    parts: tuple[Shard, ...] = ()

    @classmethod
    def joined(cls, several: Iterable["Shards"]) -> "Shards":
        return cls(tuple(shard for one in several for shard in one.parts))

    @property
    def count(self) -> int:
        return sum(shard.count for shard in self.parts)

    def placed(self) -> list[tuple[int, Shard]]:
        """Each shard, after the number of its first row."""
        return list(zip(accumulate((one.count for one in self.parts), initial=0), self.parts, strict=False))

    def grouped(self, rows: int, shards: int) -> list["Shards"]:
        """In order, in groups of about so many rows, or so many shards if that is less."""
        groups = in_groups(self.parts, lambda one: max(one.count / rows, 1 / shards), lambda one: one.digest)
        return [Shards(tuple(group)) for group in groups]

    def rows(self, columns: Sequence[str] | None = None) -> Iterator[Row]:
        return (row for shard in self.parts for row in shard.table(columns).to_pylist())

    def table(self, columns: Sequence[str] | None = None) -> pa.Table:
        """All the rows at once, in memory."""
        return pa.concat_tables(shard.table(columns) for shard in self.parts)


@dataclass(frozen=True)
class Folder:
    """Files that belong together, such as a model's."""

    url: str = field(compare=False)
    digest: str

    def local(self) -> Path:
        """The folder on this machine, to be read and not changed."""
        return storage.local_copy(self.url, "models", self.digest)


def write_shard(url: str, table: pa.Table) -> Shard:
    sink = pa.BufferOutputStream()
    versioned = table.replace_schema_metadata({"silversmith.format_version": str(FORMAT_VERSION)})
    pq.write_table(versioned, sink, compression="zstd")
    content = sink.getvalue().to_pybytes()
    storage.write_bytes(url, content)
    return Shard(url, digest_of(content), table.num_rows)
