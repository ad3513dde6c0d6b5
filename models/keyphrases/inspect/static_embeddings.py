"""Static embeddings: an encoder that only looks up a vector for each token, and so is very fast."""

from collections.abc import Sequence
from types import SimpleNamespace
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from silversmith.models.nn.threads import on_free_cores

# How far `shift_towards_topics` moves the token embeddings, as a fraction of their mean norm. It was chosen
# by cross-validation on the training splits of the BBC News and KPCrowd datasets.
_SHIFT = 0.1


class StaticEncoder(nn.Module):
    """An embedding table with the parts of a transformer's interface that `InspectNetwork` uses."""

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
    def embed(self, sequences: Sequence[Sequence[int]]) -> np.ndarray:
        """Embed each sequence of token ids by summing its token vectors and L2-normalising the sum."""
        ids = torch.tensor(
            [token for tokens in sequences for token in tokens], dtype=torch.long, device=self.device
        )
        starts = torch.tensor(np.cumsum([0, *map(len, sequences)])[:-1], device=self.device)
        sums = functional.embedding_bag(ids, self.table.weight, starts, mode="sum")
        return functional.normalize(sums, dim=-1).cpu().numpy()

    @torch.no_grad()
    def shift_towards_topics(
        self, centroids: Tensor, sequences: Sequence[Sequence[int]], members: Tensor
    ) -> None:
        """Move each token's vector a little towards the centroids of the topics whose documents use it.

        Pretrained vectors know nothing of this corpus's topics, and the shift adds that knowledge.
        `sequences` has each document's token ids. `members[d, t]` is 1 if document d has topic t.
        """
        counts = torch.zeros(len(self.table.weight), members.shape[1])
        for tokens, topics in zip(sequences, members, strict=True):
            counts[list(set(tokens))] += topics
        prior, strength = (counts.sum(0) + 1) / (counts.sum() + 1), members.shape[1] / 2
        # log(P(topic | token) / P(topic)), smoothed towards the prior.
        pmi = ((counts + strength * prior) / (counts.sum(1, keepdim=True) + strength) / prior).log()
        step = _SHIFT * self.table.weight.norm(dim=1).mean()
        self.table.weight += step * (pmi - pmi.mean(1, keepdim=True)) @ centroids


def idf_weighted_embeddings(
    embeddings: Tensor, documents: int, counts: np.ndarray, special: Sequence[int]
) -> Tensor:
    """Centre a transformer's input embeddings, and scale each by the square root of its token's IDF.

    `documents` is the number of documents, and `counts` says how many of them contain each token. The token
    ids in `special`, such as [CLS], get zero vectors.
    """
    weights = torch.tensor(np.sqrt(np.log((documents + 2) / (counts + 1))), dtype=torch.float32)
    weights[list(special)] = 0
    vectors = embeddings[: len(weights)].float()
    return (vectors - vectors.mean(0)) * weights[:, None]
