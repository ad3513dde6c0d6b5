"""Pool log(1 + ReLU(logit)) over positions, without ever holding batch × length × vocabulary.

The logits of one text and one chunk of dimensions exist at a time. Only the entries that reach the
result are remembered, and the gradient goes through those alone, as a sparse matrix.
"""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

_CHUNK = {"cpu": 4096, "cuda": 65_536}


def reduced(logits: Tensor, how: str) -> Tensor:
    """One text's weights from its logits, which this overwrites."""
    return logits.amax(0).relu_().log1p_() if how == "max" else logits.relu_().log1p_().sum(0)


def _active(logits: Tensor, how: str) -> tuple[Tensor, Tensor]:
    if how == "sum":
        return (logits > 0).nonzero().unbind(1)  # type: ignore[return-value]
    columns = (logits.amax(0) > 0).nonzero()[:, 0]
    return logits[:, columns].argmax(0), columns


class _Pool(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, features: Tensor, table: Tensor, lengths: Sequence[int], how: str) -> Tensor:
        pooled = torch.zeros(len(lengths), len(table), device=features.device)
        found, first, size = [], 0, _CHUNK[features.device.type]
        for text, own in enumerate(features.split(list(lengths))):
            for start in range(0, len(table), size):
                logits = (own @ table[start : start + size].T).float()
                rows, columns = _active(logits, how)
                found.append(
                    (torch.full_like(rows, text), rows + first, columns + start, logits[rows, columns])
                )
            first += len(own)
        texts, rows, columns, values = (torch.cat(parts) for parts in zip(*found, strict=True))
        context.save_for_backward(features, table, texts, rows, columns, values)
        return pooled.index_put_((texts, columns), values.log1p(), accumulate=True)

    @staticmethod
    def backward(context: Any, upstream: Tensor) -> tuple[Tensor, Tensor | None, None, None]:
        features, table, texts, rows, columns, values = context.saved_tensors
        slopes = upstream[texts, columns] / (1 + values)
        shape = (len(features), len(table))
        sparse = torch.sparse_coo_tensor(torch.stack([rows, columns]), slopes, shape, check_invariants=False)
        of_table = (sparse.T @ features.float()).to(table.dtype) if context.needs_input_grad[1] else None
        return (sparse @ table.float()).to(features.dtype), of_table, None, None


def pool(features: Tensor, table: Tensor, lengths: Sequence[int], how: str) -> Tensor:
    """`features` has the texts' positions one after another. A logit is a feature times a row of `table`."""
    return _Pool.apply(features, table, lengths, how)
