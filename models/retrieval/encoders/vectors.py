"""Sparse vectors as an index stores and prunes them, and the weights that combine a search's scores."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np


@dataclass(frozen=True)
class Scoring:
    """The weights with which a model's scores are combined.

    Attributes:
        beta: The weight of the concepts: the model's score is token score + beta * concept score.
        fusion: `sum` adds BM25's score to the model's score, as CASPER++ does in the paper. `normalised`
            first divides both by their best value for the query.
        mix: The model's share of a normalised fusion. BM25 has the share 1 - mix.
        concept_gain: In keyphrase extraction, the size of the bonus for a phrase that is also a concept. The
            text's strongest concept gains this value times the highest token score of any of its phrases.
    """

    beta: float
    fusion: str
    mix: float
    concept_gain: float = 0.0

    def factors(self, by_words: np.ndarray, by_model: np.ndarray) -> tuple[float, float]:
        """Return (a, b) for the hybrid score a * BM25 + b * model, given both kinds of scores for one query.

        Both are 1 for a plain sum. With `normalised` fusion they are 1 - mix and mix, each divided by the top
        score of its kind.
        """
        if self.fusion != "normalised":
            return 1.0, 1.0
        best_by_words, best_by_model = (float(scores.max(initial=0) or 1) for scores in (by_words, by_model))
        return (1 - self.mix) / best_by_words, self.mix / best_by_model


class Vector(NamedTuple):
    """A sparse vector: its non-zero dimensions in rising order, and their weights.

    The dimensions of tokens come before the dimensions of concepts.
    """

    dimensions: np.ndarray
    weights: np.ndarray

    @classmethod
    def unpacked(cls, packed: bytes) -> "Vector":
        """Deserialise a vector from the bytes that `Vector.packed()` returned."""
        half = len(packed) // 2
        return cls(np.frombuffer(packed[:half], "<i4"), np.frombuffer(packed[half:], "<f4"))

    def packed(self) -> bytes:
        """Return the vector as bytes: the int32 dimensions, and then the float32 weights."""
        return np.asarray(self.dimensions, "<i4").tobytes() + np.asarray(self.weights, "<f4").tobytes()


def as_csr_matrix(vectors: Sequence[Vector], width: int) -> Any:
    """Stack sparse vectors as the rows of a SciPy CSR matrix with `width` columns."""
    from scipy.sparse import csr_array  # SciPy is slow to import, and a search does not need it.

    dimensions, weights = zip(*vectors, strict=True)
    starts = np.cumsum([0, *map(len, dimensions)])
    return csr_array((np.concatenate(weights), np.concatenate(dimensions), starts), (len(vectors), width))


def largest_weights_mask(weights: np.ndarray, share: float) -> np.ndarray:
    """Return a mask that keeps the largest weights, until they add up to the fraction `share` of the total.

    For the weights [5, 3, 2] and a share of 0.7, it keeps 5 and 3.
    """
    kept, order = np.ones(len(weights), bool), np.argsort(-weights, kind="stable")
    if share < 1:
        largest = weights[order].astype(float)
        kept[order] = largest.cumsum() - largest < share * largest.sum()
    return kept


def pruned(vector: Vector, share: float, tokens: int) -> Vector:
    """Make a vector sparser, keeping its largest weights until they make up the fraction `share` of the sum.

    `share` is alpha in the CASPER paper. The token dimensions (those below `tokens`) and the concept
    dimensions are pruned separately.
    """
    if share >= 1:
        return vector
    parts = np.split(vector.weights, [np.searchsorted(vector.dimensions, tokens)])
    kept = np.concatenate([largest_weights_mask(part, share) for part in parts])
    return Vector(vector.dimensions[kept], vector.weights[kept])


def largest_first(weights: dict[str, float]) -> dict[str, float]:
    """Return the entries with a positive weight, sorted from the largest weight to the smallest."""
    return {name: weight for name, weight in sorted(weights.items(), key=lambda item: -item[1]) if weight > 0}
