"""Run stages on Dask, computing only the jobs that have left no receipt."""

import time
import uuid
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

import pyarrow as pa
from dask import delayed
from distributed import Client, KilledWorker, get_worker, wait

from silversmith.errors import SilversmithError
from silversmith.infra import storage
from silversmith.infra.cluster import resources_for
from silversmith.infra.urls import redact
from silversmith.tasks.jobs import Desk, Job, Progress, add_receipt, perform, stored_receipts, unwatched
from silversmith.tasks.seeds import fingerprint
from silversmith.tasks.shards import FORMAT_VERSION, Output, Row, Shard

Feed = Callable[[], Sequence[Any]]
Work = Callable[[Progress], Output]

_POLL_SECONDS = 0.5
_UNSTAFFED_SECONDS = 180


@dataclass(frozen=True)
class Stage:
    """Raise `version` whenever the same input and settings would give another output."""

    name: str
    version: int


@dataclass(frozen=True)
class RowStage(Stage):
    """A stage that works shard by shard: `function(rows, settings, dropped)` gives rows of `schema`."""

    function: Callable[..., Iterable[Row]]
    schema: pa.Schema


def _map_shard(desk: Desk, stage: RowStage, shard: Shard, settings: Any) -> None:
    desk.rows_in = shard.rows
    rows = stage.function(shard.table().to_pylist(), settings, desk.dropped)
    desk.write(pa.Table.from_pylist(list(rows), stage.schema))


def _announce(topic: str, key: str, share: float) -> None:
    worker = get_worker()
    # Dask cannot stop a running task, and a training would go on for hours after its flow had gone.
    if getattr(worker.state.tasks.get(f"{topic}-{key}"), "state", "cancelled") == "cancelled":
        raise SilversmithError("The run was stopped.")
    worker.log_event(topic, [key, share])


def _perform(job: Job, desk: Desk, *fed: Any) -> dict[str, Any] | SilversmithError:
    try:
        with storage.explained("use the storage"):
            return perform(job, desk, *fed)
    except SilversmithError as error:
        # Raised on the worker, a user's mistake would be logged there as a crash.
        return error


class Runner:
    """`client` is called only once there is something to compute. `watch` wraps each stage's work."""

    def __init__(
        self,
        root: str,
        client: Callable[[], Client],
        watch: Callable[[str, Work], Output] = lambda name, work: work(unwatched),
    ) -> None:
        self.root, self.client, self._watch = root, client, watch
        self.outputs: list[Output] = []

    def stage(self, name: str, work: Work) -> Output:
        """Time and record one stage's work."""
        started = time.monotonic()
        output = self._watch(name, work)
        output.stage, output.seconds = name, time.monotonic() - started
        self.outputs.append(output)
        return output

    def run(self, stage: Stage, jobs: Sequence[Job], device: str = "cpu", name: str | None = None) -> Output:
        return self.stage(name or stage.name, partial(self.complete, stage, jobs, device=device))

    def map(self, stage: RowStage, data: Output, settings: Any, device: str = "cpu") -> Output:
        jobs = [Job((shard.digest, settings), _map_shard, (stage, shard, settings)) for shard in data.shards]
        return self.stage(stage.name, lambda progress: filled(self.complete(stage, jobs, progress, device)))

    def folder(self, stage: Stage) -> str:
        return f"{self.root}/stages/{stage.name}"

    def complete(
        self,
        stage: Stage,
        jobs: Sequence[Job],
        progress: Progress,
        device: str = "cpu",
        feed: Feed | None = None,
    ) -> Output:
        """The jobs' joint output, from their receipts or by running them.

        `feed()` gives a dask.delayed for each job, whose result becomes the job's last argument.
        """
        folder = self.folder(stage)
        keys = [fingerprint(FORMAT_VERSION, stage.version, job.function, job.inputs) for job in jobs]
        present = storage.sizes(folder)
        receipts = stored_receipts(folder, keys, present)
        missing = {key: job for key, job in zip(keys, jobs, strict=True) if key not in receipts}
        if missing:
            fed = dict(zip(keys, feed(), strict=True)) if feed else {}
            receipts |= self._compute(stage, missing, fed, progress, device)
        output = Output(stage.name, computed=len(missing))
        for key in keys:
            add_receipt(output, folder, key, receipts[key])
        return output

    def _compute(
        self, stage: Stage, jobs: dict[str, Job], fed: dict[str, Any], progress: Progress, device: str
    ) -> dict[str, Any]:
        client, topic = self.client(), f"{stage.name}-{uuid.uuid4().hex[:8]}"
        desks = [Desk(self.folder(stage), key, partial(_announce, topic, key)) for key in jobs]
        names = [f"{topic}-{key}" for key in jobs]
        if fed:
            calls = zip(jobs.items(), desks, names, strict=True)
            futures = client.compute(
                [
                    delayed(partial(_perform, job, desk))(fed[key], dask_key_name=name)
                    for (key, job), desk, name in calls
                ]
            )
        else:
            resources = resources_for(client, device)
            futures = client.map(_perform, list(jobs.values()), desks, key=names, resources=resources)
        pending, receipts = dict(zip(futures, jobs, strict=True)), {}
        try:
            staffed = time.monotonic()
            while pending:
                if client.scheduler_info(n_workers=1)["workers"]:
                    staffed = time.monotonic()
                elif time.monotonic() - staffed > _UNSTAFFED_SECONDS:
                    raise SilversmithError(
                        f"The cluster lost all its workers in the {stage.name} stage. Run again."
                    )
                with suppress(TimeoutError):
                    wait(list(pending), timeout=_POLL_SECONDS)
                done = [future for future in pending if future.done()]
                for future, receipt in zip(done, client.gather(done), strict=True):
                    if isinstance(receipt, SilversmithError):
                        raise receipt
                    receipts[pending.pop(future)] = receipt
                partly = {key: share for _, (key, share) in client.get_events(topic) if key not in receipts}
                progress((len(receipts) + sum(partly.values())) / len(jobs))
        except KilledWorker as error:
            args = getattr(jobs.get(str(error.task).rpartition("-")[2]), "args", ())
            given = [one for arg in args for one in (arg if isinstance(arg, list) else [arg])]
            shards = (
                ", ".join([redact(one.url) for one in given if hasattr(one, "url")][:3]) or "one of its jobs"
            )
            raise SilversmithError(
                f"The {stage.name} stage killed its worker every time, on {shards}. "
                "The likely cause is too little memory: try fewer --workers."
            ) from error
        finally:
            client.cancel(list(pending))
        return receipts


def filled(output: Output) -> Output:
    """The output, unless it is empty."""
    if output.rows_out:
        return output
    reasons = "; ".join(f"{reason}: {count}" for reason, count in output.dropped.most_common())
    raise SilversmithError(
        f"The {output.stage} stage left nothing of its {output.rows_in} rows ({reasons or 'none dropped'}). "
        "Check that the input is the text you meant, or give more of it."
    )
