"""A job as it travels to a worker, and what the worker says while it runs. Workers import no Prefect."""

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
    def emit(self, record: logging.LogRecord) -> None:
        COUNTS.get().warn(record.getMessage())


_TO_THE_FLOW = _ToTheFlow(logging.WARNING)


def _send(topic: str, key: str, event: float | str) -> None:
    """The news is the share that is done, or a warning."""
    worker = get_worker()
    # Dask cannot stop a running task, and a training would go on for hours after its flow had gone.
    if getattr(worker.state.tasks.get(f"{topic}-{key}"), "state", "cancelled") == "cancelled":
        raise SilversmithError("The run was stopped.")
    worker.log_event(topic, [key, event])


@dataclass(frozen=True)
class Job:
    """A job of the step `name`. Its files go into `folder`, and its news to the Dask `topic`."""

    name: str
    folder: str
    topic: str
    key: str
    own: tuple[Any, ...]

    @property
    def place(self) -> str:
        values = (value.parts if isinstance(value, Shards) else value for value in self.own)
        given = [one for value in values for one in (value if isinstance(value, list | tuple) else [value])]
        urls = [redact(one.url) for one in given if hasattr(one, "url")]
        more = f" and {len(urls) - 3:,} more" if len(urls) > 3 else ""
        return f"The {self.name} stage" + (f", on {', '.join(urls[:3])}{more}," if urls else "")

    def run(self, common: bytes, *partition: Any) -> Receipt | SilversmithError:
        """`common` has the function, the arguments that all the step's jobs share, and its code's digests."""
        send = partial(_send, self.topic, self.key)
        LOG.addHandler(_TO_THE_FLOW)
        try:
            function, shared, digests = pickle.loads(common)
            counts = Counts(f"{self.folder}/{self.key}", send, self.name, warn=send)
            return run_job(function, (*partition, *self.own, *shared), counts, digests)
        except Exception as error:
            # Raised here, a user's mistake would be logged as the worker's crash.
            return as_failure(error, self.place)
