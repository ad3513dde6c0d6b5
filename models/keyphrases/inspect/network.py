"""INSPECT's topic network (Joshi et al. 2023).

One pass of an encoder over a block gives the topic probabilities of the whole block, l_CLS, and those of each
candidate phrase i, l_i. A phrase's relevance to a topic is the difference between the two.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from silversmith.models.nn.batching import masked_mean, padded
from silversmith.models.nn.inference import half_precision, in_batches

_HIDDEN_SIZE = 64
# The centroid head multiplies its cosines by this, as an inverse temperature.
_COSINE_SCALE = 12.0
_REFINING_STEPS, _REFINING_RATE = 60, 3e-3


@dataclass(frozen=True)
class InspectArchitecture:
    """The network's shape, as it is stored in a model's card.

    Attributes:
        topics: The number of topics.
        multi_label: Whether each topic has a sigmoid, as CorEx's topics need, in place of one softmax.
        head: "centroids" for a `CentroidHead`, or "random" for the paper's two-layer perceptron.
        pooling: Whether a candidate's vector is the "mean" or the "sum" of its token states.
        alpha: The weight of the candidates' loss. The block's own loss has 1 - alpha.
    """

    topics: int
    multi_label: bool
    head: str
    pooling: str
    alpha: float


class CentroidHead(nn.Module):
    """A topic classifier whose logits are scaled cosines with the topics' centroids, after centring."""

    def __init__(self, size: int, topics: int) -> None:
        super().__init__()
        self.centre = nn.Parameter(torch.zeros(size))
        self.centroids = nn.Parameter(torch.zeros(topics, size))
        self.bias = nn.Parameter(torch.zeros(topics))

    def forward(self, states: Tensor) -> Tensor:
        centred = functional.normalize(functional.normalize(states, dim=-1) - self.centre, dim=-1)
        return _COSINE_SCALE * centred @ self.centroids.T + self.bias

    @torch.no_grad()
    def initialise(self, vectors: Tensor, members: Tensor, multi_label: bool) -> None:
        """Set the centre and the centroids from document vectors.

        `members[d, t]` is 1 if document d has topic t, and 0 otherwise.
        """
        inside, outside = (mask / mask.sum(0).clamp(min=1) for mask in (members, 1 - members))
        self.centre.copy_(vectors.mean(0))
        self.centroids.copy_(functional.normalize(inside.T @ (vectors - self.centre), dim=-1))
        if multi_label:
            # Put each topic's decision boundary midway between its members' mean logit and the others'.
            self.bias.copy_(-((inside + outside) * self(vectors)).sum(0) / 2)

    def refine(self, vectors: Tensor, members: Tensor) -> None:
        """Fit the centroids by cross-entropy, since topics that people assign are seldom round clusters."""
        optimizer = torch.optim.Adam([self.centroids, self.bias], _REFINING_RATE)
        for _ in range(_REFINING_STEPS):
            functional.cross_entropy(self(vectors), members).backward()
            optimizer.step()
            self.zero_grad()


class InspectNetwork(nn.Module):
    """An encoder, which is a transformer or a `StaticEncoder`, with a topic classifier on top."""

    positive_weights: Tensor

    def __init__(self, encoder: Any, architecture: InspectArchitecture) -> None:
        super().__init__()
        self.encoder, self.architecture, size = encoder, architecture, encoder.config.hidden_size
        self.head = (
            CentroidHead(size, architecture.topics)
            if architecture.head == "centroids"
            else nn.Sequential(
                nn.Linear(size, _HIDDEN_SIZE), nn.ReLU(), nn.Linear(_HIDDEN_SIZE, architecture.topics)
            )
        )
        self.register_buffer("positive_weights", torch.ones(architecture.topics), persistent=False)

    def balance(self, shares: Tensor) -> None:
        """Weight each topic's positive examples by sqrt((1 - p) / p), where p is its share of documents."""
        shares = shares.clamp(0.01, 0.99)
        self.positive_weights = ((1 - shares) / shares).sqrt()

    def collate(self, blocks: Sequence[Mapping[str, Any]]) -> dict[str, Tensor]:
        """Pad blocks into a batch. `pieces` holds the candidates' token ranges, and (0, 0) as padding."""
        ids, mask = padded([block["ids"] for block in blocks], self.encoder.config.pad_token_id or 0)
        pieces = torch.zeros(len(blocks), max(1, *(len(block["pieces"]) for block in blocks)), 2)
        topics = torch.zeros(len(blocks), self.architecture.topics)
        for at, block in enumerate(blocks):
            pieces[at, : len(block["pieces"])] = torch.tensor(block["pieces"]).reshape(-1, 2)
            topics[at, block.get("topics", [])] = 1
        return {"ids": ids, "mask": mask, "pieces": pieces, "topics": topics}

    def _probabilities(self, states: Tensor) -> Tensor:
        logits = self.head(states).float()
        return logits.sigmoid() if self.architecture.multi_label else logits.softmax(-1)

    def states(self, batch: Mapping[str, Tensor]) -> Tensor:
        """Return the encoder's token states in float32."""
        return self.encoder(input_ids=batch["ids"], attention_mask=batch["mask"]).last_hidden_state.float()

    def outputs(self, batch: Mapping[str, Tensor], states: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Return each block's mean token state, its topic probabilities l_CLS, and its candidates' l_i.

        The paper's head reads h_CLS for the block, and ReLU(h_i) - ReLU(h_CLS) for candidate i. The centroid
        head reads the block's mean state, and h_i.
        """
        positions = torch.arange(states.shape[1], device=states.device)
        inside = (batch["pieces"][..., :1] <= positions) & (positions < batch["pieces"][..., 1:])
        phrases, mean_state = inside.to(states.dtype) @ states, masked_mean(states, batch["mask"])
        if self.architecture.pooling == "mean":
            phrases = phrases / inside.sum(-1, keepdim=True).clamp(min=1)
        if self.architecture.head == "centroids":
            return mean_state, self._probabilities(mean_state), self._probabilities(phrases)
        return (
            mean_state,
            self._probabilities(states[:, 0]),
            self._probabilities(phrases.relu() - states[:, :1].relu()),
        )

    def predict(self, blocks: Sequence[Mapping[str, Any]]) -> list[tuple[np.ndarray, ...]]:
        """Return the three `outputs` for each block as arrays, running the blocks in batches."""

        def run(indices: list[int]) -> Iterator[tuple[np.ndarray, ...]]:
            batch, device = self.collate([blocks[index] for index in indices]), self.encoder.device
            batch = {name: tensor.to(device) for name, tensor in batch.items()}
            # Relevance is a small difference of two probabilities, so the head stays in float32.
            with half_precision(device):
                states = self.states(batch)
            return zip(*(output.cpu().numpy() for output in self.outputs(batch, states)), strict=True)

        return in_batches(self, [len(block["ids"]) for block in blocks], run)

    def _losses(self, probabilities: Tensor, topics: Tensor) -> Tensor:
        """Return each block's cross-entropy, or its mean binary cross-entropy for multi-label topics."""
        probabilities = probabilities.clamp(1e-7, 1 - 1e-7)
        if self.architecture.multi_label:
            present = self.positive_weights * topics * probabilities.log()
            return -(present + (1 - topics) * (1 - probabilities).log()).mean(-1)
        return -(topics * probabilities.log()).sum(-1)

    def forward(self, batch: Mapping[str, Tensor]) -> Tensor:
        """Return the batch's mean loss: (1 - alpha) * L(l_CLS) + alpha * L(mean of the candidates' l_i)."""
        _, block_probabilities, phrase_probabilities = self.outputs(batch, self.states(batch))
        is_candidate = batch["pieces"][..., 1] > 0
        # A block with no candidate has only the loss of l_CLS.
        alpha = self.architecture.alpha * is_candidate.any(1)
        block_loss, phrase_loss = (
            self._losses(probabilities, batch["topics"])
            for probabilities in (block_probabilities, masked_mean(phrase_probabilities, is_candidate))
        )
        return ((1 - alpha) * block_loss + alpha * phrase_loss).mean()
