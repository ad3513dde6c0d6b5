"""Wait for missing Dask workers, and choose the device on which a run's networks will run."""

import os
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, nullcontext

from distributed import Client

from silversmith.errors import SilversmithError
from silversmith.infra import terminal
from silversmith.infra.engine.cluster import GPU, is_local, workers_with
from silversmith.infra.engine.jobs import Device
from silversmith.infra.gpus import count_gpus, gpu_fault

_POLL_SECONDS = 0.2


class WorkerWatch:
    """Fails a run if the Dask cluster has had no suitable worker for `worker_wait` seconds.

    A worker is suitable if it has the given Dask resources, such as `GPU`. Without this check, Dask would
    wait for ever for such a worker to appear.
    """

    def __init__(self, client: Client, resources: Mapping[str, int], worker_wait: float) -> None:
        self.client, self.resources, self.worker_wait = client, resources, worker_wait
        self._had_some, self._missing_since = False, float("inf")

    def poll(self) -> list[str]:
        """Return the addresses of the Dask workers that have the required resources. The list may be empty.

        Raise an error if there has been no such worker for `worker_wait` seconds.
        """
        if workers := workers_with(self.client, self.resources):
            self._had_some, self._missing_since = True, float("inf")
            return workers
        kind, now = "GPU worker" if self.resources else "worker", time.monotonic()
        if now < self._missing_since:
            self._missing_since = now
            terminal.say(f"Waiting up to {self.worker_wait:g} s for a {kind} …", stderr=True)
        if now - self._missing_since < self.worker_wait:
            return []
        state = f"has lost its last {kind}" if self._had_some else f"has no {kind}"
        address = self.client.scheduler.address
        start = f"`dask worker {address} --nthreads 1 --memory-limit 0`"
        if self.resources:
            start = f"`python -m silversmith.infra.deploy.gpu_workers {address}`, or give --device cpu"
        raise SilversmithError(
            f"The Dask cluster {state}, and none came in {self.worker_wait:g} s (--worker-wait). "
            f"Start one with {start}. Finished work is kept."
        )

    @contextmanager
    def summoning(self) -> Iterator[list[str]]:
        """Wait until a Dask worker has the required resources, and give the block all such addresses.

        An adaptive cluster starts a worker only for a task, and retires one that holds nothing. So a trivial
        task is submitted, and its result is kept until the block ends.
        """
        demand = self.client.submit(os.getpid, pure=False, resources=self.resources or None)
        try:
            while not (workers := self.poll()):
                time.sleep(_POLL_SECONDS)
            yield workers
        finally:
            demand.release()


def explain_unusable_gpu(client: Client, worker: str) -> str:
    """Return a message that says why torch finds no GPU on a Dask worker that was started as a GPU worker."""
    fault = client.run(gpu_fault, workers=[worker])[worker] or "Start it on a machine that has one."
    return f"The worker {worker} is labelled GPU, but torch finds none there. {fault}"


def _report_no_gpu(choice: str, fault: str | None) -> None:
    """Tell the user that no GPU is usable. If their `--device` (`choice`) is "cuda", raise an error.

    With "auto", the run goes on with the CPU. A warning is then printed only if there is a `fault`: a message
    that says why an existing GPU cannot be used.
    """
    if choice == "cuda":
        raise SilversmithError(
            f"The device is cuda, but no Dask worker has a GPU. {fault or 'Give --device cpu or auto.'}"
        )
    if fault:
        terminal.say(f"warning: networks will run on the CPU. {fault}", stderr=True)


def local_device(choice: str) -> Device:
    """Return this machine's GPUs as a `Device`, for a local Dask cluster that is about to start.

    `choice` is the user's `--device`. If there is no GPU, "auto" gives the CPU, and "cuda" raises an error.
    """
    if gpus := count_gpus():
        return Device("cuda", gpus, labelled=True)
    _report_no_gpu(choice, gpu_fault())
    return Device()


def cluster_device(client: Client, choice: str, worker_wait: float) -> Device:
    """Choose between GPU and CPU on a running Dask cluster, when the user's `choice` is "auto" or "cuda".

    GPU jobs go to the workers that declare the Dask resource `GPU`. If no worker declares it, GPUs are used
    only if every worker has one.
    """
    labelled = workers_with(client, GPU)
    may_grow = not (labelled or is_local(client))
    must_wait = may_grow and choice == "cuda"
    with (
        WorkerWatch(client, GPU, worker_wait).summoning() if must_wait else nullcontext(labelled) as labelled
    ):
        counts = client.run(count_gpus, workers=labelled or None)
    if gpus := min(counts.values(), default=0):
        return Device("cuda", gpus, bool(labelled))
    worker = min(counts, key=counts.get, default=None)
    if labelled:
        _report_no_gpu(choice, explain_unusable_gpu(client, str(worker)))
    else:
        _report_no_gpu(choice, worker and client.run(gpu_fault, workers=[worker])[worker])
    if may_grow:
        terminal.say(
            "No worker has a GPU, so networks run on CPUs until one joins. --device cuda would wait for one.",
            stderr=True,
        )
    return Device(labelled=bool(labelled), awaits_gpu=may_grow)
