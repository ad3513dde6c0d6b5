"""The supervised ranker: a small network that learns from gold keyphrases which spans of a text to pick."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from silversmith.models.keyphrases.candidates.terms import without_overlaps
from silversmith.models.keyphrases.candidates.words import Run
from silversmith.models.nn.threads import on_free_cores

_VECTORS, _PROJECTED_SIZE, _HIDDEN_SIZE = 5, 32, 128
_EPOCHS, _MIN_STEPS, _BATCH_SIZE, _LEARNING_RATE, _WEIGHT_DECAY = 6, 300, 256, 3e-3, 0.3
# When candidate phrases overlap, the one with the highest probability * words ** `_LENGTH_POWER` is kept.
# This slightly favours a longer candidate, which covers more words of a gold keyphrase.
_LENGTH_POWER = 0.25


@dataclass(frozen=True)
class SpanInputs:
    """The supervised keyphrase classifier's inputs, with one row for each candidate phrase.

    `columns` holds the scalar features. `vectors` holds five static embeddings, for the whole phrase, its
    last word, its first word, the preceding word and the following word.
    """

    columns: np.ndarray
    vectors: np.ndarray


class SpanClassifier(nn.Module):
    """A multilayer perceptron that gives each candidate phrase two logits.

    The first is for being exactly a gold keyphrase. The second is for a partial match: its target is the
    share of the candidate's words that lie inside a gold keyphrase.
    """

    centre: Tensor
    scale: Tensor

    def __init__(self, columns: int, size: int) -> None:
        super().__init__()
        self.register_buffer("centre", torch.zeros(columns))
        self.register_buffer("scale", torch.ones(columns))
        self.narrow = nn.Sequential(nn.Linear(size, _PROJECTED_SIZE), nn.Flatten(), nn.Dropout(0.5))
        width = columns + _VECTORS * _PROJECTED_SIZE
        self.layers = nn.Sequential(
            nn.Linear(width, _HIDDEN_SIZE), nn.ReLU(), nn.Dropout(0.2), nn.Linear(_HIDDEN_SIZE, 2)
        )

    def forward(self, columns: Tensor, vectors: Tensor) -> Tensor:
        return self.layers(torch.cat([(columns - self.centre) / self.scale, self.narrow(vectors.float())], 1))

    @torch.no_grad()
    @on_free_cores()
    def probabilities(self, inputs: SpanInputs) -> np.ndarray:
        """Return each candidate phrase's probabilities of matching a gold keyphrase exactly, and partly."""
        return self(torch.from_numpy(inputs.columns), torch.from_numpy(inputs.vectors)).sigmoid().numpy()


def best_disjoint_runs(runs: Sequence[Run], exact: np.ndarray) -> list[int]:
    """Greedily choose the best candidate phrases that do not overlap, and return their indices in text order.

    `runs` has each candidate's range of word indices. `exact` has each candidate's probability of matching a
    gold keyphrase exactly.
    """
    scores = exact * np.array([end - start for start, end in runs]) ** _LENGTH_POWER
    index_of = {runs[index]: index for index in np.argsort(-scores, kind="stable").tolist()}
    return [index_of[run] for run in without_overlaps(index_of)]


def fit_span_classifier(
    documents: Sequence[SpanInputs], gold: Sequence[np.ndarray], seed: int
) -> SpanClassifier:
    """Train the classifier that recognises gold keyphrases among the candidate phrases.

    `gold` has an array for each document, with two targets for each candidate: whether it is a gold
    keyphrase, and the share of its words that lie inside one.
    """
    columns = torch.from_numpy(np.concatenate([document.columns for document in documents]))
    vectors = torch.from_numpy(np.concatenate([document.vectors for document in documents]))
    targets = torch.from_numpy(np.concatenate(gold))
    torch.manual_seed(seed)
    classifier = SpanClassifier(columns.shape[1], vectors.shape[2])
    classifier.centre, classifier.scale = columns.mean(0), columns.std(0, correction=0).clamp(min=0.05)
    steps_per_epoch = math.ceil(len(targets) / _BATCH_SIZE)
    epochs = max(_EPOCHS, math.ceil(_MIN_STEPS / steps_per_epoch))
    optimizer = torch.optim.AdamW(classifier.parameters(), _LEARNING_RATE, weight_decay=_WEIGHT_DECAY)
    schedule = torch.optim.lr_scheduler.LinearLR(optimizer, 1, 0, epochs * steps_per_epoch)
    for _ in range(epochs):
        for rows in torch.randperm(len(targets)).split(_BATCH_SIZE):
            logits = classifier(columns[rows], vectors[rows])
            functional.binary_cross_entropy_with_logits(logits, targets[rows]).backward()
            optimizer.step()
            optimizer.zero_grad()
            schedule.step()
    return classifier.eval()
