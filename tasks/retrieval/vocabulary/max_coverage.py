"""Greedy maximum coverage: choose the k phrases that together occur in the most documents.

Phrase p occurs in `documents[starts[p]:starts[p + 1]]`, and the documents are numbered from 0 to `total` - 1.
"""

import heapq

import numpy as np
from numba import njit


@njit(cache=True)
def greedy_max_coverage(starts: np.ndarray, documents: np.ndarray, total: int, count: int) -> np.ndarray:
    """Pick `count` phrases greedily, each time taking the one that covers the most documents not yet covered.

    Ties go to the earlier phrase. When no phrase covers a new document, all documents are marked as uncovered
    and the picking continues. This is the lazy greedy algorithm: between such resets a phrase's gain can only
    fall, so it is recounted only when the phrase reaches the top of the heap.
    """
    phrases = len(starts) - 1
    picks, taken = np.empty(min(count, phrases), np.int64), np.zeros(phrases, np.bool_)
    done = 0
    while done < len(picks):
        covered, round_start = np.zeros(total, np.bool_), done
        heap = [
            (np.int64(starts[phrase] - starts[phrase + 1]), phrase)
            for phrase in range(phrases)
            if not taken[phrase]
        ]
        heapq.heapify(heap)
        while heap and done < len(picks):
            negated_gain, phrase = heapq.heappop(heap)
            postings, gain = documents[starts[phrase] : starts[phrase + 1]], 0
            for document in postings:
                gain += not covered[document]
            if gain == -negated_gain and (gain or done == round_start):
                covered[postings] = taken[phrase] = True
                picks[done] = phrase
                done += 1
            elif gain:
                heapq.heappush(heap, (np.int64(-gain), phrase))
    return picks


def coverage(starts: np.ndarray, documents: np.ndarray, total: int, picks: np.ndarray) -> np.ndarray:
    """Return, for each k, the number of documents that contain any of the first k phrases in `picks`.

    Phrase p occurs in `documents[starts[p]:starts[p + 1]]`, and `total` is the number of documents.
    """
    covered, gains = np.zeros(total, bool), np.zeros(len(picks), np.int64)
    for at, phrase in enumerate(picks):
        postings = documents[starts[phrase] : starts[phrase + 1]]
        gains[at] = len(postings) - covered[postings].sum()
        covered[postings] = True
    return gains.cumsum()
