"""The Dask cluster: the one at DASK_SCHEDULER_ADDRESS, or else one on this machine."""

import asyncio
import logging
import os
import sys
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from importlib.machinery import ModuleSpec

import dask
from dask.system import CPU_COUNT
from distributed import Client, Nanny, Scheduler, SpecCluster

from silversmith.errors import SilversmithError
from silversmith.infra import settings
from silversmith.infra.gpus import count_gpus, worker_environments

GPU = {"GPU": 1}

_IS_LOCAL, _MOST_WORKERS = "silversmith-local", "silversmith-most-workers"
_LOOPBACK = "127.0.0.1"
_LOCAL_CONFIG = {
    # Dask's default hands freed memory back at once, and torch then spends its time on page faults.
    "distributed.nanny.pre-spawn-environ.MALLOC_TRIM_THRESHOLD_": 256 * 2**20,
    "distributed.nanny.pre-spawn-environ.MALLOC_MMAP_THRESHOLD_": 32 * 2**20,
    # Training keeps its number of threads, to be repeatable. Beside a busy process, they must not spin long.
    "distributed.nanny.pre-spawn-environ.GOMP_SPINCOUNT": 1000,
    # Dask gives up on a worker that its nanny has not brought back in 15 seconds.
    "distributed.deploy.lost-worker-timeout": "1h",
    # A shuffle takes another worker's full disk for a fault of the network, and would retry for minutes.
    "distributed.p2p.comm.retry.count": 2,
    # There is no dashboard to show what Dask finds out about itself, and looking takes the jobs' cores.
    "distributed.admin.tick.interval": "500ms",
    "distributed.admin.system-monitor.interval": "5s",
    "distributed.worker.profile.enabled": False,
    "distributed.admin.system-monitor.gil.enabled": False,
}


@contextmanager
def _main_script_not_imported() -> Iterator[None]:
    """Keep new workers from importing the caller's script, so that the script needs no `__main__` guard.

    Dask has no setting for this, but `multiprocessing` never imports a main module that is named `__main__`.
    """
    main = sys.modules["__main__"]
    original, main.__spec__ = getattr(main, "__spec__", None), ModuleSpec("__main__", None)
    try:
        yield
    finally:
        main.__spec__ = original


@contextmanager
def _local_cluster(
    workers: int | None, gpus: int, port: int = 0, grows: bool = False
) -> Iterator[SpecCluster]:
    options = {
        "host": _LOOPBACK,
        "dashboard_address": f"{_LOOPBACK}:0",
        "nthreads": 1,
        # Training takes most of a machine, so an equal share for each worker would kill it.
        "memory_limit": 0,
        "local_directory": str(settings.home_folder("dask")),
        "silence_logs": logging.CRITICAL,
        # Imports and rows are many objects with no cycles, which Python would search again and again.
        "preload": ["import gc; gc.set_threshold(100_000)"],
    }
    # The other workers see no GPU, so that no library of theirs can take one's memory.
    of_gpus = [{"resources": GPU, "env": environment} for environment in worker_environments(gpus)]
    other = {"cls": Nanny, "options": options | ({"env": {"CUDA_VISIBLE_DEVICES": ""}} if gpus else {})}
    most = workers or max(CPU_COUNT, gpus)
    nannies = {
        number: {"cls": Nanny, "options": options | of_gpus[number]} if number < gpus else other
        for number in range(min(most, gpus or 1) if grows else most)
    }
    scheduler = {"host": _LOOPBACK, "port": port, "dashboard": False, "dashboard_address": f"{_LOOPBACK}:0"}
    with (
        dask.config.set(_LOCAL_CONFIG),
        _main_script_not_imported(),
        SpecCluster(
            nannies, {"cls": Scheduler, "options": scheduler}, other, silence_logs=logging.CRITICAL
        ) as local,
    ):
        local.scheduler.set_metadata([_IS_LOCAL], True)
        local.scheduler.set_metadata([_MOST_WORKERS], most)
        yield local


@contextmanager
def connect(workers: int | None = None, gpus: int = 0, grows: bool = False) -> Iterator[Client]:
    """A client. A local cluster has a worker per core, and each of the `gpus` has one of them.

    One that `grows` starts its other workers only when `scale_up` asks for them.
    """
    # Prefect's log handler would print every step of the cluster's life.
    logging.getLogger("distributed").setLevel(logging.ERROR)
    if address := settings.scheduler_address():
        try:
            client = Client(address, timeout=15)
        except (OSError, ValueError) as error:
            raise SilversmithError(
                f"No Dask scheduler answers at {address}. Start it, or unset DASK_SCHEDULER_ADDRESS."
            ) from error
        with closing(client):
            yield client
        return
    with _local_cluster(workers, gpus, grows=grows) as cluster, closing(Client(cluster)) as client:
        yield client


def scale_up(client: Client, jobs: int) -> None:
    """Start a worker for each of so many jobs, as far as this process's own cluster may grow."""
    local = client.cluster
    if local and len(local.worker_spec) < (wanted := min(jobs, client.get_metadata(_MOST_WORKERS, 0))):
        local.scale(wanted)
        # Awaiting the cluster starts what it lacks, and raises if that fails.
        local.sync(asyncio.ensure_future, local)


def workers_with(client: Client, resources: Mapping[str, int]) -> list[str]:
    workers = client.scheduler_info(n_workers=-1)["workers"].items()
    return [address for address, worker in workers if all(map(worker["resources"].get, resources))]


def is_local(client: Client) -> bool:
    """Whether the cluster is one of our own, which no further worker will join."""
    return client.get_metadata(_IS_LOCAL, False)


def check_visible(client: Client, paths: Sequence[str]) -> None:
    """Refuse local paths that this process sees and some worker does not."""
    for path in filter(os.path.exists, paths):
        if blind := [worker for worker, sees in client.run(os.path.exists, path).items() if not sees]:
            raise SilversmithError(
                f"The Dask worker {blind[0]} cannot see {path}. Put the inputs and SILVERSMITH_STORAGE on S3 "
                "or on a folder that all workers share."
            )


if __name__ == "__main__":
    # The cluster of `silversmith up`. Its arguments are the port and the number of workers.
    with suppress(KeyboardInterrupt), _local_cluster(int(sys.argv[2]), count_gpus(), int(sys.argv[1])):
        threading.Event().wait()
