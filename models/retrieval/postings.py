"""An inverted index as three arrays on disk, and exact top-k over it."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numba import njit
from numpy.lib.format import open_memmap
from scipy.sparse import csr_array

_ARRAYS = ("starts", "documents", "weights")
_BLOCK = 64


@njit(cache=True, nogil=True)
def _accumulate(
    starts: np.ndarray,
    documents: np.ndarray,
    weights: np.ndarray,
    terms: np.ndarray,
    asked: np.ndarray,
    total: int,
) -> np.ndarray:
    scores = np.zeros(total, np.float32)
    for at in range(len(terms)):
        span, factor = slice(starts[terms[at]], starts[terms[at] + 1]), asked[at]
        holders, held = documents[span], weights[span]
        for posting in range(len(holders)):
            scores[holders[posting]] += factor * held[posting]
    return scores


@njit(cache=True, nogil=True)
def best(scores: np.ndarray, count: int) -> np.ndarray:
    """The documents with the highest positive scores, best first. Of equals, the earlier wins."""
    # Positive floats are ordered as their bits are, and a maximum of integers is vectorised.
    bits, peaks = scores.view(np.int32), np.zeros(-(-len(scores) // _BLOCK), np.int32)
    for block in range(len(peaks)):
        part, peak = bits[block * _BLOCK : (block + 1) * _BLOCK], np.int32(0)
        for at in range(len(part)):
            peak = max(peak, part[at])
        peaks[block] = peak
    # That many blocks have a score of `floor` or more, so no lower one can be among the best.
    floor = max(np.partition(peaks, len(peaks) - count)[len(peaks) - count], 1) if count < len(peaks) else 1
    blocks = np.flatnonzero(peaks >= floor)
    found, size = np.empty(len(blocks) * _BLOCK, np.int64), 0
    for at in range(len(blocks)):
        start = int(blocks[at]) * _BLOCK
        for document in range(start, min(start + _BLOCK, len(bits))):
            if bits[document] >= floor:
                found[size] = document
                size += 1
    return found[np.argsort(-scores[found[:size]], kind="mergesort")[:count]]


@dataclass(frozen=True)
class Postings:
    """Term t is in `documents[starts[t]:starts[t + 1]]`, in order, with those `weights`."""

    starts: np.ndarray
    documents: np.ndarray
    weights: np.ndarray

    @classmethod
    def open(cls, folder: Path, name: str) -> "Postings":
        return cls(*(np.asarray(np.load(folder / f"{name}-{array}.npy", mmap_mode="r")) for array in _ARRAYS))

    def scores(self, terms: np.ndarray, asked: np.ndarray, total: int) -> np.ndarray:
        return _accumulate(self.starts, self.documents, self.weights, terms, asked, total)

    def weight(self, term: int, document: int) -> float:
        start, end = self.starts[term : term + 2]
        at = start + np.searchsorted(self.documents[start:end], np.uint32(document))
        return float(self.weights[at]) if at < end and self.documents[at] == document else 0.0


def write_postings(folder: Path, name: str, terms: int, batches: Callable[[], Iterable[csr_array]]) -> None:
    """Invert batches of documents' rows. It reads them twice, and holds one at a time."""
    counts = sum(
        (np.bincount(batch.indices, minlength=terms) for batch in batches()), np.zeros(terms, np.int64)
    )
    np.save(folder / f"{name}-starts.npy", starts := np.append(0, counts.cumsum()))
    documents, weights = (
        open_memmap(folder / f"{name}-{array}.npy", "w+", kind, (int(starts[-1]),))
        for array, kind in (("documents", np.uint32), ("weights", np.float32))
    )
    ends, first = starts[:-1].copy(), 0
    for batch in batches():
        columns = batch.tocsc()
        sizes = np.diff(columns.indptr)
        places = np.repeat(ends - columns.indptr[:-1], sizes) + np.arange(columns.nnz)
        documents[places], weights[places] = columns.indices + first, columns.data
        ends += sizes
        first += batch.shape[0]
    documents.flush()
    weights.flush()
