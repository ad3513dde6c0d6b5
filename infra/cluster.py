"""The Dask cluster: the one at DASK_SCHEDULER_ADDRESS, or else one on this machine."""

import logging
import os
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from importlib.machinery import ModuleSpec
from typing import Any

import dask
from dask.system import CPU_COUNT
from distributed import Client, Nanny, Scheduler, SpecCluster

from silversmith.errors import SilversmithError
from silversmith.infra import settings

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
def _unimported_main() -> Iterator[None]:
    """Keep new workers from importing the caller's script, which then needs no `__main__` guard."""
    main = sys.modules["__main__"]
    before = getattr(main, "__spec__", None)
    main.__spec__ = ModuleSpec("__main__", None)
    try:
        yield
    finally:
        main.__spec__ = before


def _local_cluster(workers: int, gpu: bool, port: int = 0) -> SpecCluster:
    options = {
        "host": _LOOPBACK,
        "dashboard_address": f"{_LOOPBACK}:0",
        "nthreads": 1,
        # Training takes most of a machine, so an equal share for each worker would kill it.
        "memory_limit": 0,
        "local_directory": str(settings.home_folder("dask")),
        "silence_logs": logging.CRITICAL,
    }
    nannies = {
        number: {"cls": Nanny, "options": {**options, "resources": GPU if gpu and number == 0 else None}}
        for number in range(workers)
    }
    scheduler = {"host": _LOOPBACK, "port": port, "dashboard": False, "dashboard_address": f"{_LOOPBACK}:0"}
    return SpecCluster(nannies, {"cls": Scheduler, "options": scheduler}, silence_logs=logging.CRITICAL)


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
        with client:
            yield client
        return
    with (
        dask.config.set(_LOCAL_CONFIG),
        _unimported_main(),
        _local_cluster(workers or CPU_COUNT, gpu) as cluster,
        Client(cluster) as client,
    ):
        yield client


def resources_for(client: Client, device: str) -> dict[str, Any] | None:
    """What a neural job asks of its worker. Dask waits for ever on a resource that none has."""
    workers = client.scheduler_info(n_workers=-1)["workers"].values()
    if device != "cpu" and any(worker["resources"].get("GPU") for worker in workers):
        return GPU
    if device == "cuda":
        raise SilversmithError(
            "The device is cuda, but no Dask worker has a GPU. "
            "Use --device cpu, or start one with `dask worker --resources GPU=1`."
        )
    return None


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


def _serve(port: int, workers: int) -> None:
    """The cluster of `silversmith up`."""
    from torch.cuda import is_available

    with (
        suppress(KeyboardInterrupt),
        dask.config.set(_LOCAL_CONFIG),
        _unimported_main(),
        _local_cluster(workers or CPU_COUNT, is_available(), port),
    ):
        threading.Event().wait()


if __name__ == "__main__":
    _serve(*map(int, sys.argv[1:]))
