"""The Dask cluster: the one at DASK_SCHEDULER_ADDRESS, or else one on this machine."""

import logging
import os
import sys
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from importlib.machinery import ModuleSpec
from unittest.mock import patch

import dask
from dask.system import CPU_COUNT
from distributed import Client, Nanny, Scheduler, SpecCluster

from silversmith.errors import SilversmithError
from silversmith.infra import settings
from silversmith.infra.engine.jobs import Device

GPU = {"GPU": 1}

_LOOPBACK = "127.0.0.1"
_LOCAL_CONFIG = {
    # Dask's default hands freed memory back at once, and torch then spends its time on page faults.
    "distributed.nanny.pre-spawn-environ.MALLOC_TRIM_THRESHOLD_": 256 * 2**20,
    "distributed.nanny.pre-spawn-environ.MALLOC_MMAP_THRESHOLD_": 32 * 2**20,
    # Spinning threads starve each other when two jobs both use all cores.
    "distributed.nanny.pre-spawn-environ.GOMP_SPINCOUNT": 10_000,
    # Dask gives up on a worker that its nanny has not brought back in 15 seconds.
    "distributed.deploy.lost-worker-timeout": "1h",
    "distributed.worker.profile.enabled": False,
    "distributed.admin.system-monitor.gil.enabled": False,
}


@contextmanager
def _local_cluster(workers: int | None, gpu: bool, port: int = 0) -> Iterator[SpecCluster]:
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
    nannies = {
        number: {"cls": Nanny, "options": {**options, "resources": GPU if gpu and number == 0 else None}}
        for number in range(workers or CPU_COUNT)
    }
    scheduler = {"host": _LOOPBACK, "port": port, "dashboard": False, "dashboard_address": f"{_LOOPBACK}:0"}
    with (
        dask.config.set(_LOCAL_CONFIG),
        # New workers then do not import the caller's script, which needs no `__main__` guard.
        patch.object(sys.modules["__main__"], "__spec__", ModuleSpec("__main__", None), create=True),
        SpecCluster(
            nannies, {"cls": Scheduler, "options": scheduler}, silence_logs=logging.CRITICAL
        ) as local,
    ):
        yield local


@contextmanager
def connect(workers: int | None = None, gpu: bool = False) -> Iterator[Client]:
    """A client. A local cluster has a worker per core, and with `gpu` its first one is a GPU worker."""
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
    with _local_cluster(workers, gpu) as cluster, closing(Client(cluster)) as client:
        yield client


def workers_with(client: Client, resources: Mapping[str, int]) -> list[str]:
    workers = client.scheduler_info(n_workers=-1)["workers"].items()
    return [address for address, worker in workers if all(map(worker["resources"].get, resources))]


def count_gpus() -> int:
    # Not at the top, because some flows need no torch.
    import torch

    return torch.cuda.device_count() if torch.cuda.is_available() else 0


def find_device(choice: str, client: Callable[[], Client]) -> Device:
    """A local cluster's GPUs are this machine's. Any other's are those of its workers labelled GPU."""
    if choice == "cpu":
        return Device()
    if settings.scheduler_address():
        labelled = workers_with(client(), GPU)
        gpus = min(client().run(count_gpus, workers=labelled or None).values(), default=0)
    else:
        labelled = ["the first worker"] if (gpus := count_gpus()) else []
    if choice == "cuda" and not (labelled and gpus):
        raise SilversmithError(
            "The device is cuda, but no Dask worker has a GPU. "
            "Use --device cpu, or start one with `dask worker --resources GPU=1`."
        )
    return Device("cuda" if gpus else "cpu", gpus, bool(labelled))


def check_visible(client: Client, paths: Sequence[str], seconds: int = 120) -> None:
    """Refuse local paths that this process sees and some worker does not."""
    if not client.scheduler_info(n_workers=1)["workers"]:
        try:
            client.wait_for_workers(1, timeout=seconds)
        except TimeoutError as error:
            raise SilversmithError(
                f"The Dask scheduler at {client.scheduler.address} has no workers. "
                "Start one with `dask worker`."
            ) from error
    for path in filter(os.path.exists, paths):
        if blind := [worker for worker, sees in client.run(os.path.exists, path).items() if not sees]:
            raise SilversmithError(
                f"The Dask worker {blind[0]} cannot see {path}. Put the inputs and SILVERSMITH_STORAGE on S3 "
                "or on a folder that all workers share."
            )


if __name__ == "__main__":
    # The cluster of `silversmith up`. Its arguments are the port and the number of workers.
    with suppress(KeyboardInterrupt), _local_cluster(int(sys.argv[2]), bool(count_gpus()), int(sys.argv[1])):
        threading.Event().wait()
