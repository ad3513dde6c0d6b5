"""Steps whose workers start quickly, because they import neither torch nor Prefect."""

import os
import time
from pathlib import Path

from distributed import get_worker

from silversmith.errors import LOG
from silversmith.infra.engine import Device, run_jobs, step
from silversmith.network_cache import keep_loaded


def count_fake_gpus(dask_worker):
    return int(dask_worker.state.total_resources.get("GPU", 0))


@step()
def whereabouts(name: str, device: Device) -> tuple[str, str]:
    return str(get_worker().name), device.type


@step()
def linger(marker: str, device: Device) -> str:
    """The first worker that runs it dies."""
    if not os.path.exists(marker):
        Path(marker).touch()
        time.sleep(0.5)
        os._exit(1)
    return str(get_worker().name)


def _nap(number: int, seconds: float) -> str:
    time.sleep(seconds)
    return str(get_worker().name)


@step.coordinator()
def naps(seconds: list[float]) -> list[str]:
    return run_jobs(_nap, list(enumerate(seconds)))


@step()
def complain(message: str) -> None:
    for _ in range(2):
        LOG.warning(message)


@keep_loaded()
def _network():
    return time.monotonic()


@step()
def loaded_at(name: str, device: Device) -> float:
    return _network()
