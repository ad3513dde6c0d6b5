"""The data that steps pass to each other: Parquet shards and folders of files.

Each is identified by a hash of its content and not by its URL, so moving the storage changes no cache key.
"""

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
    """One Parquet file of a dataset. `digest` is a hash of its bytes, and `count` is its number of rows."""

    url: str = field(compare=False)
    digest: str
    count: int

    def content(self) -> bytes:
        """Read the file's bytes, and raise an error if they do not match the recorded hash.

        A damaged file in the cache is also deleted, so that the next run computes it again.
        """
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
    """A dataset that pipeline steps pass to each other, stored as a sequence of Parquet files (shards)."""

    parts: tuple[Shard, ...] = ()

    @classmethod
    def concat(cls, tables: Iterable["Shards"]) -> "Shards":
        """Concatenate several datasets by joining their lists of Parquet files. No file is copied."""
        return cls(tuple(shard for table in tables for shard in table.parts))

    @property
    def count(self) -> int:
        return sum(shard.count for shard in self.parts)

    def with_first_rows(self) -> list[tuple[int, Shard]]:
        """Pair each shard with the dataset-wide index of its first row, as in `[(0, a), (500, b)]`."""
        return list(
            zip(accumulate((shard.count for shard in self.parts), initial=0), self.parts, strict=False)
        )

    def grouped(self, rows: int, shards: int) -> list["Shards"]:
        """Split the dataset into groups of consecutive shards (Parquet files).

        The argument `rows` is the target number of rows in a group. The argument `shards` is a rough limit on
        the number of files in a group, which matters when the files are very small.
        """
        groups = in_groups(
            self.parts, lambda shard: max(shard.count / rows, 1 / shards), lambda shard: shard.digest
        )
        return [Shards(tuple(group)) for group in groups]

    def rows(self, columns: Sequence[str] | None = None) -> Iterator[Row]:
        """Yield each row as a dict, holding one shard in memory at a time."""
        return (row for shard in self.parts for row in shard.table(columns).to_pylist())

    def table(self, columns: Sequence[str] | None = None) -> pa.Table:
        """Read all the rows into one Arrow table in memory."""
        return pa.concat_tables(shard.table(columns) for shard in self.parts)


@dataclass(frozen=True)
class Folder:
    """A reference to a stored folder, such as a trained model. `digest` is a hash of its files."""

    url: str = field(compare=False)
    digest: str

    def local(self) -> Path:
        """Return the folder's local path, for reading only. A remote folder is downloaded first."""
        return storage.local_copy(self.url, "models", self.digest)


def write_shard(url: str, table: pa.Table) -> Shard:
    """Write a table to `url` as a compressed Parquet file that records its format version."""
    sink = pa.BufferOutputStream()
    versioned = table.replace_schema_metadata({"silversmith.format_version": str(FORMAT_VERSION)})
    pq.write_table(versioned, sink, compression="zstd")
    content = sink.getvalue().to_pybytes()
    storage.write_bytes(url, content)
    return Shard(url, digest_of(content), table.num_rows)
