"""An encoded query. It scores a segment's passages, and says which words and concepts made a score."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from silversmith.models.retrieval.encoders.vectors import Vector
from silversmith.models.retrieval.index.embeddings import Embeddings
from silversmith.models.retrieval.index.postings import Postings

Stored = Postings | Embeddings | None
# The part of a score that each word made, and the part that each concept did.
Parts = tuple[dict[str, float], dict[str, float]]


@dataclass(frozen=True)
class SparseProbe:
    """`names` has each dimension's name, and the first are `tokens`."""

    vector: Vector
    names: Sequence[str]
    tokens: int

    def weighted(self, beta: float) -> Vector:
        weights = np.where(self.vector.dimensions < self.tokens, 1, np.float32(beta)) * self.vector.weights
        return Vector(self.vector.dimensions[weights > 0], weights[weights > 0].astype(np.float32))

    def scores(self, stored: Stored, passages: int, beta: float) -> np.ndarray:
        assert isinstance(stored, Postings)
        stored.add(scores := np.zeros(passages, np.float32), *self.weighted(beta))
        return scores

    def shares(self, stored: Stored, passage: int, beta: float) -> Parts:
        assert isinstance(stored, Postings)
        parts: Parts = {}, {}
        for dimension, weight in zip(*(array.tolist() for array in self.weighted(beta)), strict=True):
            parts[dimension >= self.tokens][self.names[dimension]] = weight * stored.weight(
                dimension, passage
            )
        return parts


@dataclass(frozen=True)
class DenseProbe:
    """The query's `own` vector, its words' rows of the table, and its weighted concepts' vectors."""

    own: np.ndarray
    words: dict[str, np.ndarray]
    concepts: dict[str, np.ndarray]

    def weighted(self, beta: float) -> np.ndarray:
        return self.own + np.float32(beta) * sum(self.concepts.values())

    def scores(self, stored: Stored, passages: int, beta: float) -> np.ndarray:
        assert isinstance(stored, Embeddings)
        return stored.products(self.weighted(beta)).clip(min=0)

    def shares(self, stored: Stored, passage: int, beta: float) -> Parts:
        """The words share the query's own score as their rows agree with the passage, or else equally."""
        assert isinstance(stored, Embeddings)
        vector = stored.rows(passage)
        agreement = {word: max(float(row @ vector[: len(row)]), 1e-9) for word, row in self.words.items()}
        each = max(float(self.own @ vector), 1e-9) / sum(agreement.values())
        concepts = {name: beta * max(float(one @ vector), 0) for name, one in self.concepts.items()}
        return {word: each * share for word, share in agreement.items()}, concepts


Probe = SparseProbe | DenseProbe
