"""The first opinion on a word's label: one hidden layer over the sum of its clues. It needs no download."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from silversmith.models.nn.threads import on_free_cores

BUCKETS = 2**17

_WIDTH, _BATCH, _RATE, _DROPOUT = 48, 256, 0.06, 0.25
_EPOCHS, _FEWEST_STEPS = 5, 600


class ClueTagger(nn.Module):
    def __init__(self, labels: int) -> None:
        super().__init__()
        self.clues = nn.EmbeddingBag(BUCKETS, _WIDTH, mode="sum", sparse=True)
        self.classify = nn.Linear(_WIDTH, labels)
        # A clue that training never met then says nothing.
        nn.init.zeros_(self.clues.weight)

    def forward(self, clues: Tensor) -> Tensor:
        kept = functional.dropout(torch.ones(clues.shape), _DROPOUT, self.training)
        return self.classify(functional.gelu(self.clues(clues, per_sample_weights=kept)))

    @torch.no_grad()
    @on_free_cores()
    def chances(self, clues: np.ndarray) -> np.ndarray:
        return self(torch.from_numpy(clues)).softmax(-1).numpy()


def fit_tagger(clues: np.ndarray, labels: np.ndarray, classes: int, seed: int) -> ClueTagger:
    torch.manual_seed(seed)
    tagger, inputs, targets = ClueTagger(classes), torch.from_numpy(clues), torch.from_numpy(labels)
    optimizer = torch.optim.Adagrad(tagger.parameters(), _RATE, initial_accumulator_value=0.1)
    with torch.sparse.check_sparse_tensor_invariants(False):
        for _ in range(max(_EPOCHS, _FEWEST_STEPS * _BATCH // max(len(labels), _BATCH))):
            for rows in torch.randperm(len(labels)).split(_BATCH):
                functional.cross_entropy(tagger(inputs[rows]), targets[rows], reduction="sum").backward()
                optimizer.step()
                optimizer.zero_grad()
    return tagger.eval()
