"""A faster DeBERTa attention, which scores only the relative positions that can occur in a batch.

The transformers library scores each token against all 512 relative positions, and copies their embeddings for
each row of a batch. For short inputs that is a third of the work. This version uses the same weights and
gives the same results.
"""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional
from transformers.models.deberta_v2.modeling_deberta_v2 import DisentangledSelfAttention


def _by_distance(vectors: Tensor, positions: Tensor) -> Tensor:
    """Compute DeBERTa's relative-position attention scores, as a length × length matrix for each head.

    Score (i, j) is the dot product of token i's vector with the embedding of the distance j - i. `positions`
    holds the embeddings of all 2 * length - 1 distances, so that one is at index j - i + length - 1.
    """
    batch, heads, length, _ = vectors.shape
    scores = torch.bmm(vectors.transpose(0, 1).flatten(1, 2), positions).view(heads, batch, length, -1)
    # `scores` has a column for each relative distance, but the result needs a column for each token. So row i
    # must be shifted by i places. Reducing the row stride by 1 does this without copying.
    strides = (scores.stride(1), scores.stride(0), scores.stride(2) - 1, 1)
    return scores.as_strided((batch, heads, length, length), strides, length - 1)


def packed(batches: Sequence[Tensor]) -> Tensor:
    """Flatten several batches of different sequence lengths, and concatenate them into one long sequence."""
    return torch.cat([batch.flatten(0, 1) for batch in batches])[None]


def unpacked(row: Tensor, masks: Sequence[Tensor]) -> list[Tensor]:
    """Undo `packed`: split one long sequence back into batches, shaped like their attention `masks`."""
    parts = row[0].split([mask.numel() for mask in masks])
    return [part.unflatten(0, mask.shape) for part, mask in zip(parts, masks, strict=True)]


class ShortAttention(DisentangledSelfAttention):
    """A faster DeBERTa attention, which scores only the relative distances that occur in the batch.

    Set `is_fixed` to True once the weights will no longer change. The keys and queries of the relative
    positions are then cached, for the longest sequence so far.
    """

    is_fixed = False
    _widest: tuple[Tensor, Tensor] | None = None

    def _heads(self, vectors: Tensor) -> Tensor:
        return vectors.unflatten(-1, (self.num_attention_heads, -1)).transpose(-3, -2)

    def _project(self, relative_pos: Tensor, embeddings: Tensor, scale: float) -> tuple[Tensor, Tensor]:
        """Project the embeddings of a batch's relative positions into attention keys and queries.

        The keys list the positions in the reverse order of the queries.
        """
        # List each relative position i - j of the batch once, from the most negative to the most positive.
        distances = torch.cat([relative_pos[0, 0].flip(0), relative_pos[0, 1:, 0]])
        rows = (distances + self.pos_ebd_size).clamp(0, 2 * self.pos_ebd_size - 1)
        keys, queries = self.key_proj(embeddings[rows.flip(0)]), self.query_proj(embeddings[rows])
        return scale * self._heads(keys).mT, scale * self._heads(queries).mT

    def _positions(self, relative_pos: Tensor, embeddings: Tensor, scale: float) -> tuple[Tensor, Tensor]:
        """Return the projected position keys and queries, from the cache if the weights are fixed."""
        if not self.is_fixed:
            return self._project(relative_pos, embeddings, scale)
        count, widest = 2 * relative_pos.shape[-1] - 1, self._widest
        if not widest or widest[0].shape[-1] < count:
            widest = self._widest = self._project(relative_pos, embeddings, scale)
        # The cache covers the relative distances -n to n of the longest batch so far. A shorter batch needs
        # only the middle of that range.
        first = (widest[0].shape[-1] - count) // 2
        return widest[0].narrow(-1, first, count), widest[1].narrow(-1, first, count)

    def _attend(
        self, projected: Sequence[Tensor], mask: Tensor, relative_pos: Tensor, embeddings: Tensor
    ) -> Tensor:
        query, key, value = map(self._heads, projected)
        scale = (3 * query.shape[-1]) ** -0.5
        as_keys, as_queries = self._positions(relative_pos, embeddings, scale)
        to_keys, to_queries = _by_distance(query, as_keys), _by_distance(key, as_queries)
        # The mask is a query × key matrix. The first token is never padding, so its row alone shows which
        # keys are padding.
        bias = (to_keys + to_queries.mT).masked_fill_(mask[:, :, :1] == 0, torch.finfo(to_keys.dtype).min)
        dropout = self.dropout.p * self.training
        attended = functional.scaled_dot_product_attention(query, key, value, bias, dropout, scale=scale)
        return attended.transpose(1, 2).flatten(2)

    def forward(
        self, states: Tensor, mask: Any, *_: Any, relative_pos: Any, rel_embeddings: Tensor, **__: Any
    ) -> tuple[Tensor, None]:
        """Compute self-attention for one batch, or for several batches packed into one long sequence.

        For packed batches, `mask` and `relative_pos` are lists with an item for each batch.
        """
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
    """Switch a DeBERTa model's attention modules to `ShortAttention`. Other models are left unchanged."""
    module: Any
    for module in model.modules():
        is_deberta = type(module) is DisentangledSelfAttention and module.relative_attention
        if is_deberta and module.share_att_key and set(module.pos_att_type) == {"c2p", "p2c"}:
            module.__class__ = ShortAttention
