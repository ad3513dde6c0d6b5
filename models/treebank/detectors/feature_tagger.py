"""A small tagger: a network with one hidden layer over hashed word features. It needs no pretrained model."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from silversmith.models.nn.threads import on_free_cores

BUCKETS = 2**17

_WIDTH, _BATCH, _LEARNING_RATE, _DROPOUT = 48, 256, 0.06, 0.25
_EPOCHS, _MIN_STEPS = 5, 600


class FeatureTagger(nn.Module):
    """Sums the embeddings of a word's hashed features, and classifies the sum."""

    def __init__(self, labels: int) -> None:
        super().__init__()
        # One embedding for each hashed feature. Saved weights use the name `clues`, so it must not change.
        self.clues = nn.EmbeddingBag(BUCKETS, _WIDTH, mode="sum", sparse=True)
        self.classify = nn.Linear(_WIDTH, labels)
        # With zero initialisation, features that training never saw contribute nothing.
        nn.init.zeros_(self.clues.weight)

    def forward(self, features: Tensor) -> Tensor:
        kept = functional.dropout(torch.ones(features.shape), _DROPOUT, self.training)
        return self.classify(functional.gelu(self.clues(features, per_sample_weights=kept)))

    @torch.no_grad()
    @on_free_cores()
    def probabilities(self, features: np.ndarray) -> np.ndarray:
        """Return each word's distribution over labels, given a row of hashed feature ids for each word."""
        return self(torch.from_numpy(features)).softmax(-1).numpy()


def fit_tagger(features: np.ndarray, labels: np.ndarray, classes: int, seed: int) -> FeatureTagger:
    """Train a tagger with Adagrad. A small corpus gets more epochs, to reach about `_MIN_STEPS` steps."""
    torch.manual_seed(seed)
    tagger, inputs, targets = FeatureTagger(classes), torch.from_numpy(features), torch.from_numpy(labels)
    optimizer = torch.optim.Adagrad(tagger.parameters(), _LEARNING_RATE, initial_accumulator_value=0.1)
    with torch.sparse.check_sparse_tensor_invariants(False):
        for _ in range(max(_EPOCHS, _MIN_STEPS * _BATCH // max(len(labels), _BATCH))):
            for rows in torch.randperm(len(labels)).split(_BATCH):
                functional.cross_entropy(tagger(inputs[rows]), targets[rows], reduction="sum").backward()
                optimizer.step()
                optimizer.zero_grad()
    return tagger.eval()
