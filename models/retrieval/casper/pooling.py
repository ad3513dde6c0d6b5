"""SPLADE-style pooling: the max or sum of log(1 + ReLU(logit)) over a text's positions.

The full batch × length × vocabulary tensor would be too large, so logits are computed for one chunk of the
vocabulary at a time. On a GPU, no tensor's shape depends on the data's values, so the CPU never waits for it.
"""

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

# A GPU's fast matrix products need every size to be a multiple of this.
ALIGNMENT = 8

_CHUNK_LOGITS = {"cpu": 2**21}
_GPU_CHUNK_LOGITS = 2**27
_MAX_POSITIVE = 1000


def aligned(rows: Tensor) -> Tensor:
    """Pad the last dimension with zeros, up to a multiple of `ALIGNMENT`."""
    return functional.pad(rows, (0, -rows.shape[-1] % ALIGNMENT))


def _chunks(features: Tensor, table: Tensor) -> tuple[Tensor, ...]:
    """Split the output embeddings in `table` into chunks of rows, to bound the memory that logits take.

    One chunk gives at most about 2**21 logits for the whole batch on a CPU, and 2**27 on a GPU.
    """
    most = _CHUNK_LOGITS.get(features.device.type, _GPU_CHUNK_LOGITS) // features.shape[:2].numel()
    return table.split(max(most - most % ALIGNMENT, ALIGNMENT))


class _MaxPool(torch.autograd.Function):
    """Max pooling of logits over a text's positions, with a backward pass that needs little memory.

    Only the position of each maximum gets a gradient. It is therefore enough to save the maxima and their
    positions, instead of the full batch × length × vocabulary tensor.
    """

    @staticmethod
    def forward(context: Any, features: Tensor, table: Tensor) -> Tensor:
        maxima = [(features @ chunk.T).max(1) for chunk in _chunks(features, table)]
        logits, argmax = (torch.cat(parts, 1) for parts in zip(*maxima, strict=True))
        context.save_for_backward(features, table, logits := logits.float().relu_(), argmax)
        return logits.log1p()

    @staticmethod
    def backward(context: Any, upstream: Tensor) -> tuple[Tensor, Tensor | None]:
        features, table, logits, argmax = context.saved_tensors
        (texts, length, _), device = features.shape, features.device
        slopes = upstream * (logits > 0) / (1 + logits)
        # A vocabulary item with no positive logit has zero gradient, so any position can serve as its argmax.
        # Spread these items evenly over the positions. The GPU sums one position's items on a single thread,
        # so a crowded position would be slow.
        argmax = torch.where(logits > 0, argmax, torch.arange(len(table), device=device) % length)
        positions = argmax + length * torch.arange(texts, device=device)[:, None]
        in_order, order = positions.flatten().sort(stable=True)
        starts = torch.searchsorted(in_order, torch.arange(texts * length, device=device))
        feature_gradient = _weighted_sums(table, order % len(table), starts, slopes.flatten()[order]).view_as(
            features
        )
        if not context.needs_input_grad[1]:
            return feature_gradient, None
        starts = texts * torch.arange(len(table), device=device)
        return feature_gradient, _weighted_sums(
            features.flatten(0, 1), positions.T.flatten(), starts, slopes.T.flatten()
        )


def _weighted_sums(rows: Tensor, numbers: Tensor, starts: Tensor, weights: Tensor) -> Tensor:
    """Compute several weighted sums of vectors from the matrix `rows`, with torch's `embedding_bag`.

    Result g is the sum of `weights[i] * rows[numbers[i]]` for i in `range(starts[g], starts[g + 1])`.
    """
    sums = functional.embedding_bag(numbers, rows.float(), starts, mode="sum", per_sample_weights=weights)
    return sums.to(rows.dtype)


class _SumPool(torch.autograd.Function):
    """Sum pooling over positions that saves memory by recomputing the logits in the backward pass."""

    @staticmethod
    def forward(context: Any, features: Tensor, table: Tensor) -> Tensor:
        context.save_for_backward(features, table)
        weights = ((features @ chunk.T).relu_().log1p_() for chunk in _chunks(features, table))
        return torch.cat([part.sum(1, dtype=torch.float32) for part in weights], 1)

    @staticmethod
    def backward(context: Any, upstream: Tensor) -> tuple[Tensor, Tensor]:
        features, table = context.saved_tensors
        chunks = _chunks(features, table)
        feature_gradient, table_gradient = torch.zeros_like(features, dtype=torch.float32), []
        for chunk, chunk_upstream in zip(
            chunks, upstream.to(features.dtype).split(len(chunks[0]), 1), strict=True
        ):
            logits = (features @ chunk.T).relu_()
            slopes = logits.sign().mul_(chunk_upstream[:, None]).div_(logits.add_(1))
            feature_gradient += slopes @ chunk
            table_gradient.append(slopes.flatten(0, 1).T @ features.flatten(0, 1))
        return feature_gradient.to(features.dtype), torch.cat(table_gradient)


@torch.no_grad()
def _maxima(features: Tensor, table: Tensor) -> Tensor:
    """Return each text's highest logits. On a CPU, that is much faster than finding their positions."""
    return torch.cat([(features @ chunk.T).amax(1) for chunk in _chunks(features, table)], 1).float()


def _max_pool_on_cpu(features: Tensor, table: Tensor) -> Tensor | None:
    """Pool by max, and keep a gradient only for each text's few positive dimensions.

    Return None if they are not few, as at the start of a training.
    """
    maxima = _maxima(features, table.to(features.dtype))
    if not torch.is_grad_enabled():
        return maxima.relu_().log1p_()
    texts, dimensions = (maxima > 0).nonzero(as_tuple=True)
    if len(texts) > _MAX_POSITIVE * len(features):
        return None
    rows = (
        table.index_select(0, dimensions)
        .to(features.dtype)
        .split(texts.bincount(minlength=len(features)).tolist())
    )
    logits = torch.cat(
        [(text_rows @ text.T).max(1).values for text, text_rows in zip(features, rows, strict=True)]
    )
    return torch.zeros_like(maxima).index_put((texts, dimensions), logits.float().relu().log1p())


def pool(features: Tensor, table: Tensor, how: str) -> Tensor:
    """Return log(1 + ReLU(features @ table.T)), pooled over each text's positions.

    `features` is batch × length × width, with zeros at the padding. `table` has an output embedding in each
    row. `how` is "max" or "sum". The result is batch × len(table).
    """
    device = features.device.type
    is_halved = torch.amp.is_autocast_available(device) and torch.is_autocast_enabled(device)
    dtype = torch.get_autocast_dtype(device) if is_halved else table.dtype
    if (
        how == "max"
        and device == "cpu"
        and (sparse := _max_pool_on_cpu(features.to(dtype), table)) is not None
    ):
        return sparse
    rows = functional.pad(table.to(dtype), (0, 0, 0, -len(table) % ALIGNMENT))
    return (_MaxPool if how == "max" else _SumPool).apply(features.to(dtype), rows)[:, : len(table)]
