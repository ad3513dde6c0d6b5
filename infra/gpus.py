"""This machine's GPUs: how many torch can use, why it cannot use them, and which worker gets which."""

import os
import shutil
import subprocess
import sys

# The oldest driver that runs each major version of CUDA.
_OLDEST_DRIVERS = {12: 525, 13: 580}


def count_gpus() -> int:
    # Not at the top, because some flows need no torch.
    import torch

    return torch.cuda.device_count() if torch.cuda.is_available() else 0


def worker_environments(gpus: int) -> list[dict[str, str]]:
    """One for each GPU's worker. Its own GPU comes first, and it sees the others, to train on them all."""
    chosen = os.environ.get("CUDA_VISIBLE_DEVICES")
    names = chosen.split(",")[:gpus] if chosen else list(map(str, range(gpus)))
    return [{"CUDA_VISIBLE_DEVICES": ",".join(names[at:] + names[:at])} for at in range(len(names))]


def _driver() -> str | None:
    if not shutil.which("nvidia-smi"):
        return None
    query = ["nvidia-smi", "--query-gpu=driver_version", "--format=csv,noheader"]
    done = subprocess.run(query, capture_output=True, text=True)
    return done.stdout.strip().partition("\n")[0] if done.returncode == 0 else None


def gpu_fault() -> str | None:
    """What to do, if the machine has a GPU that torch cannot use and that nobody has hidden from it."""
    import torch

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
