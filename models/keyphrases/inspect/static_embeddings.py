"""An encoder with no layers: a vector for each word piece. It reads a text in the time it takes to cut it."""

from collections.abc import Sequence
from types import SimpleNamespace
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from silversmith.models.nn.threads import on_free_cores

# Chosen by cross-validation on the training parts of BBC News and KPCrowd.
_LEANING = 0.1


class TableEncoder(nn.Module):
    """It has as much of a transformer's interface as the INSPECT network uses."""

    def __init__(self, vectors: Tensor) -> None:
        super().__init__()
        self.table = nn.Embedding.from_pretrained(vectors, freeze=False)
        self.config = SimpleNamespace(hidden_size=vectors.shape[1], pad_token_id=0)

    @property
    def device(self) -> torch.device:
        return self.table.weight.device

    def get_input_embeddings(self) -> nn.Embedding:
        return self.table

    def forward(self, input_ids: Tensor, attention_mask: Tensor) -> Any:
        return SimpleNamespace(last_hidden_state=self.table(input_ids))

    @torch.no_grad()
    @on_free_cores()
    def summed(self, sequences: Sequence[Sequence[int]]) -> np.ndarray:
        """The sum of each sequence's vectors, at length 1."""
        ids = torch.tensor(
            [piece for one in sequences for piece in one], dtype=torch.long, device=self.device
        )
        starts = torch.tensor(np.cumsum([0, *map(len, sequences)])[:-1], device=self.device)
        sums = functional.embedding_bag(ids, self.table.weight, starts, mode="sum")
        return functional.normalize(sums, dim=-1).cpu().numpy()

    @torch.no_grad()
    def lean_towards(self, centroids: Tensor, sequences: Sequence[Sequence[int]], members: Tensor) -> None:
        """Move each piece a little towards the topics that use it. `members` marks each sequence's topic.

        A pretrained vector knows what a word means, and not under which topic these people file it.
        """
        counts = torch.zeros(len(self.table.weight), members.shape[1])
        for pieces, marks in zip(sequences, members, strict=True):
            counts[list(set(pieces))] += marks
        prior, strength = (counts.sum(0) + 1) / (counts.sum() + 1), members.shape[1] / 2
        odds = ((counts + strength * prior) / (counts.sum(1, keepdim=True) + strength) / prior).log()
        step = _LEANING * self.table.weight.norm(dim=1).mean()
        self.table.weight += step * (odds - odds.mean(1, keepdim=True)) @ centroids


def starting_table(embeddings: Tensor, documents: int, counts: np.ndarray, special: Sequence[int]) -> Tensor:
    """A transformer's input embeddings, centred, and the longer the fewer of the documents have the piece."""
    weights = torch.tensor(np.sqrt(np.log((documents + 2) / (counts + 1))), dtype=torch.float32)
    weights[list(special)] = 0
    vectors = embeddings[: len(weights)].float()
    return (vectors - vectors.mean(0)) * weights[:, None]
