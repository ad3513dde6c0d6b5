"""Run a network on only as many threads as there are free cores.

torch's threads wait for each other after every operation. If one of them has to share its core with another
process, they all stall, and the network runs over ten times slower than it would on fewer threads.
"""

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

import psutil
import torch

# The shortest interval over which CPU load is measured. The operating system counts CPU time in hundredths of
# a second, so a shorter interval would be too noisy.
_SAMPLE_SECONDS = 0.2
# A core counts as free if other processes use less than this fraction of its time.
_TOLERATED_LOAD = 0.25


def _load_of_others() -> tuple[float, float, int]:
    """Return the current time, the CPU seconds used by other processes on our cores, and the core count."""
    process, cores = psutil.Process(), psutil.cpu_times(percpu=True)
    allowed = process.cpu_affinity() if hasattr(process, "cpu_affinity") else range(len(cores))
    busy = sum(core.user + core.nice + core.system for number, core in enumerate(cores) if number in allowed)
    return time.monotonic(), busy - time.process_time(), len(allowed)


@cache
def _quota() -> int:
    """Return how many cores this process may use. Unlike torch, joblib respects a container's CPU quota."""
    from joblib import cpu_count

    return cpu_count()


class CoreMonitor:
    """Estimates the number of free cores from other processes' CPU use since the previous estimate."""

    def __init__(self) -> None:
        self._sample = _load_of_others()
        self._free = self._sample[2]

    def free_cores(self) -> int:
        then, used_then, _ = self._sample
        if time.monotonic() - then >= _SAMPLE_SECONDS:
            self._sample = now, used, cores = _load_of_others()
            self._free = math.floor(cores - (used - used_then) / (now - then) + _TOLERATED_LOAD)
        return max(1, min(self._free, _quota()))


# The monitor needs two samples of CPU time to estimate the load. Creating it at import takes the first sample
# early, so an estimate is ready by the time a model has loaded.
_MONITOR = CoreMonitor()


@cache
def _thread_pools() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


@contextmanager
def on_free_cores() -> Iterator[None]:
    """Limit torch's threads to the number of cores that other processes are not using.

    The cores are counted on entry, so wrap each batch separately to follow changes in the load.
    """
    if (threads := torch.get_num_threads()) > 1 and (free := _MONITOR.free_cores()) < threads:
        # Limit OpenMP directly. `torch.set_num_threads` would also change the default for any Python thread
        # that starts while the limit is in force.
        with _thread_pools().select(user_api="openmp").limit(limits=free):
            yield
    else:
        yield
