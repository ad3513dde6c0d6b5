"""Helpers that a pipeline step calls while it runs, to count rows, report progress and store files.

A step's work is split into jobs. Each job is one call of the step's function on a Dask worker.
"""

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
    """The device, CPU or GPU, on which a pipeline step runs its neural network.

    Only the field `type` goes into cache keys. Interrupted training can therefore find its checkpoint again
    even if the number of GPUs has changed.

    Attributes:
        type: `cpu` or `cuda`.
        gpus: The number of GPUs that the worker sees.
        labelled: Whether the step's jobs must run on a worker that has the Dask resource `GPU`.
        awaits_gpu: Whether a step is to switch to a GPU worker, if one has joined by the time the step
            starts.
    """

    type: str = "cpu"
    gpus: int = field(default=0, compare=False)
    labelled: bool = field(default=False, compare=False)
    awaits_gpu: bool = field(default=False, compare=False)


@dataclass
class Counts:
    """The state of a job that is running on a worker: how many rows it has read, dropped and written.

    Attributes:
        prefix: The start of the URL of every file that the job writes.
        progress: The callback that takes the share of the job that is done, from 0 to 1.
        name: The name of the job's step.
        rows_in: The number of rows read.
        dropped: The number of rows left out, by reason.
        written: The shards written so far.
        rejects: The URL of the list of unreadable input records, if there is such a list.
        warn: The callback that shows the user a warning.
    """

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
    """The row counts and the duration of one run of a pipeline step, summed over the step's jobs.

    `computed` is the number of jobs that ran, and `reused` is the number whose results came from the cache.
    The inherited field `prefix` holds the step's cache folder.
    """

    computed: int = 0
    reused: int = 0
    seconds: float = 0.0

    def summary(self) -> dict[str, Any]:
        """Return the step's row counts, job counts and duration as a JSON object, for `Outcome.stages`."""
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


# The row counts of the job that is now running. The default lets a test call a step's function directly,
# outside any job.
COUNTS = ContextVar("counts", default=Counts())  # noqa: B039


@contextmanager
def set_context(variable: ContextVar[Any], value: Value) -> Iterator[Value]:
    """Set a context variable to `value` for the length of a `with` block."""
    token = variable.set(value)
    try:
        yield value
    finally:
        variable.reset(token)


def drop(reason: str, count: int = 1) -> None:
    """Record that the running step discards `count` rows, and why. The run's report totals them by reason."""
    if count > 0:
        COUNTS.get().dropped[reason] += count


def count_input(rows: int) -> None:
    """Add `rows` to the count of input rows that the report shows for the running pipeline step.

    Most steps need not call this. If a step's first argument is a `Shards` dataset, its rows are counted
    automatically.
    """
    COUNTS.get().rows_in += rows


def report_progress(share: float) -> None:
    """Report the share of the running job that is done, from 0 to 1."""
    COUNTS.get().progress(share)


def write_shards(table: pa.Table) -> Shards:
    """Store a table as one Parquet shard of the running job's output. An empty table gives no shard."""
    if not table.num_rows:
        return Shards()
    job = COUNTS.get()
    job.written.append(write_shard(f"{job.prefix}-{len(job.written):05}.parquet", table))
    return Shards((job.written[-1],))


def outbox() -> Path:
    """Return the local folder that holds the running job's output files until they have been uploaded.

    If the upload fails, the files stay there, so that a retry need not compute them again.
    """
    return settings.home() / "outbox" / fingerprint(COUNTS.get().prefix)


def new_folder() -> Path:
    """Create an empty local folder for the files that the running job makes. Call it at most once a job."""
    (folder := outbox() / "files").mkdir(parents=True)
    return folder


def keep_folder(folder: Path) -> Folder:
    """Return a reference to the running job's output `folder`, which must come from `new_folder()`.

    The job should include this reference in its result. The folder's files are uploaded to the shared storage
    when the job returns.
    """
    return Folder(COUNTS.get().prefix, folder_digest(folder))


def checkpoint_url() -> str:
    """Return the URL for the running job's training checkpoint, which is deleted when the job is done."""
    return f"{COUNTS.get().prefix}.checkpoint"
