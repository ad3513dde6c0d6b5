"""Connect to the Dask cluster at DASK_SCHEDULER_ADDRESS, or else start a cluster on this machine."""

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
    # Let malloc keep freed memory for reuse. With Dask's default, freed memory goes back to the system at
    # once, and torch then loses time to page faults whenever it allocates again.
    "distributed.nanny.pre-spawn-environ.MALLOC_TRIM_THRESHOLD_": 256 * 2**20,
    "distributed.nanny.pre-spawn-environ.MALLOC_MMAP_THRESHOLD_": 32 * 2**20,
    # Make idle OpenMP threads sleep soon instead of busy-waiting. Training always uses the same number of
    # threads, to be repeatable, and busy-waiting is slow when another process needs the same cores.
    "distributed.nanny.pre-spawn-environ.GOMP_SPINCOUNT": 1000,
    # Allow a crashed worker an hour to restart. By default Dask gives up on it after 15 seconds.
    "distributed.deploy.lost-worker-timeout": "1h",
    # Fail quickly if a worker's disk fills up during a shuffle. Dask mistakes that for a network fault, and
    # by default retries for minutes.
    "distributed.p2p.comm.retry.count": 2,
    # Turn Dask's self-monitoring down: no dashboard shows it, and it takes CPU time from the jobs.
    "distributed.admin.tick.interval": "500ms",
    "distributed.admin.system-monitor.interval": "5s",
    "distributed.worker.profile.enabled": False,
    "distributed.admin.system-monitor.gil.enabled": False,
}


@contextmanager
def _main_script_not_imported() -> Iterator[None]:
    """Stop Dask workers that start in the `with` block from running the user's script again.

    `multiprocessing` normally imports the main script in each child process, so the script would need a
    `__main__` guard. Dask has no setting to prevent that. But the import is skipped if the main module's
    `__spec__` is named "__main__", so this function temporarily sets such a spec.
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
    """Run a Dask cluster of single-threaded workers on 127.0.0.1 during the `with` block.

    `gpus` is the number of workers that get a GPU each. If `grows` is true, the cluster starts with only
    those workers, or with one CPU worker if there are none. `scale_up` can add the rest later.
    """
    options = {
        "host": _LOOPBACK,
        "dashboard_address": f"{_LOOPBACK}:0",
        "nthreads": 1,
        # Set no memory limit. By default Dask gives each worker an equal share of the machine's memory, and
        # training a model needs more than one share.
        "memory_limit": 0,
        "local_directory": str(settings.home_folder("dask")),
        "silence_logs": logging.CRITICAL,
        # Run the garbage collector less often. Importing libraries and reading rows allocate many objects but
        # create no reference cycles, so frequent collections would only waste time.
        "preload": ["import gc; gc.set_threshold(100_000)"],
    }
    # Hide the GPUs from the CPU workers, so that no library on those workers can take GPU memory.
    gpu_options = [{"resources": GPU, "env": environment} for environment in worker_environments(gpus)]
    cpu_worker = {"cls": Nanny, "options": options | ({"env": {"CUDA_VISIBLE_DEVICES": ""}} if gpus else {})}
    max_workers = workers or max(CPU_COUNT, gpus)
    nannies = {
        number: {"cls": Nanny, "options": options | gpu_options[number]} if number < gpus else cpu_worker
        for number in range(min(max_workers, gpus or 1) if grows else max_workers)
    }
    scheduler = {"host": _LOOPBACK, "port": port, "dashboard": False, "dashboard_address": f"{_LOOPBACK}:0"}
    with (
        dask.config.set(_LOCAL_CONFIG),
        _main_script_not_imported(),
        SpecCluster(
            nannies, {"cls": Scheduler, "options": scheduler}, cpu_worker, silence_logs=logging.CRITICAL
        ) as local,
    ):
        local.scheduler.set_metadata([_IS_LOCAL], True)
        local.scheduler.set_metadata([_MOST_WORKERS], max_workers)
        yield local


@contextmanager
def connect(workers: int | None = None, gpus: int = 0, grows: bool = False) -> Iterator[Client]:
    """Yield a client of the configured Dask cluster. If there is none, run a local one for the `with` block.

    The arguments apply only to a local cluster. `workers` is its size, by default one worker for each core.
    `gpus` is how many of the workers get a GPU. If `grows` is true, the cluster starts with only the GPU
    workers or one CPU worker, and `scale_up` adds the rest.
    """
    # Log only Dask's errors. Otherwise Prefect's log handler would print all of Dask's start-up and shutdown
    # messages.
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
    """Grow a local Dask cluster to one worker for each job, but not beyond its maximum size.

    `jobs` is the number of jobs to run. A cluster that another process started is left as it is.
    """
    local = client.cluster
    if local and len(local.worker_spec) < (wanted := min(jobs, client.get_metadata(_MOST_WORKERS, 0))):
        local.scale(wanted)
        # Awaiting the cluster starts the missing workers, and raises if one of them fails to start.
        local.sync(asyncio.ensure_future, local)


def workers_with(client: Client, resources: Mapping[str, int]) -> list[str]:
    """Return the addresses of the workers that have all of these Dask resources, such as `GPU`."""
    workers = client.scheduler_info(n_workers=-1)["workers"].items()
    return [address for address, worker in workers if all(map(worker["resources"].get, resources))]


def is_local(client: Client) -> bool:
    """Return whether this Dask cluster is one that Silversmith started, and not one that the user runs.

    Silversmith's own cluster is on one machine, so there is no point in waiting for outside workers to join.
    """
    return client.get_metadata(_IS_LOCAL, False)


def check_visible(client: Client, paths: Sequence[str]) -> None:
    """Raise an error if a local path exists for this process but not for one of the workers."""
    for path in filter(os.path.exists, paths):
        if without_access := [
            worker for worker, exists in client.run(os.path.exists, path).items() if not exists
        ]:
            raise SilversmithError(
                f"The Dask worker {without_access[0]} cannot see {path}. Put the inputs and "
                "SILVERSMITH_STORAGE on S3 or on a folder that all workers share."
            )


if __name__ == "__main__":
    # `silversmith up` runs this module to start its Dask cluster. The command-line arguments are the
    # scheduler's port and the number of workers.
    with suppress(KeyboardInterrupt), _local_cluster(int(sys.argv[2]), count_gpus(), int(sys.argv[1])):
        threading.Event().wait()
