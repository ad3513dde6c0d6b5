"""A memory-saving attention with dropout, for training on a CPU.

torch's fused CPU kernel does not support dropout. Its fallback stores three float matrices for each head, and
spends a fifth of a step on random numbers. This version handles one text at a time, stores only the dropout
mask (a byte for each entry), and recomputes the rest in the backward pass.
"""

import math
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional
from torch.overrides import TorchFunctionMode
from torch.utils.checkpoint import checkpoint

_LEVELS = 2**16
_SHORT_TEXT = 128


def _dropout_mask(shape: tuple[int, ...], dropout: float) -> Tensor:
    """Return a random dropout mask, with 1 for each entry to keep.

    For speed, each random 64-bit integer is split into four 16-bit ones, which decide four entries.
    """
    draws = torch.empty(math.ceil(math.prod(shape) / 4), dtype=torch.int64).random_(-(2**63), None)
    levels = draws.view(torch.int16)[: math.prod(shape)].view(shape)
    return (levels >= int(dropout * _LEVELS) - _LEVELS // 2).view(torch.uint8)


def _attend(query: Tensor, key: Tensor, value: Tensor, bias: Tensor, kept: Tensor) -> Tensor:
    probabilities = torch.baddbmm(bias, query, key.mT).softmax(-1)
    return (probabilities * kept.to(probabilities.dtype)) @ value


def _attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attn_mask: Tensor | None = None,
    dropout_p: float = 0.0,
    scale: float | None = None,
    **others: Any,
) -> Tensor:
    """Compute `scaled_dot_product_attention` with dropout in less memory, by recomputing it for backward.

    A call that has no dropout, or that uses other options such as `is_causal`, is passed on to torch. The
    exception is short texts in bfloat16, for which torch's backward pass is slow.
    """
    is_short_half = query.dtype == torch.bfloat16 and key.shape[-2] <= _SHORT_TEXT and not dropout_p
    if not (0 < dropout_p < 1 or is_short_half) or query.ndim != 4 or any(others.values()):
        return functional.scaled_dot_product_attention(
            query, key, value, attn_mask, dropout_p, scale=scale, **others
        )
    bias = query.new_zeros(()) if attn_mask is None else attn_mask
    if bias.dtype == torch.bool:
        bias = query.new_zeros(bias.shape).masked_fill_(~bias, torch.finfo(query.dtype).min)
    shape, scaled = (*query.shape[:3], key.shape[2]), query * (scale or query.shape[-1] ** -0.5)
    if is_short_half:
        return (scaled @ key.mT + bias).softmax(-1) @ value
    texts = [
        checkpoint(
            _attend, *text, _dropout_mask(shape[1:], dropout_p), use_reentrant=False, preserve_rng_state=False
        )
        for text in zip(scaled, key, value, bias.expand(shape), strict=True)
    ]
    return torch.stack(texts) / (1 - dropout_p)


class LeanAttention(TorchFunctionMode):
    """A context that swaps torch's `scaled_dot_product_attention` for this module's low-memory version."""

    def __torch_function__(
        self, function: Callable[..., Any], types: Any, arguments: tuple[Any, ...] = (), options: Any = None
    ) -> Any:
        is_attention = function is functional.scaled_dot_product_attention and len(arguments) <= 5
        return (_attention if is_attention else function)(*arguments, **options or {})
