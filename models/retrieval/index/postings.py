"""An inverted index as three arrays on disk, and exact top-k over it."""

from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Any, ClassVar

import numpy as np

_ARRAYS = ("starts", "documents", "weights")


def mapped(file: Path) -> np.ndarray:
    return np.asarray(np.load(file, mmap_mode="r"))


def best(scores: np.ndarray, count: int) -> np.ndarray:
    """The places of the highest positive scores, best first. Of equals, the earlier wins."""
    floor = np.partition(scores, -count)[-count] if count < len(scores) else 0
    found = np.flatnonzero(scores >= floor if floor > 0 else scores > 0)
    return found[np.argsort(-scores[found], kind="stable")[:count]]


@dataclass(frozen=True)
class Postings:
    """Term t is in `documents[starts[t]:starts[t + 1]]`, in order, with those `weights`.

    A query is its `terms`, each with a factor. With BM25's `norms`, the weights are counts, which saturate.
    """

    starts: np.ndarray
    documents: np.ndarray
    weights: np.ndarray

    # Loading the compiled loops takes about as long as NumPy takes over this many postings.
    left_to_numpy: ClassVar[int] = 50_000_000

    @classmethod
    def open(cls, folder: Path, name: str) -> "Postings":
        return cls(*(mapped(folder / f"{name}-{array}.npy") for array in _ARRAYS))

    @classmethod
    def of(cls, matrix: Any) -> "Postings":
        """From a SciPy matrix with a row for each document."""
        columns = matrix.tocsc()
        return cls(columns.indptr.astype(np.int64), columns.indices.astype(np.uint32), columns.data)

    def save(self, folder: Path, name: str) -> None:
        for array in _ARRAYS:
            np.save(folder / f"{name}-{array}.npy", getattr(self, array))

    def sizes(self, terms: np.ndarray) -> np.ndarray:
        return self.starts[terms + 1] - self.starts[terms]

    def holders(self, term: int) -> np.ndarray:
        return self.documents[self.starts[term] : self.starts[term + 1]]

    def weight(self, term: int, document: int) -> float:
        holders = self.holders(term)
        at = holders.searchsorted(np.uint32(document))
        return float(self.weights[self.starts[term] + at]) if document in holders[at : at + 1] else 0.0

    def kernels_for(self, terms: np.ndarray) -> ModuleType | None:
        """The compiled loops, once this process has searched enough to repay them. Results are the same."""
        if Postings.left_to_numpy > 0:
            Postings.left_to_numpy -= int(self.sizes(terms).sum())
            return None
        from silversmith.models.retrieval.index import kernels

        return kernels

    def add(
        self, scores: np.ndarray, terms: np.ndarray, factors: np.ndarray, norms: np.ndarray | None = None
    ) -> None:
        """Add the query's score to each document's."""
        if kernels := self.kernels_for(terms):
            kernels.add(self.starts, self.documents, self.weights, terms, factors, norms, scores)
            return
        for start, end, factor in zip(self.starts[terms], self.starts[terms + 1], factors, strict=True):
            holders, weights = self.documents[start:end], self.weights[start:end]
            scores[holders] += (
                factor * weights if norms is None else factor * weights / (weights + norms[holders])
            )
