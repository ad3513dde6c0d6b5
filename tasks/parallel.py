"""Data-parallel training on one machine.

Only the first process has an optimiser. At each step it sends its weights and some batches to each of
the others, and adds their gradients to its own. So the result is that of accumulation in one process.
"""

import os
import pickle
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

import cloudpickle
import torch
from torch import Tensor, distributed, nn

from silversmith.tasks.shards import Row


@dataclass(frozen=True)
class Share:
    """A batch, the seed of its dropout, and its loss's weight in the step. `progress` runs from 0 to 1."""

    rows: list[Row]
    seed: int
    weight: float
    progress: float


@dataclass(frozen=True)
class Learner:
    network: nn.Module
    collate: Callable[[Sequence[Row]], Mapping[str, Tensor]]
    half: torch.dtype | None

    @property
    def trained(self) -> list[nn.Parameter]:
        return [parameter for parameter in self.network.parameters() if parameter.requires_grad]

    def backward(self, shares: Sequence[Share], scale: float) -> float:
        """Add the batches' gradients, times `scale`, and give their loss."""
        total, device = 0.0, self.trained[0].device
        self.network.train()
        for share in shares:
            torch.manual_seed(share.seed)
            batch = {**self.collate(share.rows), "progress": torch.tensor(share.progress)}
            with torch.autocast(device.type, self.half, enabled=self.half is not None):
                loss = self.network({name: value.to(device) for name, value in batch.items()}) * share.weight
            (loss * scale).backward()
            total += loss.item()
        return total

    def in_step(self, shares: Sequence[Share], scale: float) -> float:
        for parameter in self.trained:
            distributed.broadcast(parameter.data, 0)
        loss = torch.tensor([self.backward(shares, scale)], device=self.trained[0].device)
        for parameter in self.trained:
            parameter.grad = torch.zeros_like(parameter) if parameter.grad is None else parameter.grad
            distributed.reduce(parameter.grad, 0)
        distributed.reduce(loss, 0)
        return loss.item()


@contextmanager
def _group(store: str, rank: int, size: int, device: str) -> Iterator[None]:
    for name in ("GLOO_SOCKET_IFNAME", "NCCL_SOCKET_IFNAME"):
        os.environ.setdefault(name, "lo0" if sys.platform == "darwin" else "lo")
    backend = "nccl" if device == "cuda" else "gloo"
    distributed.init_process_group(backend, f"file://{store}", timedelta(minutes=10), size, rank)
    try:
        yield
    finally:
        distributed.destroy_process_group()


def _send(helper: Any, message: Any) -> None:
    helper.stdin.write(cloudpickle.dumps(message))
    helper.stdin.flush()


@contextmanager
def team(learner: Learner, size: int) -> Iterator[Callable[[Sequence[Share], float], float]]:
    """Gives `learner.backward`, shared among this many processes."""
    if size == 1:
        yield learner.backward
        return
    device, threads = learner.trained[0].device.type, max(torch.get_num_threads() // size, 1)
    with ExitStack() as stack:
        store = f"{stack.enter_context(tempfile.TemporaryDirectory())}/store"
        stack.callback(torch.set_num_threads, torch.get_num_threads())
        torch.set_num_threads(threads)
        command = [sys.executable, "-m", __name__]
        helpers = [
            stack.enter_context(subprocess.Popen(command, stdin=subprocess.PIPE)) for _ in range(size - 1)
        ]
        for rank, helper in enumerate(helpers, 1):
            stack.callback(helper.kill)
            _send(helper, (sys.path, store, rank, size, device, threads))
            _send(helper, learner)
        stack.enter_context(_group(store, 0, size, device))

        def backward(shares: Sequence[Share], scale: float) -> float:
            for rank, helper in enumerate(helpers, 1):
                _send(helper, (shares[rank::size], scale))
            return learner.in_step(shares[::size], scale)

        yield backward


def _help() -> None:
    """Ends when the first process does, for its pipe then closes."""
    sys.path[:], store, rank, size, device, threads = pickle.load(sys.stdin.buffer)
    learner = pickle.load(sys.stdin.buffer)
    torch.set_num_threads(threads)
    if device == "cuda":
        torch.cuda.set_device(rank)
        learner.network.to(f"cuda:{rank}")
    with _group(store, rank, size, device), suppress(EOFError):
        while True:
            learner.network.zero_grad()
            learner.in_step(*pickle.load(sys.stdin.buffer))


if __name__ == "__main__":
    _help()
