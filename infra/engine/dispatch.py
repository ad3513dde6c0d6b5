"""The `Job` object that is sent to a Dask worker, and the progress and warnings that the worker sends back.

This module is separate from `runner.py`, which imports Prefect, so that workers need not import Prefect.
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
    """A log handler that forwards warnings from a Dask worker to the Prefect flow that submitted the job."""

    def emit(self, record: logging.LogRecord) -> None:
        COUNTS.get().warn(record.getMessage())


_TO_THE_FLOW = _ToTheFlow(logging.WARNING)


def _send(topic: str, key: str, event: float | str) -> None:
    """Send a job's progress (0 to 1) or a warning's text from this Dask worker to the Prefect flow.

    Raise an error instead if the job has been cancelled.
    """
    worker = get_worker()
    # Dask cannot interrupt a running task, so each job checks here whether it has been cancelled, and stops
    # itself. Otherwise a model could go on training for hours after its flow had ended.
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
        """Return the opening words of an error message about this job, which name its step and inputs."""
        values = (value.parts if isinstance(value, Shards) else value for value in self.arguments)
        given = [item for value in values for item in (value if isinstance(value, list | tuple) else [value])]
        urls = [redact(item.url) for item in given if hasattr(item, "url")]
        more = f" and {len(urls) - 3:,} more" if len(urls) > 3 else ""
        return f"The {self.name} stage" + (f", on {', '.join(urls[:3])}{more}," if urls else "")

    def run(self, common: bytes, *partition: Any) -> Receipt | SilversmithError:
        """Run the job on this Dask worker. Return a JSON record of its result, or the error if it failed.

        `common` is a pickle of what the step's jobs share: the function, the shared arguments, and hashes of
        the source code. If the job processes one partition of a shuffle, `partition` holds that data frame.
        """
        send = partial(_send, self.topic, self.key)
        LOG.addHandler(_TO_THE_FLOW)
        try:
            function, shared, digests = pickle.loads(common)
            counts = Counts(f"{self.folder}/{self.key}", send, self.name, warn=send)
            return run_job(function, (*partition, *self.arguments, *shared), counts, digests)
        except Exception as error:
            # Return the error instead of raising it, because Dask would log a raised error as a worker crash.
            return as_failure(error, self.description)
