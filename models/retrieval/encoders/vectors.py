"""Sparse and dense vectors as an index stores them, and how their scores are weighed."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

METHODS = ("bm25", "casper", "casper++")


@dataclass(frozen=True)
class Scoring:
    """CASPER's score is the tokens' plus `beta` times the concepts'. CASPER++ adds BM25's.

    If `fusion` is normalised, each is first divided by its best for the query, and CASPER's share is `mix`.
    A keyphrase that is its text's strongest concept gains `concept_gain` of the best score by tokens.
    """

    beta: float
    fusion: str
    mix: float
    concept_gain: float = 0.0

    def factors(self, by_words: np.ndarray, by_model: np.ndarray) -> tuple[float, float]:
        """What one query's scores by BM25 and by CASPER are multiplied by, before they are added."""
        if self.fusion != "normalised":
            return 1.0, 1.0
        best_by_words, best_by_model = (float(one.max(initial=0) or 1) for one in (by_words, by_model))
        return (1 - self.mix) / best_by_words, self.mix / best_by_model


class Vector(NamedTuple):
    """A sparse one: the active dimensions, in order. The tokens' come before the concepts'."""

    dimensions: np.ndarray
    weights: np.ndarray

    @classmethod
    def unpacked(cls, packed: bytes) -> "Vector":
        half = len(packed) // 2
        return cls(np.frombuffer(packed[:half], "<i4"), np.frombuffer(packed[half:], "<f4"))

    def packed(self) -> bytes:
        return np.asarray(self.dimensions, "<i4").tobytes() + np.asarray(self.weights, "<f4").tobytes()


def stacked(vectors: Sequence[Vector], width: int) -> Any:
    """As the rows of a SciPy matrix."""
    from scipy.sparse import csr_array  # A search does not need it.

    dimensions, weights = zip(*vectors, strict=True)
    starts = np.cumsum([0, *map(len, dimensions)])
    return csr_array((np.concatenate(weights), np.concatenate(dimensions), starts), (len(vectors), width))


def within_share(weights: np.ndarray, share: float) -> np.ndarray:
    """Which are the largest weights, until they make up this share of the total."""
    kept, order = np.ones(len(weights), bool), np.argsort(-weights, kind="stable")
    if share < 1:
        largest = weights[order].astype(float)
        kept[order] = largest.cumsum() - largest < share * largest.sum()
    return kept


def pruned(vector: Vector, share: float, tokens: int) -> Vector:
    """The tokens and the concepts are pruned apart."""
    if share >= 1:
        return vector
    parts = np.split(vector.weights, [np.searchsorted(vector.dimensions, tokens)])
    kept = np.concatenate([within_share(part, share) for part in parts])
    return Vector(vector.dimensions[kept], vector.weights[kept])


def largest_first(weights: dict[str, float]) -> dict[str, float]:
    """Those that are positive."""
    return {name: weight for name, weight in sorted(weights.items(), key=lambda item: -item[1]) if weight > 0}
