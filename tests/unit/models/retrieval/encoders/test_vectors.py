"""The pruning of sparse vectors."""

import numpy as np

from silversmith.models.retrieval.encoders.vectors import Vector, pruned


def test_pruning_keeps_the_largest_weights_up_to_a_share():
    vector = Vector(np.array([0, 1, 2, 8, 9]), np.array([1, 6, 3, 0.1, 0.3]))
    assert [pruned(vector, share, 5).dimensions.tolist() for share in (0.5, 0.8, 1)] == [
        [1, 9],
        [1, 2, 8, 9],
        [0, 1, 2, 8, 9],
    ]
