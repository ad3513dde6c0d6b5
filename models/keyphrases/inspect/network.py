"""The topic classifier of the INSPECT keyphrase method (Joshi et al. 2023).

The encoder reads a window of tokens (a block) once. The classifier then predicts topic probabilities from the
whole block (l_CLS in the paper), and from each candidate phrase i in the block (l_i). A phrase's relevance to
a topic is the difference between l_i and l_CLS.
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
# `CentroidHead` multiplies its cosine similarities by this inverse temperature to get the topics' logits.
_COSINE_SCALE = 12.0
_REFINING_STEPS, _REFINING_RATE = 60, 3e-3


@dataclass(frozen=True)
class InspectArchitecture:
    """The topic classifier's hyperparameters, which are saved with a model to rebuild its network.

    Attributes:
        topics: The number of topics.
        multi_label: Whether a document may have several topics, as with the CorEx topic model. If so, each
            topic has a sigmoid in place of one softmax over all.
        head: "centroids" for a `CentroidHead`, or "random" for the paper's two-layer perceptron.
        pooling: Whether a candidate's vector is the "mean" or the "sum" of its token states.
        alpha: The weight of the loss on topics predicted from the candidate phrases. The loss on topics
            predicted from the whole block of text has the weight 1 - alpha.
    """

    topics: int
    multi_label: bool
    head: str
    pooling: str
    alpha: float


class CentroidHead(nn.Module):
    """A topic classifier that scores a vector by its cosine similarity to each topic's centroid.

    The corpus's mean vector is subtracted first, and the similarities are scaled to give logits.
    """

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
        """Initialise the classifier from document vectors: their overall mean, and each topic's centroid.

        `members[d, t]` is 1 if document d has topic t, and 0 otherwise.
        """
        inside, outside = (mask / mask.sum(0).clamp(min=1) for mask in (members, 1 - members))
        self.centre.copy_(vectors.mean(0))
        self.centroids.copy_(functional.normalize(inside.T @ (vectors - self.centre), dim=-1))
        if multi_label:
            # For each topic, take the mean logit of the documents that have it, and of those that do not. The
            # bias puts the decision boundary midway between the two.
            self.bias.copy_(-((inside + outside) * self(vectors)).sum(0) / 2)

    def refine(self, vectors: Tensor, members: Tensor) -> None:
        """Adjust the centroids and biases by gradient descent on the topic classification loss.

        Documents that people gave the same topic seldom form a round cluster. Their mean vector is therefore
        not the best centroid for classifying them. `members[d, t]` is 1 if document d has topic t.
        """
        optimizer = torch.optim.Adam([self.centroids, self.bias], _REFINING_RATE)
        for _ in range(_REFINING_STEPS):
            functional.cross_entropy(self(vectors), members).backward()
            optimizer.step()
            self.zero_grad()


class InspectNetwork(nn.Module):
    """The topic classifier: an encoder (a transformer or static embeddings) with a classification head."""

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
        """Give rare topics more weight in the multi-label loss.

        `shares[t]` is the fraction of documents that are labelled with topic t. That topic's positive
        examples get the weight sqrt((1 - shares[t]) / shares[t]).
        """
        shares = shares.clamp(0.01, 0.99)
        self.positive_weights = ((1 - shares) / shares).sqrt()

    def collate(self, blocks: Sequence[Mapping[str, Any]]) -> dict[str, Tensor]:
        """Pad blocks (windows of a document's tokens) into a batch of tensors.

        The tensor under the key "pieces" holds each candidate phrase's (start, end) token positions, padded
        with (0, 0).
        """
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
        """Predict topics from each block (a window of tokens), and from each candidate phrase in it.

        Returns three tensors: the blocks' mean token vectors, the blocks' topic probabilities, and the
        phrases' topic probabilities.

        The classifier's input depends on its head. Let h_CLS be the [CLS] vector, and h_i the pooled vector
        of phrase i.

        - The INSPECT paper's head gets h_CLS for the block, and ReLU(h_i) - ReLU(h_CLS) for the phrase.
        - `CentroidHead` gets the mean token vector for the block, and h_i for the phrase.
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
        """Run the topic classifier on windows of tokens (blocks), in batches.

        Return a tuple for each block: (mean token vector, the block's topic probabilities, each candidate
        phrase's topic probabilities).
        """

        def run(indices: list[int]) -> Iterator[tuple[np.ndarray, ...]]:
            batch, device = self.collate([blocks[index] for index in indices]), self.encoder.device
            batch = {name: tensor.to(device) for name, tensor in batch.items()}
            # Only the encoder runs in half precision. The classification head needs float32, because a
            # phrase's score is a small difference between two probabilities.
            with half_precision(device):
                states = self.states(batch)
            return zip(*(output.cpu().numpy() for output in self.outputs(batch, states)), strict=True)

        return in_batches(self, [len(block["ids"]) for block in blocks], run)

    def _losses(self, probabilities: Tensor, topics: Tensor) -> Tensor:
        """Return the cross-entropy of each row of `probabilities` against the true `topics`.

        If a document may have several topics, it is the mean of the topics' binary cross-entropies.
        """
        probabilities = probabilities.clamp(1e-7, 1 - 1e-7)
        if self.architecture.multi_label:
            present = self.positive_weights * topics * probabilities.log()
            return -(present + (1 - topics) * (1 - probabilities).log()).mean(-1)
        return -(topics * probabilities.log()).sum(-1)

    def forward(self, batch: Mapping[str, Tensor]) -> Tensor:
        """Return the batch's mean topic classification loss.

        Topics are predicted twice for each block (a window of tokens). One prediction comes from the whole
        block, and its loss has the weight 1 - alpha. The other is the mean of the predictions from the
        block's candidate phrases, and its loss has the weight alpha.
        """
        _, block_probabilities, phrase_probabilities = self.outputs(batch, self.states(batch))
        is_candidate = batch["pieces"][..., 1] > 0
        # If a block has no candidate phrase, all the weight goes to the loss of the whole block's prediction.
        alpha = self.architecture.alpha * is_candidate.any(1)
        block_loss, phrase_loss = (
            self._losses(probabilities, batch["topics"])
            for probabilities in (block_probabilities, masked_mean(phrase_probabilities, is_candidate))
        )
        return ((1 - alpha) * block_loss + alpha * phrase_loss).mean()
