"""Run each step as a Prefect task, and run the step's uncached jobs as Dask futures."""

import json
import threading
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from functools import partial
from typing import Any
from uuid import UUID

import cloudpickle
import dask
import httpx
import prefect
from distributed import Client, Future, KilledWorker, wait
from prefect.artifacts import create_progress_artifact, update_progress_artifact
from prefect.cache_policies import NO_CACHE
from prefect.exceptions import ObjectNotFound

from silversmith.errors import SilversmithError, StorageUnavailable
from silversmith.infra import outages, settings, terminal
from silversmith.infra.engine import cluster
from silversmith.infra.engine.cache import note_use
from silversmith.infra.engine.cluster import GPU
from silversmith.infra.engine.dispatch import Job
from silversmith.infra.engine.jobs import COUNTS, Device, Stage, set_context
from silversmith.infra.engine.keys import forget_code
from silversmith.infra.engine.receipts import Receipt, as_failure, result_adapter, stored_receipts
from silversmith.infra.engine.shards import Shard
from silversmith.infra.engine.shuffle import Shuffle, disk_fault
from silversmith.infra.engine.steps import RUNNER, Jobs, Step, job_keys
from silversmith.infra.engine.workers import WorkerWatch, cluster_device, local_device
from silversmith.infra.settings import WORKER_WAIT
from silversmith.network_cache import release_networks

RETRY_SECONDS = [2.0, 10.0]

_POLL_SECONDS = 0.5
_ARTIFACT_SECONDS, _SILENT_SECONDS = 3, 30
_WORKER_START_SECONDS = 3
_LARGE_BYTES, _MANY_JOBS = 2**16, 16
_silent_until = 0.0


def tell_prefect(report: Callable[..., Any], *arguments: Any, **named: Any) -> Any:
    """Make a call that only reports to Prefect, such as of an artifact, and return its result or None.

    An outage of Prefect must not end the work. Its client waits a minute before it gives up, so after a
    failure nothing is sent for a while.
    """
    global _silent_until
    if time.monotonic() < _silent_until:
        return None
    try:
        return report(*arguments, **named)
    except (httpx.HTTPError, RuntimeError) as error:
        _silent_until = time.monotonic() + _SILENT_SECONDS
        cause = outages.cause_of(error)
        terminal.warn_once(f"Prefect does not answer: {cause}. The run goes on, and MLflow gets its report.")
        return None


def _delete_artifact(artifact: UUID) -> None:
    with prefect.get_client(sync_client=True) as client, suppress(ObjectNotFound):
        client.delete_artifact(artifact)


@contextmanager
def _showing_progress(stage: Stage) -> Iterator[None]:
    """Show a step's progress in the terminal and in Prefect's UI while the `with` block runs.

    At the end, record the step's duration and print a line such as "read: 1,200 rows, 3 s". Prefect's bar is
    an artifact. Only a slow step gets one, until it ends, since old bars would bury the run's summary.
    """
    artifact, started = None, (updated := time.monotonic())

    def progress(share: float) -> None:
        nonlocal artifact, updated
        advance(share)
        if time.monotonic() - updated > _ARTIFACT_SECONDS:
            if artifact:
                tell_prefect(update_progress_artifact, artifact, 100 * share, description=stage.name)
            else:
                artifact = tell_prefect(create_progress_artifact, 100 * share, description=stage.name)
            updated = time.monotonic()

    with terminal.progress_bar(stage.name) as advance:
        stage.progress = progress
        yield
    stage.seconds = time.monotonic() - started
    if artifact:
        tell_prefect(_delete_artifact, artifact)
    if stage.computed or stage.reused:
        rows = f"{terminal.counted(stage.summary()['rows_out'], 'row')}, " if stage.written else ""
        took = f"{stage.seconds:.0f} s" if stage.computed else "reused"
        terminal.say(line := f"{stage.name}: {rows}{took}", stderr=True)
        prefect.get_run_logger().info("%s; dropped: %s", line, json.dumps(stage.dropped))


def _warn(message: str) -> None:
    terminal.warn_once(message)
    prefect.get_run_logger().warning("%s", message)


class Runner(ExitStack):
    """Runs a flow's steps on Dask and caches their results. The flow calls its steps inside this context.

    Args:
        root: The URL of the storage, whose `stages` folder is the cache.
        connect: Takes the number of local GPUs, and returns a context manager of a Dask client. It is called
            only when a client is first needed, so a fully cached run starts no cluster.
        worker_wait: The seconds to wait for a missing worker before the run fails.
    """

    def __init__(self, root: str, connect: Callable[[int], Any], worker_wait: float = WORKER_WAIT) -> None:
        super().__init__()
        self.root, self.worker_wait, self._connect, self._lock = root, worker_wait, connect, threading.Lock()
        self._stages: dict[object, Stage] = {}
        self._client: Client | None = None
        self._reused: list[str] = []
        # The number of unfinished jobs of each running step. The key is the name of the Dask event topic on
        # which the step's jobs report their progress.
        self._unfinished: dict[str, int] = {}
        self._gpus, self._queued_seconds, self._closed = 0, 0.0, False

    def __enter__(self) -> "Runner":
        forget_code()
        self.enter_context(set_context(RUNNER, self))
        # Turn off dask.dataframe's conversion of object columns to strings, which would corrupt lists.
        self.enter_context(dask.config.set({"dataframe.convert-string": False}))
        return self

    def __exit__(self, *error: Any) -> None:
        with self._lock:
            self._closed = True
        terminal.warn_once.cache_clear()
        super().__exit__(*error)
        # Record which cached jobs were reused. If the run has already failed, perhaps because the storage is
        # unreachable, ignore an error in this write so that it does not hide the original error.
        with suppress(SilversmithError) if error[0] else nullcontext():
            note_use(self.root, self._reused)

    @property
    def stages(self) -> list[Stage]:
        """The statistics of each pipeline step so far, such as row counts, in call order.

        Only steps with at least one job, computed or cached, are included.
        """
        return [stage for stage in self._stages.values() if stage.computed or stage.reused]

    def client(self) -> Client:
        """Return the Dask client, and connect to or start the cluster on the first call."""
        with self._lock:
            if self._closed:
                raise SilversmithError("The run was stopped.")
            self._client = self._client or self.enter_context(self._connect(self._gpus))
            return self._client

    def device(self, choice: str) -> Device:
        """Choose the device for this run's networks, given the user's `choice` and the available GPUs.

        `choice` is "auto", "cpu" or "cuda". Call this before the first step. That step may start a local Dask
        cluster, which gets GPU workers only if this method has already chosen a GPU.
        """
        if choice == "cpu":
            return Device()
        if settings.scheduler_address():
            return cluster_device(self.client(), choice, self.worker_wait)
        self._gpus = (device := local_device(choice)).gpus
        return device

    def _with_current_device(self, value: Any) -> Any:
        """Return a step's argument `value`, or a GPU `Device` in its place if a GPU worker has since joined.

        Only one kind of argument is replaced: a `Device` that fell back to the CPU under `--device auto`,
        because the cluster had no GPU when the run started.
        """
        if not (isinstance(value, Device) and value.awaits_gpu and cluster.workers_with(self.client(), GPU)):
            return value
        terminal.say(f"A GPU worker has joined, and {COUNTS.get().name} runs on it.", stderr=True)
        return self.device("auto")

    def task(self, step: Step[..., Any]) -> Any:
        """Wrap a step in a Prefect task, which is retried only if the storage was unreachable."""

        def run(*arguments: Any, **named: Any) -> Any:
            stage = self._stages[run] = Stage(f"{self.root}/stages/{step.cache_name}", name=step.name)
            try:
                with set_context(COUNTS, stage), _showing_progress(stage):
                    given = step.signature.bind(*arguments, **named).args
                    return step.plan(step, *map(self._with_current_device, given))
            except Exception as error:
                if not self._closed:
                    terminal.say(f"{step.name}: failed", stderr=True, style="red")
                # A client without its scheduler fails in many ways, such as with a KeyError.
                if self._client and self._client.status != "running" and not self._closed:
                    raise outages.lost_scheduler("it no longer answers") from error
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

    def run_jobs(self, function: Callable[..., Any], each: Jobs, shared: tuple[Any, ...]) -> list[Any]:
        """Return each job's result, from the cache if it is there, or else by running the job on Dask."""
        stage: Any = COUNTS.get()
        shuffle, per_job = (each, [()] * each.partitions) if isinstance(each, Shuffle) else (None, each)
        keys, digests = job_keys(function, each, shared)
        receipts, topic = stored_receipts(stage.prefix, keys), f"{stage.name}-{uuid.uuid4().hex[:8]}"
        missing = {key: number for number, key in enumerate(keys) if key not in receipts}
        self._reused += (f"{stage.prefix.rpartition('/')[2]}/{key}" for key in receipts)
        if missing:
            jobs = [
                Job(stage.name, stage.prefix, topic, key, per_job[number]) for key, number in missing.items()
            ]
            resources = GPU if any(isinstance(value, Device) and value.labelled for value in shared) else {}
            partitions = shuffle.delayed() if shuffle else []
            missing_partitions = [partitions[number] for number in missing.values()] if shuffle else None
            try:
                # Add workers now, because a Dask shuffle cannot use workers that join after it has started.
                if shuffle:
                    self._grow(max(len(jobs), len(shuffle.tasks)))
                common = cloudpickle.dumps((function, shared, digests))
                futures = self._submit(jobs, common, missing_partitions, resources or None)
                receipts |= self._gather(dict(zip(futures, jobs, strict=True)), topic, resources)
            finally:
                self._unfinished.pop(topic, None)
        stage.computed += len(missing)
        stage.reused += len(keys) - len(missing)
        for key in keys:
            stage.rows_in += receipts[key]["rows_in"]
            stage.dropped.update(receipts[key]["dropped"])
            stage.written += [Shard(**shard) for shard in receipts[key]["shards"]]
        return [result_adapter(function).validate_python(receipts[key]["result"]) for key in keys]

    def _grow(self, jobs: int) -> None:
        client = self.client()
        with self._lock:
            cluster.scale_up(client, jobs)

    def _note_wait(self, seconds: float) -> None:
        """Record that jobs were queued for another `seconds`, and add Dask workers once the total is large.

        A local cluster starts with one worker, which is enough for a small run. More workers pay off only
        when the jobs have waited for longer than a worker takes to start.
        """
        if (jobs := sum(self._unfinished.copy().values())) > 1:
            self._queued_seconds += seconds
            if self._queued_seconds > _WORKER_START_SECONDS:
                self._grow(jobs)

    def _submit(
        self, jobs: list[Job], common: Any, partitions: list[Any] | None, resources: dict[str, int] | None
    ) -> list[Future[Any]]:
        """Submit the jobs to Dask, and return a future for each job."""
        client, names = self.client(), [f"{job.topic}-{job.key}" for job in jobs]
        if len(common) > _LARGE_BYTES and len(jobs) > _MANY_JOBS:
            # Store large shared arguments on the cluster as the result of a task. Dask then sends them once
            # to each worker, instead of once with every job.
            common = client.submit(bytes, common, key=f"arguments-{jobs[0].topic}")
        if partitions is None:
            # Without a shuffle, the jobs depend on no other tasks, so use `client.map`, which is cheaper than
            # `dask.delayed`.
            return client.map(Job.run, jobs, [common] * len(jobs), key=names, resources=resources)
        calls = [
            dask.delayed(partial(Job.run, job), name=f"job-{name}")(common, partition, dask_key_name=name)
            for job, partition, name in zip(jobs, partitions, names, strict=True)
        ]
        return client.compute(calls, resources=resources, optimize_graph=False)

    def _gather(
        self, pending: dict[Future[Any], Job], topic: str, resources: dict[str, int]
    ) -> dict[str, Receipt]:
        """Wait for the `pending` jobs to finish on Dask, and return `{cache key: record of the result}`.

        Meanwhile, show the user the progress and the warnings that the workers send on the event `topic`.
        """
        client, receipts, total = self.client(), dict[str, Receipt](), len(pending)
        watch, warned = WorkerWatch(client, resources, self.worker_wait), set[str]()
        try:
            while pending:
                watch.poll()
                polled = time.monotonic()
                with suppress(TimeoutError), client.as_current():
                    # Wait on at most 64 futures at a time. Dask creates an asyncio task for each future, and
                    # these tasks share a thread with a local cluster's scheduler.
                    wait(list(pending)[-64:], timeout=_POLL_SECONDS)
                done, progress_by_key = [future for future in pending if future.done()], {}
                self._unfinished[topic] = len(pending) - len(done)
                self._note_wait(time.monotonic() - polled)
                for _, (key, event) in client.get_events(topic):
                    if not isinstance(event, str):
                        progress_by_key[key] = event
                    elif event not in warned:
                        warned.add(event)
                        _warn(event)
                for future, receipt in zip(done, client.gather(done), strict=True):
                    if isinstance(receipt, SilversmithError):
                        raise receipt
                    receipts[pending.pop(future).key] = receipt
                shares = (share for key, share in progress_by_key.items() if key not in receipts)
                COUNTS.get().progress((len(receipts) + sum(shares)) / total)
        except KilledWorker as error:
            jobs = {future.key: job for future, job in pending.items()}
            culprit = jobs.get(error.task, next(iter(jobs.values())))
            raise SilversmithError(
                f"{culprit.description} killed its worker every time. "
                "The likely cause is too little memory: try fewer --workers."
            ) from error
        except RuntimeError as error:
            if fault := disk_fault(error):
                raise fault from error
            raise
        finally:
            client.cancel(list(pending))
        if resources and (workers := cluster.workers_with(client, resources)):
            client.run(release_networks, workers=workers, on_error="ignore")
        return receipts
