"""Greedy maximum coverage, on arrays. Phrase p is in the documents `documents[starts[p]:starts[p + 1]]`."""

import heapq

import numpy as np
from numba import njit


@njit(cache=True)
def greedy(starts: np.ndarray, documents: np.ndarray, total: int, count: int) -> np.ndarray:
    """At each step, the phrase in most uncovered documents, and of equals the first.

    Once no phrase adds a document, a new round starts with none covered. A gain can only fall within
    a round, so a phrase is counted again only when its old gain comes to the top of the heap.
    """
    phrases = len(starts) - 1
    picks, taken = np.empty(min(count, phrases), np.int64), np.zeros(phrases, np.bool_)
    done = 0
    while done < len(picks):
        covered, before = np.zeros(total, np.bool_), done
        heap = [(np.int64(starts[p] - starts[p + 1]), p) for p in range(phrases) if not taken[p]]
        heapq.heapify(heap)
        while heap and done < len(picks):
            claimed, phrase = heapq.heappop(heap)
            own, gain = documents[starts[phrase] : starts[phrase + 1]], 0
            for document in own:
                gain += not covered[document]
            if gain == -claimed and (gain or done == before):
                covered[own] = taken[phrase] = True
                picks[done] = phrase
                done += 1
            elif gain:
                heapq.heappush(heap, (np.int64(-gain), phrase))
    return picks


def coverage(starts: np.ndarray, documents: np.ndarray, total: int, picks: np.ndarray) -> np.ndarray:
    """How many documents have any of the first 1, 2, 3 … picks."""
    covered, gains = np.zeros(total, bool), np.zeros(len(picks), np.int64)
    for at, phrase in enumerate(picks):
        own = documents[starts[phrase] : starts[phrase + 1]]
        gains[at] = len(own) - covered[own].sum()
        covered[own] = True
    return gains.cumsum()
