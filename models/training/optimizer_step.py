"""Take one optimizer step. Splitting a batch over processes or micro-batches does not alter the gradient."""

import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from accelerate import Accelerator
from accelerate.utils import send_to_device
from torch import Tensor

from silversmith.errors import SilversmithError
from silversmith.models.nn.inference import without_cudnn_attention
from silversmith.models.nn.pretrained import cpu_has_bfloat16, half_type
from silversmith.models.training.attention import LeanAttention
from silversmith.models.training.objective import Batch, Objective, Schedule


def accelerator_for(device: torch.device, handlers: list[Any] | None = None) -> Accelerator:
    """Return an Accelerator with mixed precision on a GPU, and float32 on a CPU."""
    half = "no" if device.type == "cpu" else "bf16" if half_type(device) == torch.bfloat16 else "fp16"
    return Accelerator(cpu=device.type == "cpu", mixed_precision=half, kwargs_handlers=handlers)


@dataclass(frozen=True)
class _MicroBatch:
    """The rows of a batch that go through the network in one pass. `share` is their fraction of the batch.

    Every process must join the gradient exchange, so a process that gets no rows runs a dummy micro-batch
    with share 0.
    """

    rows: slice
    share: float
    tensors: Mapping[str, Any]
    seed: int | None

    @property
    def is_real(self) -> bool:
        return self.share > 0


class Stepper:
    """Owns the optimizer, and takes training steps.

    Each batch is divided equally among the training processes. To save memory, each process runs its rows
    through the network in `splits` smaller passes (micro-batches).
    """

    def __init__(
        self, accelerator: Accelerator, objective: Objective, schedule: Schedule, splits: int
    ) -> None:
        self.accelerator, self.objective = accelerator, objective
        self.schedule, self.splits = schedule, splits
        network = objective.network.to(accelerator.device)
        self.trained = {name: p for name, p in network.named_parameters() if p.requires_grad}
        head_ids = {id(p) for head in objective.heads for p in head.parameters()}
        groups = [
            {"params": [p for p in self.trained.values() if (id(p) in head_ids) == is_head], "peak": rate}
            for is_head, rate in ((False, schedule.learning_rate), (True, schedule.head_learning_rate))
        ]
        self.adam = torch.optim.AdamW(groups, weight_decay=0.01, fused=True)
        self.network, self.optimizer = accelerator.prepare(network, self.adam)

    def step(self, batches: Sequence[Batch], number: int, progress: float, factor: float) -> float:
        """Take one optimizer step on the accumulated gradients of `batches`, and return their mean loss.

        `number` is the index of the step. `factor` multiplies the peak learning rates, for warm-up and decay.
        """
        accelerator, rows = self.accelerator, sum(map(len, batches))
        total = torch.zeros((), device=accelerator.device)
        self.network.train()
        for at, batch in enumerate(batches):
            seed = self.schedule.seed * 1_000_003 + number * len(batches) + at
            parts = self._micro_batches(batch, seed, progress)
            total += sum(self._backward(parts, len(batch), len(batch) / rows, at == len(batches) - 1))
        if not math.isfinite(loss := accelerator.reduce(total, "sum").item()):
            raise SilversmithError(f"The loss is {loss} at step {number + 1}. Lower --learning-rate.")
        accelerator.clip_grad_norm_(self.trained.values(), 1.0)
        for group in self.optimizer.param_groups:
            group["lr"] = group["peak"] * factor
        self.optimizer.step()
        self.optimizer.zero_grad()
        return loss

    def _micro_batches(self, batch: Batch, seed: int, progress: float) -> list[_MicroBatch]:
        """Collate a batch, and split this data-parallel process's rows into micro-batches."""
        # Each batch has a fixed seed. Random choices in `collate`, such as token masking, then agree across
        # the processes, and a resumed run gets the same dropout as an uninterrupted one.
        torch.manual_seed(seed)
        tensors, shared = self.objective.collate(batch), {"progress": torch.tensor(progress)}
        if self.accelerator.num_processes == self.splits == 1:
            return [_MicroBatch(slice(0, len(batch)), 1.0, {**tensors, **shared}, None)]
        shares = np.array_split(range(len(batch)), self.accelerator.num_processes)
        own_rows = shares[self.accelerator.process_index]
        cuts = [
            slice(int(rows[0]), int(rows[-1]) + 1)
            for rows in np.array_split(own_rows, self.splits)
            if len(rows)
        ]
        return [
            _MicroBatch(
                rows,
                (rows.stop - rows.start) / len(batch) if cuts else 0.0,
                {name: tensor[rows] for name, tensor in tensors.items()} | shared,
                seed + 1_000_000_007 * rows.start,
            )
            for rows in cuts or [slice(0, 1)]
        ]

    def _forward(self, part: _MicroBatch) -> Any:
        if part.seed is not None:
            torch.manual_seed(part.seed)
        is_cpu = self.accelerator.device.type == "cpu"
        # On a GPU, Accelerate applies mixed precision. On a CPU we apply autocast ourselves, because
        # Accelerate's setting would stay in force for the rest of the process's life.
        is_bfloat16 = is_cpu and self.schedule.bfloat16 and cpu_has_bfloat16()
        with (
            torch.autocast("cpu", torch.bfloat16) if is_bfloat16 else nullcontext(),
            LeanAttention() if is_cpu else without_cudnn_attention(),
        ):
            return self.network(send_to_device(part.tensors, self.accelerator.device))

    @torch.no_grad()
    def _all_embeddings(self, parts: list[_MicroBatch], outputs: list[Tensor], count: int) -> Tensor:
        """Gather the embeddings of all `count` rows of the batch from all processes, without gradients."""
        vectors = outputs[0].new_zeros(count, *outputs[0].shape[1:])
        for part, output in zip(parts, outputs, strict=True):
            vectors[part.rows] = output * part.is_real
        return self.accelerator.reduce(vectors, "sum")

    def _backward(
        self, parts: list[_MicroBatch], count: int, weight: float, is_last: bool
    ) -> Iterator[Tensor]:
        """Backpropagate each micro-batch in `parts`, and yield its share of the loss.

        A contrastive loss needs the embeddings of the whole batch, so several micro-batches use gradient
        caching. First, all the embeddings are computed without gradients. Then each micro-batch in turn is
        recomputed with gradients, and its new embeddings replace the stored ones in the loss.
        """
        accelerator, contrast, vectors = self.accelerator, self.objective.contrast, None
        if contrast and len(parts) > 1:
            with torch.no_grad():
                vectors = self._all_embeddings(parts, list(map(self._forward, parts)), count)
        for part in parts:
            with nullcontext() if is_last and part is parts[-1] else accelerator.no_sync(self.network):
                loss = output = self._forward(part)
                if contrast:
                    vectors = self._all_embeddings(parts, [output], count) if vectors is None else vectors
                    whole = torch.cat([vectors[: part.rows.start], output, vectors[part.rows.stop :]])
                    loss = contrast(whole, float(part.tensors["progress"]))
                # DDP averages the gradients over the processes. Multiply by their count to get the sum.
                factor = (part.is_real if contrast else part.share) * accelerator.num_processes
                accelerator.backward(loss * weight * factor)
            yield loss.detach() * weight * part.share
