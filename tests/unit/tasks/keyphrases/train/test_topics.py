"""The topic models."""

import numpy as np
from corextopic.corextopic import Corex
from scipy.sparse import csr_matrix

from silversmith.tasks.keyphrases.train.topics import fit_corex


def test_our_labelling_is_corexs_and_leaves_numpys_generator_alone():
    rng = np.random.default_rng(0)
    words = csr_matrix(
        (np.repeat(rng.random((80, 3)) < 0.4, 5, axis=1) ^ (rng.random((80, 15)) < 0.1)).astype(int)
    )
    np.random.seed(5)
    weights, bias = fit_corex(words, 3, 1)
    assert np.random.random() == np.random.RandomState(5).random()
    with np.errstate():
        assert np.array_equal(words @ weights + bias > 0, Corex(3, seed=1).fit(words).labels)
