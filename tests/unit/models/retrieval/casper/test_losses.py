"""CASPER's ranking loss."""

import pytest
import torch

from silversmith.models.retrieval.casper.losses import LossWeights, ranking_loss


def test_the_concept_loss_ignores_hard_negatives_and_flops_ramps_up():
    torch.manual_seed(0)
    queries, positives, negatives = torch.rand(3, 4, 6)

    def loss(negatives, *weights, progress=0.0):
        return ranking_loss(queries, positives, negatives, 3, LossWeights(*weights), progress).item()

    assert loss(negatives, 0, 1, 0, 0) == loss(negatives * 9, 0, 1, 0, 0)
    assert loss(negatives, 1, 0, 0, 0) < loss(negatives * 9, 1, 0, 0, 0)
    flops = queries.mean(0).square().sum().item()
    assert [loss(negatives, 0, 0, 1, 0, progress=at) for at in (0.0, 1 / 6, 0.5)] == pytest.approx(
        [0, flops / 4, flops]
    )
