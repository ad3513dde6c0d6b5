"""Pool log(1 + ReLU(logit)) over positions, without ever holding batch × length × vocabulary.

The logits of the whole batch exist for one chunk of dimensions at a time. No shape depends on a value, so a
GPU is never waited for.
"""

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

# A GPU's fast matrix products need every size to be a multiple of this.
ALIGNMENT = 8

_CHUNK_LOGITS = {"cpu": 2**21}
_GPU_CHUNK_LOGITS = 2**27


def aligned(rows: Tensor) -> Tensor:
    """With columns of zeros, up to a multiple of `ALIGNMENT`."""
    return functional.pad(rows, (0, -rows.shape[-1] % ALIGNMENT))


def _chunks(features: Tensor, table: Tensor) -> tuple[Tensor, ...]:
    most = _CHUNK_LOGITS.get(features.device.type, _GPU_CHUNK_LOGITS) // features.shape[:2].numel()
    return table.split(max(most - most % ALIGNMENT, ALIGNMENT))


class _MaxPool(torch.autograd.Function):
    """A dimension's gradient goes through one position of each text, so it is a weighted sum of rows."""

    @staticmethod
    def forward(context: Any, features: Tensor, table: Tensor) -> Tensor:
        maxima = [(features @ chunk.T).max(1) for chunk in _chunks(features, table)]
        logits, places = (torch.cat(parts, 1) for parts in zip(*maxima, strict=True))
        context.save_for_backward(features, table, logits := logits.float().relu_(), places)
        return logits.log1p()

    @staticmethod
    def backward(context: Any, upstream: Tensor) -> tuple[Tensor, Tensor | None]:
        features, table, logits, places = context.saved_tensors
        (texts, length, _), device = features.shape, features.device
        slopes = upstream * (logits > 0) / (1 + logits)
        # Unlit dimensions add nothing. They are spread out, since a GPU sums each position's on one thread.
        places = torch.where(logits > 0, places, torch.arange(len(table), device=device) % length)
        positions = places + length * torch.arange(texts, device=device)[:, None]
        in_order, order = positions.flatten().sort(stable=True)
        starts = torch.searchsorted(in_order, torch.arange(texts * length, device=device))
        of_features = _summed(table, order % len(table), starts, slopes.flatten()[order]).view_as(features)
        if not context.needs_input_grad[1]:
            return of_features, None
        starts = texts * torch.arange(len(table), device=device)
        return of_features, _summed(features.flatten(0, 1), positions.T.flatten(), starts, slopes.T.flatten())


def _summed(rows: Tensor, numbers: Tensor, starts: Tensor, weights: Tensor) -> Tensor:
    """The weighted sum of the rows with these numbers, from each start to the next."""
    sums = functional.embedding_bag(numbers, rows.float(), starts, mode="sum", per_sample_weights=weights)
    return sums.to(rows.dtype)


class _SumPool(torch.autograd.Function):
    """The gradient needs every logit, so each chunk's are computed again."""

    @staticmethod
    def forward(context: Any, features: Tensor, table: Tensor) -> Tensor:
        context.save_for_backward(features, table)
        weights = ((features @ chunk.T).relu_().log1p_() for chunk in _chunks(features, table))
        return torch.cat([each.sum(1, dtype=torch.float32) for each in weights], 1)

    @staticmethod
    def backward(context: Any, upstream: Tensor) -> tuple[Tensor, Tensor]:
        features, table = context.saved_tensors
        chunks = _chunks(features, table)
        of_features, of_table = torch.zeros_like(features, dtype=torch.float32), []
        for chunk, above in zip(chunks, upstream.to(features.dtype).split(len(chunks[0]), 1), strict=True):
            logits = (features @ chunk.T).relu_()
            slopes = logits.sign().mul_(above[:, None]).div_(logits.add_(1))
            of_features += slopes @ chunk
            of_table.append(slopes.flatten(0, 1).T @ features.flatten(0, 1))
        return of_features.to(features.dtype), torch.cat(of_table)


def pool(features: Tensor, table: Tensor, how: str) -> Tensor:
    """Each text's weight for each row of `table`. A logit is a position's features times a row.

    `features` is batch × length × width, and 0 at the padding. `how` is `max` or `sum`.
    """
    device = features.device.type
    is_halved = torch.amp.is_autocast_available(device) and torch.is_autocast_enabled(device)
    kind = torch.get_autocast_dtype(device) if is_halved else table.dtype
    rows = functional.pad(table.to(kind), (0, 0, 0, -len(table) % ALIGNMENT))
    return (_MaxPool if how == "max" else _SumPool).apply(features.to(kind), rows)[:, : len(table)]
