"""A small network that learns from gold phrases which runs of words a person would mark."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from silversmith.models.keyphrases.candidates.terms import apart
from silversmith.models.keyphrases.candidates.words import Run
from silversmith.models.nn.threads import on_free_cores

_VECTORS, _NARROWED, _HIDDEN = 5, 32, 128
_EPOCHS, _FEWEST_STEPS, _BATCH, _RATE, _DECAY = 6, 300, 256, 3e-3, 0.3
# A long run covers more gold words than a short one that is as likely to be exact.
_LENGTH_POWER = 0.25


@dataclass(frozen=True)
class Runs:
    """A row for each run. `vectors` are those of the run, its last and first word, and its two neighbours."""

    columns: np.ndarray
    vectors: np.ndarray


class Marker(nn.Module):
    """Gives two logits: that the run is exactly a gold phrase, and that its words lie in one."""

    centre: Tensor
    scale: Tensor

    def __init__(self, columns: int, size: int) -> None:
        super().__init__()
        self.register_buffer("centre", torch.zeros(columns))
        self.register_buffer("scale", torch.ones(columns))
        self.narrow = nn.Sequential(nn.Linear(size, _NARROWED), nn.Flatten(), nn.Dropout(0.5))
        width = columns + _VECTORS * _NARROWED
        self.layers = nn.Sequential(
            nn.Linear(width, _HIDDEN), nn.ReLU(), nn.Dropout(0.2), nn.Linear(_HIDDEN, 2)
        )

    def forward(self, columns: Tensor, vectors: Tensor) -> Tensor:
        return self.layers(torch.cat([(columns - self.centre) / self.scale, self.narrow(vectors.float())], 1))

    @torch.no_grad()
    @on_free_cores()
    def chances(self, runs: Runs) -> np.ndarray:
        return self(torch.from_numpy(runs.columns), torch.from_numpy(runs.vectors)).sigmoid().numpy()


def likeliest(runs: Sequence[Run], exact: np.ndarray) -> list[int]:
    """The numbers of the best runs that do not overlap."""
    worth = exact * np.array([end - start for start, end in runs]) ** _LENGTH_POWER
    numbers = {runs[number]: number for number in np.argsort(-worth, kind="stable").tolist()}
    return [numbers[run] for run in apart(numbers)]


def fit_marker(documents: Sequence[Runs], gold: Sequence[np.ndarray], seed: int) -> Marker:
    """`gold` has the two targets of each run."""
    columns = torch.from_numpy(np.concatenate([one.columns for one in documents]))
    vectors = torch.from_numpy(np.concatenate([one.vectors for one in documents]))
    targets = torch.from_numpy(np.concatenate(gold))
    torch.manual_seed(seed)
    marker = Marker(columns.shape[1], vectors.shape[2])
    marker.centre, marker.scale = columns.mean(0), columns.std(0, correction=0).clamp(min=0.05)
    an_epoch = -(-len(targets) // _BATCH)
    epochs = max(_EPOCHS, -(-_FEWEST_STEPS // an_epoch))
    optimizer = torch.optim.AdamW(marker.parameters(), _RATE, weight_decay=_DECAY)
    schedule = torch.optim.lr_scheduler.LinearLR(optimizer, 1, 0, epochs * an_epoch)
    for _ in range(epochs):
        for rows in torch.randperm(len(targets)).split(_BATCH):
            logits = marker(columns[rows], vectors[rows])
            functional.binary_cross_entropy_with_logits(logits, targets[rows]).backward()
            optimizer.step()
            optimizer.zero_grad()
            schedule.step()
    return marker.eval()
