"""DeBERTa's attention, computed for only the distances that a batch has.

transformers scores each piece against all 512 relative positions, and copies them for each row. Claims and
their evidence are short, so that is a third of the work. The weights and the results are the same.
"""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional
from transformers.models.deberta_v2.modeling_deberta_v2 import DisentangledSelfAttention


def _by_distance(vectors: Tensor, positions: Tensor) -> Tensor:
    """Entry (i, j) is vector i's product with position j - i + length - 1."""
    batch, heads, length, _ = vectors.shape
    scores = torch.bmm(vectors.transpose(0, 1).flatten(1, 2), positions).view(heads, batch, length, -1)
    # Reading each row one place further to the left turns distances into columns.
    strides = (scores.stride(1), scores.stride(0), scores.stride(2) - 1, 1)
    return scores.as_strided((batch, heads, length, length), strides, length - 1)


def packed(batches: Sequence[Tensor]) -> Tensor:
    """The pieces of batches of any widths, as one row."""
    return torch.cat([batch.flatten(0, 1) for batch in batches])[None]


def unpacked(row: Tensor, masks: Sequence[Tensor]) -> list[Tensor]:
    parts = row[0].split([mask.numel() for mask in masks])
    return [part.unflatten(0, mask.shape) for part, mask in zip(parts, masks, strict=True)]


class ShortAttention(DisentangledSelfAttention):
    """Once it `is_fixed`, so that no weight changes again, the positions are projected only once."""

    is_fixed = False
    _projected: tuple[Tensor, Tensor] | None = None

    def _positions(self, embeddings: Tensor, rows: Tensor) -> tuple[Tensor, Tensor]:
        """Those rows of the embeddings as keys, in reverse order, and as queries."""
        if not self.is_fixed:
            return self.key_proj(embeddings[rows.flip(0)]), self.query_proj(embeddings[rows])
        keys, queries = self._projected = self._projected or (
            self.key_proj(embeddings),
            self.query_proj(embeddings),
        )
        return keys[rows.flip(0)], queries[rows]

    def _attend(
        self, projected: Sequence[Tensor], mask: Tensor, relative_pos: Tensor, embeddings: Tensor
    ) -> Tensor:
        def heads(vectors: Tensor) -> Tensor:
            return vectors.unflatten(-1, (self.num_attention_heads, -1)).transpose(-3, -2)

        query, key, value = map(heads, projected)
        scale = (3 * query.shape[-1]) ** -0.5
        # From the first piece's distance to the last, up to the last's distance to the first.
        distances = torch.cat([relative_pos[0, 0].flip(0), relative_pos[0, 1:, 0]])
        rows = (distances + self.pos_ebd_size).clamp(0, 2 * self.pos_ebd_size - 1)
        as_keys, as_queries = self._positions(embeddings, rows)
        to_keys = _by_distance(query, scale * heads(as_keys).mT)
        to_queries = _by_distance(key, scale * heads(as_queries).mT)
        # The first piece is never padding, so its row of the mask says which keys are.
        bias = (to_keys + to_queries.mT).masked_fill_(mask[:, :, :1] == 0, torch.finfo(to_keys.dtype).min)
        dropout = self.dropout.p * self.training
        attended = functional.scaled_dot_product_attention(query, key, value, bias, dropout, scale=scale)
        return attended.transpose(1, 2).flatten(2)

    def forward(
        self, states: Tensor, mask: Any, *_: Any, relative_pos: Any, rel_embeddings: Tensor, **__: Any
    ) -> tuple[Tensor, None]:
        """The `states` of several batches may be `packed`. Each then has its own mask and positions."""
        projected = [part(states) for part in (self.query_proj, self.key_proj, self.value_proj)]
        if isinstance(mask, Tensor):
            return self._attend(projected, mask, relative_pos, rel_embeddings), None
        batches = zip(*(unpacked(part, mask) for part in projected), strict=True)
        attended = [
            self._attend(parts, own[:, None, None], positions, rel_embeddings)
            for parts, own, positions in zip(batches, mask, relative_pos, strict=True)
        ]
        return packed(attended), None


def shorten_attention(model: nn.Module) -> None:
    """Models of another design are left as they are."""
    module: Any
    for module in model.modules():
        is_deberta = type(module) is DisentangledSelfAttention and module.relative_attention
        if is_deberta and module.share_att_key and set(module.pos_att_type) == {"c2p", "p2c"}:
            module.__class__ = ShortAttention
