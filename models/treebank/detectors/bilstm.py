"""The second opinion: a small BiLSTM over an encoder's states, with a biaffine parser or a tagger on top."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from silversmith.models.nn.batching import by_width

_WIDTH, _HIDDEN, _PAIR, _DROPOUT = 256, 160, 128, 0.25
_FARTHEST = 20
_BATCH_WORDS, _RATE, _DECAY = 400, 3e-3, 0.05
_FORGIVENESS = 0.3
_READ_WORDS = 4000
_IGNORED = -100


@dataclass(frozen=True)
class Dimensions:
    """Of the encoder's states, and the numbers of category codes and of labels."""

    states: int
    codes: int
    labels: int
    parses: bool


@dataclass(frozen=True)
class Annotation:
    """A row for each word. A `link` is the id of the word's head or predicate, or 0. A label may be -1."""

    starts: np.ndarray
    states: np.ndarray
    codes: np.ndarray
    links: np.ndarray
    labels: np.ndarray

    @property
    def lengths(self) -> np.ndarray:
        return np.diff(self.starts, append=len(self.links))

    def rows(self, sentences: np.ndarray) -> np.ndarray:
        """A line of rows for each sentence, filled up with -1."""
        lengths = self.lengths[sentences, None]
        steps = np.arange(lengths.max())
        return np.where(steps < lengths, self.starts[sentences, None] + steps, -1)

    def tensors(self, rows: np.ndarray, device: torch.device) -> list[Tensor]:
        labels = np.where((rows < 0) | (self.labels[rows] < 0), _IGNORED, self.labels[rows])
        arrays = (self.states[rows], self.codes[rows], self.links[rows], labels, rows >= 0)
        return [torch.from_numpy(array).to(device) for array in arrays]

    def by_length(self) -> Iterator[np.ndarray]:
        """The rows of sentences of one length. With no padding, no sentence depends on another."""
        return (self.rows(np.array(some)) for some in by_width(self.lengths.tolist(), _READ_WORDS))


def _dropped(values: Tensor, is_training: bool) -> Tensor:
    """One mask for a whole sentence, since drawing random numbers is much of a CPU's time here."""
    if not is_training:
        return values
    return values * functional.dropout(values.new_ones(len(values), 1, values.shape[2]), _DROPOUT)


def _layer(inputs: int, outputs: int) -> nn.Module:
    return nn.Sequential(nn.Linear(inputs, outputs), nn.LeakyReLU(0.1))


class SentenceNetwork(nn.Module):
    """It labels each word given its link. One that `parses` also chooses the links."""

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
            self.distances = nn.Linear(_PAIR, 2 * _FARTHEST + 1)
            nn.init.zeros_(self.biaffine.weight)

    def read(self, states: Tensor, codes: Tensor, real: Tensor) -> Tensor:
        """A vector for the root, and then one for each word."""
        words = self.narrow(_dropped((states.float() - self.centre) / self.scale, self.training))
        categories = self.categories(codes.flatten(0, 1)).view_as(words)
        if self.training:
            categories = categories * (torch.rand_like(words[..., :1]) > _DROPOUT)
        read, _ = self.lstm(_dropped(words + categories, self.training) * real[..., None])
        return _dropped(torch.cat([self.root.expand(len(read), 1, -1), read], 1), self.training)

    def label_logits(self, read: Tensor, links: Tensor) -> Tensor:
        words = self.as_word(read[:, 1:])
        linked = self.as_link(read).take_along_dim(links[..., None], 1)
        return self.classify(torch.cat([words, linked, words * linked], -1))

    def head_logits(self, read: Tensor, real: Tensor) -> Tensor:
        """For each word, those of the root and of every word."""
        dependents, ids = self.as_dependent(read[:, 1:]), torch.arange(read.shape[1], device=read.device)
        logits = self.biaffine(dependents) @ self.as_head(read).mT
        offsets = ids - ids[1:, None]
        buckets = (offsets * (ids > 0)).clamp(-_FARTHEST, _FARTHEST) + _FARTHEST
        logits = logits + self.distances(dependents).take_along_dim(buckets[None], 2)
        possible = functional.pad(real, (1, 0), value=True)[:, None] & (offsets != 0)
        return logits.masked_fill(~possible, -1e4)

    def forward(self, states: Tensor, codes: Tensor, links: Tensor, labels: Tensor, real: Tensor) -> Tensor:
        """Each word's loss."""
        read, links = self.read(states, codes, real), links * real
        losses = functional.cross_entropy(
            self.label_logits(read, links)[real], labels[real], reduction="none"
        )
        if not self.dimensions.parses:
            return losses
        return losses + functional.cross_entropy(
            self.head_logits(read, real)[real], links[real], reduction="none"
        )


def _batches(lengths: np.ndarray, rng: np.random.Generator) -> list[np.ndarray]:
    """An epoch's sentences, in batches of like length."""
    order = np.argsort(lengths + rng.random(len(lengths)))
    batches = np.split(order, np.flatnonzero(np.diff(lengths[order].cumsum() // _BATCH_WORDS)) + 1)
    return [batches[at] for at in rng.permutation(len(batches))]


def _forgiving(losses: Tensor, progress: float) -> Tensor:
    """Generalised cross-entropy, (1 - p^q) / q, so that the errors that are sought teach little.

    q starts near 0, where it is plain cross-entropy, because an untrained network finds everything unlikely.
    """
    q = _FORGIVENESS * min(3 * progress, 1) + 1e-3
    return -torch.expm1(-q * losses) / q


def fit_network(
    annotation: Annotation,
    dimensions: Dimensions,
    epochs: int,
    seed: int,
    device: torch.device,
    progress: Callable[[float], None],
) -> SentenceNetwork:
    torch.manual_seed(seed)
    network, rng = SentenceNetwork(dimensions), np.random.default_rng(seed)
    sample = torch.from_numpy(annotation.states[:: 1 + len(annotation.states) // 20_000]).float()
    network.centre, network.scale = sample.mean(0), sample.std(0, correction=0) + 1e-3
    network.to(device).train()
    batches = [batch for _ in range(epochs) for batch in _batches(annotation.lengths, rng)]
    optimizer = torch.optim.AdamW(network.parameters(), _RATE, (0.9, 0.95), weight_decay=_DECAY, fused=True)
    schedule = torch.optim.lr_scheduler.LinearLR(optimizer, 1, 0, len(batches))
    for done, sentences in enumerate(batches):
        losses = network(*annotation.tensors(annotation.rows(sentences), device))
        (_forgiving(losses, done / len(batches)).sum() / _BATCH_WORDS).backward()
        optimizer.step()
        optimizer.zero_grad()
        schedule.step()
        if not done % 50:
            progress(done / len(batches))
    return network.eval()
