"""Sparse vectors (`Vector`), and the settings for combining a model's score with BM25's (`Scoring`)."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np


@dataclass(frozen=True)
class Scoring:
    """The settings that combine a search's three scores: from tokens, from concepts and from BM25.

    A concept is a keyphrase in the model's vocabulary.

    Attributes:
        beta: The weight of the concepts: the model's score is token score + beta * concept score.
        fusion: `sum` adds BM25's score to the model's score, as CASPER++ does in the paper. `normalised`
            first divides both by their best value for the query.
        mix: The model's share of a normalised fusion. BM25 has the share 1 - mix.
        concept_gain: Used only in keyphrase extraction, where a phrase gets a bonus for being a concept. The
            largest bonus is this value times the best score that any phrase gets from its tokens.
    """

    beta: float
    fusion: str
    mix: float
    concept_gain: float = 0.0

    def factors(self, by_words: np.ndarray, by_model: np.ndarray) -> tuple[float, float]:
        """Return the coefficients (a, b) of the hybrid score a * BM25 + b * model, for one query.

        `by_words` has the documents' BM25 scores, and `by_model` has their model scores. If `fusion` is
        "normalised", a = (1 - mix) / max(by_words) and b = mix / max(by_model). Otherwise both are 1.
        """
        if self.fusion != "normalised":
            return 1.0, 1.0
        best_by_words, best_by_model = (float(scores.max(initial=0) or 1) for scores in (by_words, by_model))
        return (1 - self.mix) / best_by_words, self.mix / best_by_model


class Vector(NamedTuple):
    """A sparse vector: its non-zero dimensions in ascending order, and their weights.

    The lower dimensions stand for tokens, and the higher ones for the model's keyphrases.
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

    The argument `tokens` is the number of token dimensions, and the rest stand for keyphrases. The two groups
    are pruned separately. `share` is called alpha in the CASPER paper.
    """
    if share >= 1:
        return vector
    parts = np.split(vector.weights, [np.searchsorted(vector.dimensions, tokens)])
    kept = np.concatenate([largest_weights_mask(part, share) for part in parts])
    return Vector(vector.dimensions[kept], vector.weights[kept])


def largest_first(weights: dict[str, float]) -> dict[str, float]:
    """Return the entries with a positive weight, sorted from the largest weight to the smallest."""
    return {name: weight for name, weight in sorted(weights.items(), key=lambda item: -item[1]) if weight > 0}
