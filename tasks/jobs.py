"""A job is the unit of resume: a function that runs on a worker and leaves a receipt when it is done."""

import json
import tempfile
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

import pyarrow as pa

from silversmith.infra import storage
from silversmith.tasks.shards import FORMAT_VERSION, Output, Shard, write_shard

Progress = Callable[[float], None]
Item = TypeVar("Item")


def unwatched(share: float) -> None:
    """Progress that nobody follows."""


def watched(items: Iterable[Item], count: int, progress: Progress) -> Iterator[Item]:
    for done, item in enumerate(items, 1):
        if done % max(count // 100, 1) == 0:
            progress(done / count)
        yield item


@dataclass
class Desk:
    """Where a job puts its output and its counts. Its files' names begin with its key."""

    folder: str
    key: str
    progress: Progress = unwatched
    rows_in: int = 0
    dropped: Counter[str] = field(default_factory=Counter)
    _shards: list[tuple[str, str, int]] = field(default_factory=list)
    _files: list[str] = field(default_factory=list)
    _trains: bool = False

    @property
    def checkpoint(self) -> str:
        """Where training saves its state. The file goes once the job is done."""
        self._trains = True
        return f"{self.folder}/{self.key}.checkpoint"

    def write(self, table: pa.Table) -> None:
        if table.num_rows:
            name = f"{self.key}-{len(self._shards):05}.parquet"
            shard = write_shard(f"{self.folder}/{name}", table)
            self._shards.append((name, shard.digest, shard.rows))

    def keep(self, local: Path) -> None:
        """Store the files beneath a local folder as output."""
        self._files += storage.upload(local, f"{self.folder}/{self.key}")

    @contextmanager
    def scratch(self) -> Iterator[Path]:
        """A local folder, whose files are kept if all goes well."""
        with tempfile.TemporaryDirectory() as folder:
            yield Path(folder)
            self.keep(Path(folder))

    def receipt(self, value: Any) -> dict[str, Any]:
        return {
            "format_version": FORMAT_VERSION,
            "rows_in": self.rows_in,
            "dropped": self.dropped,
            "shards": self._shards,
            "files": self._files,
            "value": value,
        }


@dataclass(frozen=True)
class Job:
    """`function(desk, *args)` returns JSON. `inputs` is all that its result depends on."""

    inputs: Any
    function: Callable[..., Any]
    args: tuple[Any, ...]


def perform(job: Job, desk: Desk) -> dict[str, Any]:
    receipt = json.dumps(desk.receipt(job.function(desk, *job.args)))
    storage.write_bytes(f"{desk.folder}/{desk.key}.json", receipt.encode())
    if desk._trains:
        storage.remove(desk.checkpoint)
    return json.loads(receipt)


def stored_receipt(folder: str, key: str, present: Mapping[str, int]) -> dict[str, Any] | None:
    """A finished job's receipt, provided that all it lists is still there."""
    if f"{key}.json" not in present:
        return None
    try:
        receipt = json.loads(storage.read_bytes(f"{folder}/{key}.json"))
    except ValueError:
        return None
    names = [name for name, _, _ in receipt["shards"]] + [f"{key}/{name}" for name in receipt["files"]]
    return receipt if all(name in present for name in names) else None


def add_receipt(output: Output, folder: str, key: str, receipt: Mapping[str, Any]) -> None:
    output.keys.append(key)
    output.values.append(receipt["value"])
    output.shards += [Shard(f"{folder}/{name}", digest, rows) for name, digest, rows in receipt["shards"]]
    output.files |= {name: f"{folder}/{key}/{name}" for name in receipt["files"]}
    output.rows_in += receipt["rows_in"]
    output.dropped.update(receipt["dropped"])
