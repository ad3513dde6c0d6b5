"""A job is the unit of resume: a function that runs on a worker and leaves a receipt when it is done."""

import json
import shutil
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

import pyarrow as pa

from silversmith.infra import settings, storage
from silversmith.tasks.seeds import fingerprint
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
    _has_files: bool = False

    @property
    def checkpoint(self) -> str:
        """Where training saves its state. The file goes once the job is done."""
        return f"{self.folder}/{self.key}.checkpoint"

    def write(self, table: pa.Table) -> None:
        if table.num_rows:
            name = f"{self.key}-{len(self._shards):05}.parquet"
            shard = write_shard(f"{self.folder}/{name}", table)
            self._shards.append((name, shard.digest, shard.rows))

    @property
    def outbox(self) -> Path:
        """On the worker's own disk, where finished files outlast a failed upload."""
        return settings.home_folder("outbox") / fingerprint(self.folder, self.key)

    @contextmanager
    def scratch(self) -> Iterator[Path]:
        """A local folder, whose files become the job's output."""
        shutil.rmtree(self.outbox, ignore_errors=True)
        (self.outbox / "files").mkdir(parents=True)
        try:
            yield self.outbox / "files"
        except BaseException:
            shutil.rmtree(self.outbox, ignore_errors=True)
            raise
        self._has_files = True

    def receipt(self, value: Any) -> dict[str, Any]:
        return {
            "format_version": FORMAT_VERSION,
            "rows_in": self.rows_in,
            "dropped": self.dropped,
            "shards": self._shards,
            "files": [],
            "value": value,
        }


@dataclass(frozen=True)
class Job:
    """`function(desk, *args)` returns JSON. `inputs` is all that its result depends on."""

    inputs: Any
    function: Callable[..., Any]
    args: tuple[Any, ...]


def perform(job: Job, desk: Desk, *fed: Any) -> dict[str, Any]:
    """A job whose files still wait in the outbox is not run again: they are only sent."""
    waiting = desk.outbox / "receipt.json"
    if waiting.exists():
        receipt = json.loads(waiting.read_bytes())
    else:
        receipt = json.loads(json.dumps(desk.receipt(job.function(desk, *job.args, *fed))))
        if desk._has_files:
            storage.write_json(str(waiting), receipt)
    if has_files := waiting.exists():
        receipt["files"] = storage.upload(desk.outbox / "files", f"{desk.folder}/{desk.key}")
    storage.write_bytes(f"{desk.folder}/{desk.key}.json", json.dumps(receipt).encode())
    if has_files:
        storage.remove(desk.checkpoint)
        shutil.rmtree(desk.outbox, ignore_errors=True)
    return receipt


def stored_receipts(
    folder: str, keys: Sequence[str], present: Mapping[str, int]
) -> dict[str, dict[str, Any]]:
    """The finished jobs' receipts, provided that all they list is still there."""
    receipts, done = {}, [key for key in keys if f"{key}.json" in present]
    for key, content in zip(done, storage.read_many([f"{folder}/{key}.json" for key in done]), strict=True):
        with suppress(ValueError):
            receipt = json.loads(content)
            names = [name for name, _, _ in receipt["shards"]] + [
                f"{key}/{name}" for name in receipt["files"]
            ]
            if all(name in present for name in names):
                receipts[key] = receipt
    return receipts


def add_receipt(output: Output, folder: str, key: str, receipt: Mapping[str, Any]) -> None:
    output.keys.append(key)
    output.values.append(receipt["value"])
    output.shards += [Shard(f"{folder}/{name}", digest, rows) for name, digest, rows in receipt["shards"]]
    output.files |= {name: f"{folder}/{key}/{name}" for name in receipt["files"]}
    output.rows_in += receipt["rows_in"]
    output.dropped.update(receipt["dropped"])
