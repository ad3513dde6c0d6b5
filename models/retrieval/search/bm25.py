"""Lucene's BM25, and a pruner that finds the exact top k without scoring every document in full.

score(document) = sum over the query's terms of idf * count / (count + norm), where `count` is the term's
frequency in the document, and `norm` grows with the document's length.
"""

from functools import cached_property

import numpy as np

from silversmith.models.retrieval.index.postings import Postings, top_k_indices

K1, B = 1.5, 0.75
# A term that occurs in more than this fraction of the documents counts as common. `Pruner` precomputes such a
# term's score in every document.
_COMMON_SHARE = 1 / 24
# `Pruner` precomputes a row of BM25 scores for each common term. These values replace the row number of a
# term that has no row: `_RARE` if the term is not common, and `_UNWRITTEN` if no query has used it yet.
_RARE, _UNWRITTEN = -1, -2


def idf(frequencies: np.ndarray, documents: int) -> np.ndarray:
    """Return each term's inverse document frequency.

    `frequencies` has the number of documents that contain each term, and `documents` is the total number.
    """
    return np.log1p((documents - frequencies + 0.5) / (frequencies + 0.5))


def norms(lengths: np.ndarray, mean_length: float, k1: float = K1, b: float = B) -> np.ndarray:
    """Return BM25's length normalisation for each document: k1 * (1 - b + b * length / mean length)."""
    return (k1 * (1 - b + b * lengths / mean_length)).astype(np.float32)


class Pruner:
    """Speeds up BM25 by narrowing an index segment down to the documents that may be in a query's top k.

    Most of BM25's time goes into the long postings lists of common terms. For each such term, this class
    keeps a dense row of "impacts": count / (count + length norm) for every document, rounded to one byte.
    Summing these rows is far quicker than walking the postings, and gives estimates that rule out most
    documents. A row is computed, and takes memory, only once a query uses its term.
    """

    def __init__(self, postings: Postings, norms: np.ndarray) -> None:
        self.postings, self.norms = postings, norms

    @cached_property
    def _common_terms(self) -> np.ndarray:
        return np.flatnonzero(np.diff(self.postings.starts) > _COMMON_SHARE * len(self.norms))

    @cached_property
    def _impacts(self) -> np.ndarray:
        return np.zeros((len(self._common_terms), len(self.norms)), np.uint8)

    @cached_property
    def _rows(self) -> np.ndarray:
        """For each term id, the row of the matrix `_impacts` that holds the term's precomputed BM25 scores.

        The value is `_RARE` for a term that is too rare to get a row, and `_UNWRITTEN` for a row that has not
        been computed yet.
        """
        rows = np.full(len(self.postings.starts), _RARE, np.int32)
        rows[self._common_terms] = _UNWRITTEN
        return rows

    def candidates(
        self, scores: np.ndarray, terms: np.ndarray, factors: np.ndarray, top_k: int
    ) -> np.ndarray:
        """Return the documents that can be in the top k, and add their exact BM25 scores to `scores`.

        The `terms` must be sorted rarest first. The other documents' scores may be left incomplete.
        """
        postings, norms = self.postings, self.norms
        if not (kernels := postings.kernels_for(terms)):
            postings.add(scores, terms, factors, norms)
            return np.sort(top_k_indices(scores, top_k))
        for term in terms[self._rows[terms] == _UNWRITTEN].tolist():
            row, span = self._common_terms.searchsorted(term), slice(*postings.starts[term : term + 2])
            kernels.write_impacts(postings.documents[span], postings.weights[span], norms, self._impacts[row])
            self._rows[term] = row
        arrays = (postings.starts, postings.documents, postings.weights)
        return kernels.candidates(
            *arrays, terms, factors, norms, self._impacts, self._rows[terms], scores, top_k
        )
