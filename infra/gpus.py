"""Count this machine's GPUs, assign them to workers, and explain why torch cannot use a GPU."""

import os
import shutil
import subprocess
import sys

from silversmith.gpu_kernels import missing_kernels

# The oldest NVIDIA driver that supports each major version of CUDA.
_OLDEST_DRIVERS = {12: 525, 13: 580}


def count_gpus() -> int:
    # torch is slow to import, and some flows do not need it.
    import torch

    return torch.cuda.device_count() if torch.cuda.is_available() and not missing_kernels() else 0


def worker_environments(gpus: int) -> list[dict[str, str]]:
    """Return the CUDA_VISIBLE_DEVICES setting for each GPU's Dask worker.

    Every worker sees all the GPUs, to allow multi-GPU training, but the worker's own GPU comes first. With
    three GPUs, the second worker gets "1,2,0".
    """
    chosen = os.environ.get("CUDA_VISIBLE_DEVICES")
    names = chosen.split(",")[:gpus] if chosen else list(map(str, range(gpus)))
    return [{"CUDA_VISIBLE_DEVICES": ",".join(names[first:] + names[:first])} for first in range(len(names))]


def _driver() -> str | None:
    """Return the version of the NVIDIA driver, or None if `nvidia-smi` is missing or fails."""
    if not shutil.which("nvidia-smi"):
        return None
    query = ["nvidia-smi", "--query-gpu=driver_version", "--format=csv,noheader"]
    done = subprocess.run(query, capture_output=True, text=True)
    return done.stdout.strip().partition("\n")[0] if done.returncode == 0 else None


def gpu_fault() -> str | None:
    """Return a message that says why torch cannot use this machine's GPU, and how to fix that.

    Return None if the GPU works, if there is none, or if it was hidden with CUDA_VISIBLE_DEVICES.
    """
    import torch

    if too_old := missing_kernels():
        return too_old
    if count_gpus() or os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1") or not (driver := _driver()):
        return None
    if not (cuda := torch.version.cuda):
        return f"This torch is for CPUs, and cannot use the GPU. Install a CUDA build for {sys.executable}."
    oldest = _OLDEST_DRIVERS.get(int(cuda.partition(".")[0]), 0)
    if int(driver.partition(".")[0]) < oldest:
        return (
            f"This torch is built for CUDA {cuda}, which needs NVIDIA driver {oldest} or later, and the "
            f"driver is {driver}. Upgrade the driver, or install torch's build for an older CUDA."
        )
    return (
        f"torch cannot start CUDA {cuda} on driver {driver}. Check CUDA_VISIBLE_DEVICES, and that a "
        "container is given the GPU."
    )
