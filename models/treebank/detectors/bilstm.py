"""The neural network: a BiLSTM over frozen encoder states, with a biaffine parser or a tagger on top."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from silversmith.models.nn.batching import by_width

_WIDTH, _HIDDEN, _PAIR, _DROPOUT = 256, 160, 128, 0.25
_MAX_DISTANCE = 20
_BATCH_WORDS, _LEARNING_RATE, _WEIGHT_DECAY = 400, 3e-3, 0.05
_GCE_Q = 0.3
_INFERENCE_BATCH_WORDS = 4000
_IGNORED = -100


@dataclass(frozen=True)
class Dimensions:
    """The sizes that define a BiLSTM parser or tagger.

    `states` is the width of the encoder's word vectors, `codes` the number of hash buckets for features, and
    `labels` the number of classes. If `parses` is true, the network predicts heads as well as labels.
    """

    states: int
    codes: int
    labels: int
    parses: bool


@dataclass(frozen=True)
class EncodedSentences:
    """The BiLSTM's inputs and targets, as arrays with a row for each word.

    Attributes:
        starts: The row offset of each sentence's first word.
        states: The word's vector from the pretrained encoder.
        codes: The word's hashed features.
        links: The id of the word's head (in parsing) or predicate (for semantic roles), and otherwise 0.
        labels: The word's class index, or -1 if the label is unknown.
    """

    starts: np.ndarray
    states: np.ndarray
    codes: np.ndarray
    links: np.ndarray
    labels: np.ndarray

    @property
    def lengths(self) -> np.ndarray:
        return np.diff(self.starts, append=len(self.links))

    def rows(self, sentences: np.ndarray) -> np.ndarray:
        """Return a (sentences, words) matrix of indices into this object's arrays, padded with -1.

        `sentences` has the numbers of the sentences in the batch.
        """
        lengths = self.lengths[sentences, None]
        steps = np.arange(lengths.max())
        return np.where(steps < lengths, self.starts[sentences, None] + steps, -1)

    def tensors(self, rows: np.ndarray, device: torch.device) -> list[Tensor]:
        """Return the five arguments of `BiLSTM.forward` for a batch of sentences.

        `rows` is a matrix of the words' indices in this object's arrays, with each sentence padded with -1.
        """
        labels = np.where((rows < 0) | (self.labels[rows] < 0), _IGNORED, self.labels[rows])
        arrays = (self.states[rows], self.codes[rows], self.links[rows], labels, rows >= 0)
        return [torch.from_numpy(array).to(device) for array in arrays]

    def by_length(self) -> Iterator[np.ndarray]:
        """Yield inference batches in which all sentences have the same length.

        Such batches need no padding, so a sentence's prediction does not depend on the rest of its batch.
        """
        return (
            self.rows(np.array(batch)) for batch in by_width(self.lengths.tolist(), _INFERENCE_BATCH_WORDS)
        )


def _variational_dropout(values: Tensor, is_training: bool) -> Tensor:
    """Apply dropout with one mask for all the words of a sentence.

    Drawing a mask for each word would take much of the training time on a CPU.
    """
    if not is_training:
        return values
    return values * functional.dropout(values.new_ones(len(values), 1, values.shape[2]), _DROPOUT)


def _layer(inputs: int, outputs: int) -> nn.Module:
    return nn.Sequential(nn.Linear(inputs, outputs), nn.LeakyReLU(0.1))


class BiLSTM(nn.Module):
    """A network that predicts each word's label and, when it is used as a parser, each word's head.

    A dependency label is predicted given the word's head, and a semantic role given the predicate. Renaming
    an attribute would break saved models, because their weights are stored under the attributes' names.
    """

    centre: Tensor
    scale: Tensor

    def __init__(self, dimensions: Dimensions) -> None:
        super().__init__()
        self.dimensions = dimensions
        self.register_buffer("centre", torch.zeros(dimensions.states))
        self.register_buffer("scale", torch.ones(dimensions.states))
        self.narrow = nn.Linear(dimensions.states, _WIDTH)
        self.categories = nn.EmbeddingBag(dimensions.codes, _WIDTH, mode="sum")
        nn.init.zeros_(self.categories.weight)
        self.lstm = nn.LSTM(_WIDTH, _HIDDEN, batch_first=True, bidirectional=True)
        self.root = nn.Parameter(torch.zeros(1, 1, 2 * _HIDDEN))
        self.as_word, self.as_link = _layer(2 * _HIDDEN, _PAIR), _layer(2 * _HIDDEN, _PAIR)
        self.classify = nn.Linear(3 * _PAIR, dimensions.labels)
        if dimensions.parses:
            self.as_dependent, self.as_head = _layer(2 * _HIDDEN, _PAIR), _layer(2 * _HIDDEN, _PAIR)
            self.biaffine = nn.Linear(_PAIR, _PAIR)
            self.distances = nn.Linear(_PAIR, 2 * _MAX_DISTANCE + 1)
            nn.init.zeros_(self.biaffine.weight)

    def encode(self, states: Tensor, codes: Tensor, mask: Tensor) -> Tensor:
        """Return the BiLSTM's output for each word, preceded by a learned vector for the root."""
        words = self.narrow(_variational_dropout((states.float() - self.centre) / self.scale, self.training))
        categories = self.categories(codes.flatten(0, 1)).view_as(words)
        if self.training:
            categories = categories * (torch.rand_like(words[..., :1]) > _DROPOUT)
        hidden, _ = self.lstm(_variational_dropout(words + categories, self.training) * mask[..., None])
        return _variational_dropout(
            torch.cat([self.root.expand(len(hidden), 1, -1), hidden], 1), self.training
        )

    def label_logits(self, hidden: Tensor, links: Tensor) -> Tensor:
        """Return each word's label logits, from its own BiLSTM vector and that of its head or predicate.

        `links` has the id of that head or predicate for each word.
        """
        words = self.as_word(hidden[:, 1:])
        linked = self.as_link(hidden).take_along_dim(links[..., None], 1)
        return self.classify(torch.cat([words, linked, words * linked], -1))

    def head_logits(self, hidden: Tensor, mask: Tensor) -> Tensor:
        """Return a logit for each (word, possible head) pair in a sentence, including the root as a head.

        The logit is a biaffine score of the two BiLSTM vectors, plus a learned term for their distance.
        """
        dependents, ids = (
            self.as_dependent(hidden[:, 1:]),
            torch.arange(hidden.shape[1], device=hidden.device),
        )
        logits = self.biaffine(dependents) @ self.as_head(hidden).mT
        offsets = ids - ids[1:, None]
        buckets = (offsets * (ids > 0)).clamp(-_MAX_DISTANCE, _MAX_DISTANCE) + _MAX_DISTANCE
        logits = logits + self.distances(dependents).take_along_dim(buckets[None], 2)
        possible = functional.pad(mask, (1, 0), value=True)[:, None] & (offsets != 0)
        return logits.masked_fill(~possible, -1e4)

    def forward(self, states: Tensor, codes: Tensor, links: Tensor, labels: Tensor, mask: Tensor) -> Tensor:
        """Return each word's cross-entropy loss for its label, plus the loss for its head when parsing."""
        hidden, links = self.encode(states, codes, mask), links * mask
        losses = functional.cross_entropy(
            self.label_logits(hidden, links)[mask], labels[mask], reduction="none"
        )
        if not self.dimensions.parses:
            return losses
        return losses + functional.cross_entropy(
            self.head_logits(hidden, mask)[mask], links[mask], reduction="none"
        )


def _batches(lengths: np.ndarray, rng: np.random.Generator) -> list[np.ndarray]:
    """Return one epoch's shuffled batches of sentence numbers, grouping sentences of similar length."""
    order = np.argsort(lengths + rng.random(len(lengths)))
    batches = np.split(order, np.flatnonzero(np.diff(lengths[order].cumsum() // _BATCH_WORDS)) + 1)
    return [batches[at] for at in rng.permutation(len(batches))]


def _generalised_cross_entropy(losses: Tensor, progress: float) -> Tensor:
    """Convert the losses -log p to (1 - p^q) / q, so that wrongly annotated words affect training less.

    p is the probability of the annotation. q starts near 0, where the loss is plain cross-entropy, because an
    untrained network finds every annotation unlikely. It reaches `_GCE_Q` after a third of the training.
    """
    q = _GCE_Q * min(3 * progress, 1) + 1e-3
    return -torch.expm1(-q * losses) / q


def fit_network(
    data: EncodedSentences,
    dimensions: Dimensions,
    epochs: int,
    seed: int,
    device: torch.device,
    progress: Callable[[float], None],
) -> BiLSTM:
    """Train one BiLSTM with AdamW and a linearly falling learning rate.

    `progress` is called from time to time with the fraction of the training that is done.
    """
    torch.manual_seed(seed)
    network, rng = BiLSTM(dimensions), np.random.default_rng(seed)
    sample = torch.from_numpy(data.states[:: 1 + len(data.states) // 20_000]).float()
    network.centre, network.scale = sample.mean(0), sample.std(0, correction=0) + 1e-3
    network.to(device).train()
    batches = [batch for _ in range(epochs) for batch in _batches(data.lengths, rng)]
    optimizer = torch.optim.AdamW(
        network.parameters(), _LEARNING_RATE, (0.9, 0.95), weight_decay=_WEIGHT_DECAY, fused=True
    )
    schedule = torch.optim.lr_scheduler.LinearLR(optimizer, 1, 0, len(batches))
    for done, sentences in enumerate(batches):
        losses = network(*data.tensors(data.rows(sentences), device))
        (_generalised_cross_entropy(losses, done / len(batches)).sum() / _BATCH_WORDS).backward()
        optimizer.step()
        optimizer.zero_grad()
        schedule.step()
        if not done % 50:
            progress(done / len(batches))
    return network.eval()
