"""An inverted index, stored as three NumPy arrays on disk. Also has a helper that picks the top k scores."""

from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Any, ClassVar

import numpy as np

_ARRAYS = ("starts", "documents", "weights")


def memory_mapped(file: Path) -> np.ndarray:
    """Memory-map a .npy file, read-only."""
    return np.asarray(np.load(file, mmap_mode="r"))


def top_k_indices(scores: np.ndarray, top_k: int) -> np.ndarray:
    """Return the indices of the `top_k` highest positive scores, best first. Ties go to the lower index."""
    threshold = np.partition(scores, -top_k)[-top_k] if top_k < len(scores) else 0
    found = np.flatnonzero(scores >= threshold if threshold > 0 else scores > 0)
    return found[np.argsort(-scores[found], kind="stable")[:top_k]]


@dataclass(frozen=True)
class Postings:
    """An inverted index in compressed sparse column form.

    The documents with term t are `documents[starts[t]:starts[t + 1]]`, in ascending order. The same slice of
    `weights` has the term's weight in each of those documents, which for BM25 is the term's count.
    """

    starts: np.ndarray
    documents: np.ndarray
    weights: np.ndarray

    # The Numba kernels are faster than NumPy, but slow to load. A process therefore uses NumPy until it has
    # scored this many postings, which takes about as long as loading the kernels.
    numpy_budget: ClassVar[int] = 50_000_000

    @classmethod
    def open(cls, folder: Path, name: str) -> "Postings":
        return cls(*(memory_mapped(folder / f"{name}-{array}.npy") for array in _ARRAYS))

    @classmethod
    def of(cls, matrix: Any) -> "Postings":
        """Invert a SciPy sparse matrix that has a row for each document and a column for each term."""
        columns = matrix.tocsc()
        return cls(columns.indptr.astype(np.int64), columns.indices.astype(np.uint32), columns.data)

    def save(self, folder: Path, name: str) -> None:
        for array in _ARRAYS:
            np.save(folder / f"{name}-{array}.npy", getattr(self, array))

    def sizes(self, terms: np.ndarray) -> np.ndarray:
        """Count the postings of each term."""
        return self.starts[terms + 1] - self.starts[terms]

    def documents_with(self, term: int) -> np.ndarray:
        return self.documents[self.starts[term] : self.starts[term + 1]]

    def weight(self, term: int, document: int) -> float:
        """Return a term's weight in one document, or 0 if the document lacks the term."""
        documents = self.documents_with(term)
        position = documents.searchsorted(np.uint32(document))
        is_present = document in documents[position : position + 1]
        return float(self.weights[self.starts[term] + position]) if is_present else 0.0

    def kernels_for(self, terms: np.ndarray) -> ModuleType | None:
        """Return the module of Numba functions for scoring these terms, or None if NumPy should be used.

        Both give the same scores. Numba is faster but slow to load, so a process starts with NumPy. Each call
        subtracts the terms' postings from `numpy_budget`, and Numba takes over when that budget is spent.
        """
        if Postings.numpy_budget > 0:
            Postings.numpy_budget -= int(self.sizes(terms).sum())
            return None
        from silversmith.models.retrieval.index import kernels

        return kernels

    def add(
        self, scores: np.ndarray, terms: np.ndarray, factors: np.ndarray, norms: np.ndarray | None = None
    ) -> None:
        """Score the documents for a query, and add the results to `scores`, which has an item per document.

        `terms` are the query's term ids, and `factors` are the query's term weights. Each posting (document,
        weight) adds `factor * weight` to that document's score. With BM25's length normalisations (`norms`),
        a posting adds `factor * weight / (weight + norm)` instead.
        """
        if kernels := self.kernels_for(terms):
            kernels.add(self.starts, self.documents, self.weights, terms, factors, norms, scores)
            return
        for start, end, factor in zip(self.starts[terms], self.starts[terms + 1], factors, strict=True):
            documents, weights = self.documents[start:end], self.weights[start:end]
            scores[documents] += (
                factor * weights if norms is None else factor * weights / (weights + norms[documents])
            )
