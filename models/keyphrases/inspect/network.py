"""INSPECT's network: the topics of a block, and of each candidate in it, from one pass of an encoder."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from silversmith.models.nn.batching import masked_mean, padded
from silversmith.models.nn.inference import halved, in_batches

_WIDTH = 64
_SHARPNESS = 12.0
_REFINING_STEPS, _REFINING_RATE = 60, 3e-3


@dataclass(frozen=True)
class InspectArchitecture:
    topics: int
    multi_label: bool
    head: str
    pooling: str
    alpha: float


class CentroidHead(nn.Module):
    """Scores a vector by its cosine with each topic's centroid, both seen from the corpus's centre."""

    def __init__(self, size: int, topics: int) -> None:
        super().__init__()
        self.centre = nn.Parameter(torch.zeros(size))
        self.centroids = nn.Parameter(torch.zeros(topics, size))
        self.bias = nn.Parameter(torch.zeros(topics))

    def forward(self, states: Tensor) -> Tensor:
        seen = functional.normalize(functional.normalize(states, dim=-1) - self.centre, dim=-1)
        return _SHARPNESS * seen @ self.centroids.T + self.bias

    @torch.no_grad()
    def start_from(self, vectors: Tensor, members: Tensor, multi_label: bool) -> None:
        """`members` marks the topics of each document's vector."""
        inside, outside = (marks / marks.sum(0).clamp(min=1) for marks in (members, 1 - members))
        self.centre.copy_(vectors.mean(0))
        self.centroids.copy_(functional.normalize(inside.T @ (vectors - self.centre), dim=-1))
        if multi_label:
            self.bias.copy_(-((inside + outside) * self(vectors)).sum(0) / 2)

    def refine(self, vectors: Tensor, members: Tensor) -> None:
        """People's topics are not round clusters, so a centroid is only a first guess at each."""
        optimizer = torch.optim.Adam([self.centroids, self.bias], _REFINING_RATE)
        for _ in range(_REFINING_STEPS):
            functional.cross_entropy(self(vectors), members).backward()
            optimizer.step()
            self.zero_grad()


class InspectNetwork(nn.Module):
    positive_weights: Tensor

    def __init__(self, encoder: Any, architecture: InspectArchitecture) -> None:
        super().__init__()
        self.encoder, self.architecture, size = encoder, architecture, encoder.config.hidden_size
        self.head = (
            CentroidHead(size, architecture.topics)
            if architecture.head == "centroids"
            else nn.Sequential(nn.Linear(size, _WIDTH), nn.ReLU(), nn.Linear(_WIDTH, architecture.topics))
        )
        self.register_buffer("positive_weights", torch.ones(architecture.topics), persistent=False)

    def balance(self, shares: Tensor) -> None:
        """Weigh each topic's documents by the root of the odds against it, since most documents lack it."""
        shares = shares.clamp(0.01, 0.99)
        self.positive_weights = ((1 - shares) / shares).sqrt()

    def collate(self, blocks: Sequence[Mapping[str, Any]]) -> dict[str, Tensor]:
        ids, mask = padded([block["ids"] for block in blocks], self.encoder.config.pad_token_id or 0)
        pieces = torch.zeros(len(blocks), max(1, *(len(block["pieces"]) for block in blocks)), 2)
        topics = torch.zeros(len(blocks), self.architecture.topics)
        for at, block in enumerate(blocks):
            pieces[at, : len(block["pieces"])] = torch.tensor(block["pieces"]).reshape(-1, 2)
            topics[at, block.get("topics", [])] = 1
        return {"ids": ids, "mask": mask, "pieces": pieces, "topics": topics}

    def _chances(self, states: Tensor) -> Tensor:
        logits = self.head(states).float()
        return logits.sigmoid() if self.architecture.multi_label else logits.softmax(-1)

    def states(self, batch: Mapping[str, Tensor]) -> Tensor:
        return self.encoder(input_ids=batch["ids"], attention_mask=batch["mask"]).last_hidden_state.float()

    def read(self, batch: Mapping[str, Tensor], states: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Each block's mean state, its topic probabilities l_CLS, and its candidates' l_i."""
        positions = torch.arange(states.shape[1], device=states.device)
        inside = (batch["pieces"][..., :1] <= positions) & (positions < batch["pieces"][..., 1:])
        phrases, whole = inside.to(states.dtype) @ states, masked_mean(states, batch["mask"])
        if self.architecture.pooling == "mean":
            phrases = phrases / inside.sum(-1, keepdim=True).clamp(min=1)
        if self.architecture.head == "centroids":
            return whole, self._chances(whole), self._chances(phrases)
        return whole, self._chances(states[:, 0]), self._chances(phrases.relu() - states[:, :1].relu())

    def read_blocks(self, blocks: Sequence[Mapping[str, Any]]) -> list[tuple[np.ndarray, ...]]:
        """What `read` gives, for each of any number of blocks."""

        def run(numbers: list[int]) -> Iterator[tuple[np.ndarray, ...]]:
            batch, device = self.collate([blocks[number] for number in numbers]), self.encoder.device
            batch = {name: tensor.to(device) for name, tensor in batch.items()}
            # Relevance is a small difference of two probabilities, so the head stays in float32.
            with halved(device):
                states = self.states(batch)
            return zip(*(one.cpu().numpy() for one in self.read(batch, states)), strict=True)

        return in_batches(self, [len(block["ids"]) for block in blocks], run)

    def _losses(self, chances: Tensor, topics: Tensor) -> Tensor:
        chances = chances.clamp(1e-7, 1 - 1e-7)
        if self.architecture.multi_label:
            present = self.positive_weights * topics * chances.log()
            return -(present + (1 - topics) * (1 - chances).log()).mean(-1)
        return -(topics * chances.log()).sum(-1)

    def forward(self, batch: Mapping[str, Tensor]) -> Tensor:
        _, overall, local = self.read(batch, self.states(batch))
        real = batch["pieces"][..., 1] > 0
        # A block with no candidate has only its own loss.
        alpha = self.architecture.alpha * real.any(1)
        own, pooled = (
            self._losses(chances, batch["topics"]) for chances in (overall, masked_mean(local, real))
        )
        return ((1 - alpha) * own + alpha * pooled).mean()
