"""A job is one call of a function on a worker. This is what the function can do while it runs."""

import warnings
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

import pyarrow as pa

from silversmith.infra import settings
from silversmith.infra.engine.hashing import fingerprint
from silversmith.infra.engine.shards import Folder, Shard, Shards, write_shard
from silversmith.infra.storage.digests import folder_digest
from silversmith.infra.urls import redact

Value = TypeVar("Value")


@dataclass(frozen=True)
class Device:
    """Where a network runs. If `labelled`, a job that is given it goes to a worker with the resource GPU.

    One that `awaits_gpu` gives way to such a worker, if one has joined by the time that a step starts.
    Only the `type` is in a job's key, so a training goes on from its checkpoint on any number of GPUs.
    """

    type: str = "cpu"
    gpus: int = field(default=0, compare=False)
    labelled: bool = field(default=False, compare=False)
    awaits_gpu: bool = field(default=False, compare=False)


@dataclass
class Counts:
    """What a job of the step `name` has read, dropped and written. Its files' URLs begin with `prefix`."""

    prefix: str = ""
    progress: Callable[[float], None] = lambda share: None
    name: str = ""
    rows_in: int = 0
    dropped: Counter[str] = field(default_factory=Counter)
    written: list[Shard] = field(default_factory=list)
    rejects: str | None = None
    warn: Callable[[str], None] = warnings.warn


@dataclass
class Stage(Counts):
    """One run of a step: the sum of its jobs' counts. Its `prefix` is the folder of their files."""

    computed: int = 0
    reused: int = 0
    seconds: float = 0.0

    def summary(self) -> dict[str, Any]:
        return {
            "stage": self.name,
            "rows_in": self.rows_in,
            "rows_out": sum(shard.count for shard in self.written),
            "dropped": dict(self.dropped),
            "rejects": self.rejects and redact(self.rejects),
            "computed": self.computed,
            "reused": self.reused,
            "seconds": round(self.seconds, 2),
        }


# A step's function can be called by itself too, and then nobody reads its counts.
COUNTS = ContextVar("counts", default=Counts())  # noqa: B039


@contextmanager
def holding(variable: ContextVar[Any], value: Value) -> Iterator[Value]:
    """Set a context variable for the length of a block."""
    token = variable.set(value)
    try:
        yield value
    finally:
        variable.reset(token)


def drop(reason: str, count: int = 1) -> None:
    """Count rows that are left out."""
    if count > 0:
        COUNTS.get().dropped[reason] += count


def count_input(rows: int) -> None:
    """Count rows that are read from anywhere but the step's first argument."""
    COUNTS.get().rows_in += rows


def report_progress(share: float) -> None:
    COUNTS.get().progress(share)


def write_shards(table: pa.Table) -> Shards:
    """Store a table as one shard, or as none if it is empty."""
    if not table.num_rows:
        return Shards()
    job = COUNTS.get()
    job.written.append(write_shard(f"{job.prefix}-{len(job.written):05}.parquet", table))
    return Shards((job.written[-1],))


def outbox() -> Path:
    """On the worker's own disk, where a finished job's files outlast a failed upload."""
    return settings.home() / "outbox" / fingerprint(COUNTS.get().prefix)


def new_folder() -> Path:
    """An empty local folder for the job's files. A job has one at most."""
    (folder := outbox() / "files").mkdir(parents=True)
    return folder


def keep_folder(folder: Path) -> Folder:
    """What the job returns in place of its `new_folder`, whose files are stored once it has returned."""
    return Folder(COUNTS.get().prefix, folder_digest(folder))


def checkpoint_url() -> str:
    """Where a training saves its state. The file goes once the job is done."""
    return f"{COUNTS.get().prefix}.checkpoint"
