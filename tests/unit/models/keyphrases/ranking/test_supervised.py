"""The span classifier of --labelled."""

import numpy as np

from silversmith.models.keyphrases.ranking.supervised import (
    SpanInputs,
    best_disjoint_runs,
    fit_span_classifier,
)


def test_the_classifier_learns_from_columns_and_from_vectors():
    rng = np.random.default_rng(0)
    runs = SpanInputs(
        rng.normal(50, 9, (600, 3)).astype("float32"), rng.normal(size=(600, 5, 4)).astype("float16")
    )
    gold = np.stack([runs.columns[:, 1] > 50, runs.vectors[:, 3, 0] > 0], axis=1).astype("float32")
    probabilities = fit_span_classifier([runs], [gold], seed=0).probabilities(runs)
    assert ((probabilities > 0.5) == gold).mean(0).min() > 0.9
    assert np.array_equal(probabilities, fit_span_classifier([runs], [gold], seed=0).probabilities(runs))


def test_the_likeliest_runs_do_not_overlap_and_a_longer_one_wins_a_tie():
    assert best_disjoint_runs([(0, 1), (0, 3), (2, 4), (3, 4)], np.array([0.8, 0.8, 0.5, 0.1])) == [1, 3]
