"""The statistics of an audit's flags."""

import numpy as np
import pytest
from scipy.stats import entropy

from silversmith.tasks.treebank.evaluate.statistics import divergence


def test_divergence_is_taken_where_the_second_is_not_zero_and_is_never_negative():
    first, second = np.array([0.1, 0.3, 0.0]), np.array([0.2, 0.1, 0.2])
    assert divergence(first, second) == pytest.approx(entropy(first, second))
    assert divergence(second, first) == pytest.approx(entropy([0.2, 0.1], [0.1, 0.3]))
    assert divergence(np.ones(3), np.array([1.0, 1.0, 0.0])) == 0
