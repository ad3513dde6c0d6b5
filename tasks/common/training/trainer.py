"""Train a network inside a step's job, with checkpoints, progress reports and the worker's GPUs."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from silversmith.errors import SilversmithError
from silversmith.infra.engine import Device, Folder, Shards, report_progress
from silversmith.infra.engine.jobs import checkpoint_url
from silversmith.models.training.objective import History, Objective
from silversmith.tasks.common.config import Training


@dataclass(frozen=True)
class Trained:
    """The result of a training step: the saved model, and the record of its losses and validation scores."""

    model: Folder
    history: History


@contextmanager
def all_cores() -> Iterator[None]:
    """Let torch use every core during the `with` block. A Dask worker otherwise gives it one thread."""
    import torch
    from dask.system import CPU_COUNT

    before = torch.get_num_threads()
    torch.set_num_threads(CPU_COUNT)
    try:
        yield
    finally:
        torch.set_num_threads(before)


def train_network(objective: Objective, examples: Shards, settings: Training, device: Device) -> History:
    """Train a network, with one process for each GPU, resuming from the job's checkpoint if there is one."""
    from silversmith.models.training.launch import fit

    processes = settings.processes or device.gpus or 1
    if device.gpus and processes > device.gpus:
        raise SilversmithError(
            f"--processes is {processes}, but the worker has {device.gpus} GPUs. Lower it."
        )
    return fit(objective, examples.parts, settings, checkpoint_url(), device.type, processes, report_progress)
