"""BM25 as Lucene has it, and its exact top k without every exact score."""

from functools import cached_property

import numpy as np

from silversmith.models.retrieval.index.postings import Postings, best

K1, B = 1.5, 0.75
# A term is common if more than this share of the documents have it.
_COMMON = 1 / 24
_RARE, _UNWRITTEN = -1, -2


def idf(frequencies: np.ndarray, documents: int) -> np.ndarray:
    return np.log1p((documents - frequencies + 0.5) / (frequencies + 0.5))


def norms(lengths: np.ndarray, usual_length: float) -> np.ndarray:
    """For each document, the count at which a term has half of its full weight."""
    return (K1 * (1 - B + B * lengths / usual_length)).astype(np.float32)


class Pruner:
    """Narrows a segment to the documents that can be a query's best.

    Most of a query's postings are its common terms'. Such a term gets a row with a byte for each document,
    which is far quicker to add. A row takes memory only from its first use.
    """

    def __init__(self, postings: Postings, norms: np.ndarray) -> None:
        self.postings, self.norms = postings, norms

    @cached_property
    def _common(self) -> np.ndarray:
        return np.flatnonzero(np.diff(self.postings.starts) > _COMMON * len(self.norms))

    @cached_property
    def _impacts(self) -> np.ndarray:
        return np.zeros((len(self._common), len(self.norms)), np.uint8)

    @cached_property
    def _rows(self) -> np.ndarray:
        """Each term's row."""
        rows = np.full(len(self.postings.starts), _RARE, np.int32)
        rows[self._common] = _UNWRITTEN
        return rows

    def contenders(
        self, scores: np.ndarray, terms: np.ndarray, factors: np.ndarray, count: int
    ) -> np.ndarray:
        """For terms that come rarest first. Only the contenders' scores are sure to be added in full."""
        postings, norms = self.postings, self.norms
        if not (kernels := postings.kernels_for(terms)):
            postings.add(scores, terms, factors, norms)
            return np.sort(best(scores, count))
        for term in terms[self._rows[terms] == _UNWRITTEN].tolist():
            row, span = self._common.searchsorted(term), slice(*postings.starts[term : term + 2])
            kernels.write_impacts(postings.documents[span], postings.weights[span], norms, self._impacts[row])
            self._rows[term] = row
        arrays = (postings.starts, postings.documents, postings.weights)
        return kernels.contenders(
            *arrays, terms, factors, norms, self._impacts, self._rows[terms], scores, count
        )
