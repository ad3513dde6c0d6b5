"""A job in the form in which it is sent to a worker, and the events that the worker sends back.

This is apart from `runner.py` so that workers need not import Prefect.
"""

import logging
import pickle
from dataclasses import dataclass
from functools import partial
from typing import Any

from distributed import get_worker

from silversmith.errors import LOG, SilversmithError
from silversmith.infra.engine.jobs import COUNTS, Counts
from silversmith.infra.engine.receipts import Receipt, as_failure, run_job
from silversmith.infra.engine.shards import Shards
from silversmith.infra.urls import redact


class _ToTheFlow(logging.Handler):
    """A log handler that sends a worker's warnings to the flow whose job is running."""

    def emit(self, record: logging.LogRecord) -> None:
        COUNTS.get().warn(record.getMessage())


_TO_THE_FLOW = _ToTheFlow(logging.WARNING)


def _send(topic: str, key: str, event: float | str) -> None:
    """Send the flow an event: the job's progress from 0 to 1, or the text of a warning."""
    worker = get_worker()
    # Dask cannot interrupt a running task, so a cancelled job stops itself here. Otherwise a training would
    # go on for hours after its flow had ended.
    if getattr(worker.state.tasks.get(f"{topic}-{key}"), "state", "cancelled") == "cancelled":
        raise SilversmithError("The run was stopped.")
    worker.log_event(topic, [key, event])


@dataclass(frozen=True)
class Job:
    """One call of a step's function, to be run on a worker.

    Attributes:
        name: The step's name.
        folder: The URL of the step's cache folder, where the job writes its files.
        topic: The Dask event topic on which the job reports progress and warnings.
        key: The job's cache key.
        arguments: The arguments that only this job gets, such as its shard.
    """

    name: str
    folder: str
    topic: str
    key: str
    arguments: tuple[Any, ...]

    @property
    def description(self) -> str:
        """The step and its first input files, as the subject of an error message."""
        values = (value.parts if isinstance(value, Shards) else value for value in self.arguments)
        given = [item for value in values for item in (value if isinstance(value, list | tuple) else [value])]
        urls = [redact(item.url) for item in given if hasattr(item, "url")]
        more = f" and {len(urls) - 3:,} more" if len(urls) > 3 else ""
        return f"The {self.name} stage" + (f", on {', '.join(urls[:3])}{more}," if urls else "")

    def run(self, common: bytes, *partition: Any) -> Receipt | SilversmithError:
        """Run the job on this worker, and return its receipt or its error.

        `common` is a pickle of what all the step's jobs share: the function, its remaining arguments, and the
        digests of its code. A job of a shuffle also gets its `partition`.
        """
        send = partial(_send, self.topic, self.key)
        LOG.addHandler(_TO_THE_FLOW)
        try:
            function, shared, digests = pickle.loads(common)
            counts = Counts(f"{self.folder}/{self.key}", send, self.name, warn=send)
            return run_job(function, (*partition, *self.arguments, *shared), counts, digests)
        except Exception as error:
            # The error is returned and not raised, because Dask would log a raised error as the worker's
            # crash.
            return as_failure(error, self.description)
