"""Choosing the citations' weights from held-out sentences."""

import numpy as np

from silversmith.models.retrieval.index.citations import CitationWeights
from silversmith.tasks.retrieval.citations.weights import HeldOutQueries, best_weights


def queries_of(*kinds):
    """A kind is (count, the answer's score, its gain, a rival's gain, is unseen). The rival scores 0.8."""
    rows = [kind[1:] for kind in kinds for _ in range(kind[0])]
    scores = np.zeros((len(rows), 10, 4), np.float32)
    scores[:, 0, 0], scores[:, 0, 2], scores[:, 1, 2], is_unseen = np.array(rows).T
    scores[:, 1, 0] = 0.8
    return HeldOutQueries(
        scores, np.tile(np.arange(10) == 0, (len(rows), 1)), np.ones(len(rows), int), is_unseen > 0
    )


def test_citations_count_only_as_far_as_uncited_papers_keep_their_ranks():
    # The first kind needs a weight above 0.27, the second above 0.7, and the third one below 0.45.
    cited = (50, 0.53, 1, 0, False), (500, 0.1, 1, 0, False)
    start = CitationWeights(0, 0.5, 0.1)
    assert best_weights(queries_of(*cited, (50, 1, 0, 0.2 / 0.45, True)), start, [0]).words == 0.3
    assert best_weights(queries_of(*cited, (50, 1, 0, 0, True)), start, [0]).words == 0.8


def test_misleading_citations_get_no_weight():
    weights = best_weights(
        queries_of((50, 0.81, 0, 1, False), (50, 1, 0, 0, True)), CitationWeights(0, 1, 1), [0]
    )
    assert (weights.words, weights.meaning, weights.queries) == (0, 0, 100)
