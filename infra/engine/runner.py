"""Run steps as Prefect tasks, and those of their jobs that have no receipt as Dask futures."""

import json
import threading
import time
import uuid
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

import dask
import prefect
from distributed import Client, Future, KilledWorker, get_worker, wait
from prefect.artifacts import create_progress_artifact, update_progress_artifact
from prefect.cache_policies import NO_CACHE

from silversmith.errors import SilversmithError, StorageUnavailable
from silversmith.infra import terminal
from silversmith.infra.engine import cluster
from silversmith.infra.engine.jobs import COUNTS, Counts, Device, holding
from silversmith.infra.engine.keys import forget_code
from silversmith.infra.engine.receipts import Receipt, as_failure, perform, result_type, stored_receipts
from silversmith.infra.engine.shards import Shard
from silversmith.infra.engine.shuffle import Shuffle
from silversmith.infra.engine.steps import RUNNER, Step, job_keys
from silversmith.infra.urls import redact

RETRY_SECONDS = [2.0, 10.0]

_POLL_SECONDS = 0.5
_ARTIFACT_SECONDS = 3
_NO_WORKER_SECONDS = 180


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


@contextmanager
def _shown(stage: Stage) -> Iterator[None]:
    """Time a stage, and show its progress and its end in the terminal and in Prefect."""
    artifact: Any = create_progress_artifact(0, description=stage.name)
    started = updated = time.monotonic()

    def progress(share: float) -> None:
        nonlocal updated
        advance(share)
        if time.monotonic() - updated > _ARTIFACT_SECONDS:
            update_progress_artifact(artifact, 100 * share, description=stage.name)
            updated = time.monotonic()

    with terminal.progress_bar(stage.name) as advance:
        stage.progress = progress
        yield
    stage.seconds = time.monotonic() - started
    update_progress_artifact(artifact, 100, description=stage.name)
    if stage.computed or stage.reused:
        rows = f"{stage.summary()['rows_out']:,} rows, " if stage.written else ""
        took = f"{stage.seconds:.0f} s" if stage.computed else "reused"
        terminal.say(line := f"{stage.name}: {rows}{took}", stderr=True)
        prefect.get_run_logger().info("%s; dropped: %s", line, json.dumps(stage.dropped))


def _send_progress(topic: str, key: str, share: float) -> None:
    worker = get_worker()
    # Dask cannot stop a running task, and a training would go on for hours after its flow had gone.
    if getattr(worker.state.tasks.get(f"{topic}-{key}"), "state", "cancelled") == "cancelled":
        raise SilversmithError("The run was stopped.")
    worker.log_event(topic, [key, share])


@dataclass(frozen=True)
class _Job:
    function: Callable[..., Any]
    own: tuple[Any, ...]
    shared: tuple[Any, ...]
    counts: Counts
    digests: Mapping[str, str]

    @property
    def place(self) -> str:
        given = [one for value in self.own for one in (value if isinstance(value, list) else [value])]
        urls = [redact(one.url) for one in given if hasattr(one, "url")]
        return f"The {self.counts.name} stage" + (f", on {', '.join(urls[:3])}," if urls else "")

    def run(self, *partition: Any) -> Receipt | SilversmithError:
        try:
            return perform(self.function, (*partition, *self.own, *self.shared), self.counts, self.digests)
        except Exception as error:
            # Raised here, a user's mistake would be logged as the worker's crash.
            return as_failure(error, self.place)


class Runner(ExitStack):
    """Steps are called inside one. `connect` is called only once there is something to compute."""

    def __init__(self, root: str, connect: Callable[[bool], Any]) -> None:
        super().__init__()
        self.root, self._connect, self._lock = root, connect, threading.Lock()
        self._stages: dict[object, Stage] = {}
        self._client: Client | None = None
        self._gpu = self._closed = False

    def __enter__(self) -> "Runner":
        forget_code()
        self.enter_context(holding(RUNNER, self))
        # Dask would turn a column of lists into strings.
        self.enter_context(dask.config.set({"dataframe.convert-string": False}))
        return self

    def __exit__(self, *error: Any) -> None:
        with self._lock:
            self._closed = True
        super().__exit__(*error)

    @property
    def stages(self) -> list[Stage]:
        """The steps that had jobs, in the order of their calls."""
        return [stage for stage in self._stages.values() if stage.computed or stage.reused]

    def client(self) -> Client:
        with self._lock:
            if self._closed:
                raise SilversmithError("The run was stopped.")
            self._client = self._client or self.enter_context(self._connect(self._gpu))
            return self._client

    def device(self, choice: str) -> Device:
        """What `auto`, `cpu` or `cuda` comes to on this cluster. Ask before the first step."""
        device = cluster.find_device(choice, self.client)
        self._gpu |= device.labelled
        return device

    def task(self, step: Step[..., Any]) -> Any:
        def run(*arguments: Any, **named: Any) -> Any:
            stage = self._stages[run] = Stage(f"{self.root}/stages/{step.cache_name}", name=step.name)
            try:
                with holding(COUNTS, stage), _shown(stage):
                    return step.plan(step, *step.signature.bind(*arguments, **named).args)
            except Exception as error:
                if not self._closed:
                    terminal.say(f"{step.name}: failed", stderr=True, style="red")
                raise as_failure(error, f"The {step.name} stage") from error.__cause__

        self._stages[run], run.__signature__ = Stage(), step.signature  # type: ignore[attr-defined]
        return prefect.task(
            name=step.name,
            task_run_name=step.name,
            description=step.__doc__,
            cache_policy=NO_CACHE,
            persist_result=False,
            retries=len(RETRY_SECONDS),
            retry_delay_seconds=RETRY_SECONDS,
            retry_condition_fn=lambda task, run, state: isinstance(state.data, StorageUnavailable),
        )(run)

    def run_jobs(
        self, function: Callable[..., Any], each: Sequence[tuple[Any, ...]] | Shuffle, shared: tuple[Any, ...]
    ) -> list[Any]:
        stage: Any = COUNTS.get()
        shuffle, own = (each, [()] * each.partitions) if isinstance(each, Shuffle) else (None, each)
        keys, digests = job_keys(function, each, shared)
        receipts, topic = stored_receipts(stage.prefix, keys), f"{stage.name}-{uuid.uuid4().hex[:8]}"
        missing = {key: number for number, key in enumerate(keys) if key not in receipts}
        jobs = {}
        for key, number in missing.items():
            counts = Counts(f"{stage.prefix}/{key}", partial(_send_progress, topic, key), stage.name)
            jobs[key] = _Job(function, own[number], shared, counts, digests)
        if jobs:
            labelled = any(isinstance(value, Device) and value.labelled for value in shared)
            partitions = shuffle.delayed() if shuffle else []
            given = [partitions[number] for number in missing.values()] if shuffle else None
            receipts |= self._compute(jobs, given, topic, cluster.GPU if labelled else {})
        stage.computed += len(missing)
        stage.reused += len(keys) - len(missing)
        for key in keys:
            stage.rows_in += receipts[key]["rows_in"]
            stage.dropped.update(receipts[key]["dropped"])
            stage.written += [Shard(**shard) for shard in receipts[key]["shards"]]
        return [result_type(function).validate_python(receipts[key]["result"]) for key in keys]

    def _submit(
        self,
        jobs: dict[str, _Job],
        partitions: list[Any] | None,
        topic: str,
        resources: dict[str, int] | None,
    ) -> list[Future[Any]]:
        names = [f"{topic}-{key}" for key in jobs]
        if partitions is None:
            # Delayed calls would do here too, but cost more for each shard.
            return self.client().map(_Job.run, list(jobs.values()), key=names, resources=resources)
        calls = [
            dask.delayed(partial(_Job.run, job), name=f"job-{name}")(partition, dask_key_name=name)
            for job, partition, name in zip(jobs.values(), partitions, names, strict=True)
        ]
        return self.client().compute(calls, resources=resources, optimize_graph=False)

    def _compute(
        self, jobs: dict[str, _Job], partitions: list[Any] | None, topic: str, resources: dict[str, int]
    ) -> dict[str, Receipt]:
        client, receipts, staffed = self.client(), {}, time.monotonic()
        pending = dict(zip(self._submit(jobs, partitions, topic, resources or None), jobs, strict=True))
        try:
            while pending:
                if cluster.workers_with(client, resources):
                    staffed = time.monotonic()
                elif time.monotonic() - staffed > _NO_WORKER_SECONDS:
                    kind = "GPU workers" if resources else "workers"
                    raise SilversmithError(f"The cluster has lost all its {kind}. Start some, and run again.")
                with suppress(TimeoutError), client.as_current():
                    # Each future that is waited for costs the scheduler's thread a task of its own.
                    wait(list(pending)[-64:], timeout=_POLL_SECONDS)
                done = [future for future in pending if future.done()]
                for future, receipt in zip(done, client.gather(done), strict=True):
                    if isinstance(receipt, SilversmithError):
                        raise receipt
                    receipts[pending.pop(future)] = receipt
                partly = {key: share for _, (key, share) in client.get_events(topic) if key not in receipts}
                COUNTS.get().progress((len(receipts) + sum(partly.values())) / len(jobs))
        except KilledWorker as error:
            job = jobs.get(str(error.task).rpartition("-")[2]) or next(iter(jobs.values()))
            raise SilversmithError(
                f"{job.place} killed its worker every time. "
                "The likely cause is too little memory: try fewer --workers."
            ) from error
        finally:
            client.cancel(list(pending))
        return receipts
