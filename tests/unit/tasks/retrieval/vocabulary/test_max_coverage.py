"""Greedy maximum coverage, against a naive implementation."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from silversmith.tasks.retrieval.vocabulary.max_coverage import greedy_max_coverage


@given(st.lists(st.sets(st.integers(0, 11), min_size=1), min_size=1, max_size=14), st.integers(1, 16))
def test_the_greedy_picks_what_a_naive_one_does(sets, count):
    picks, covered = [], set()
    while len(picks) < min(count, len(sets)):
        gain, place = max(
            (len(postings - covered), -at) for at, postings in enumerate(sets) if at not in picks
        )
        picks += [-place] * bool(gain)
        covered = covered | sets[-place] if gain else set()
    documents = np.array([document for postings in sets for document in postings], np.int32)
    assert greedy_max_coverage(np.cumsum([0, *map(len, sets)]), documents, 12, count).tolist() == picks
