"""A query's sparse or dense vector, which scores passages and breaks a score down by word and concept."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from silversmith.models.retrieval.encoders.vectors import Vector
from silversmith.models.retrieval.index.embeddings import Embeddings
from silversmith.models.retrieval.index.postings import Postings

PassageVectors = Postings | Embeddings | None
# A search score broken down into two dicts: {word: its part of the score} and {concept: its part}.
Contributions = tuple[dict[str, float], dict[str, float]]


@dataclass(frozen=True)
class SparseQuery:
    """A query's sparse vector, with each dimension's name.

    The first `tokens` dimensions are tokens, and the rest are concepts.
    """

    vector: Vector
    names: Sequence[str]
    tokens: int

    def weighted(self, beta: float) -> Vector:
        """Return the query's vector with the concepts' weights multiplied by `beta`."""
        weights = np.where(self.vector.dimensions < self.tokens, 1, np.float32(beta)) * self.vector.weights
        return Vector(self.vector.dimensions[weights > 0], weights[weights > 0].astype(np.float32))

    def scores(self, stored: PassageVectors, passages: int, beta: float) -> np.ndarray:
        """Return the query's dot product with each of a segment's passages."""
        assert isinstance(stored, Postings)
        stored.add(scores := np.zeros(passages, np.float32), *self.weighted(beta))
        return scores

    def contributions(self, stored: PassageVectors, passage: int, beta: float) -> Contributions:
        """Return what each of the query's tokens, and each of its concepts, adds to one passage's score."""
        assert isinstance(stored, Postings)
        words, concepts = dict[str, float](), dict[str, float]()
        for dimension, weight in zip(*(array.tolist() for array in self.weighted(beta)), strict=True):
            kind = words if dimension < self.tokens else concepts
            kind[self.names[dimension]] = weight * stored.weight(dimension, passage)
        return words, concepts


@dataclass(frozen=True)
class DenseQuery:
    """A query as a dense model encodes it.

    `embedding` is the query's own vector. `concepts` has the weighted vectors of related concepts, which are
    added to it for scoring. `words` has each word's static embedding, and only serves to explain a score.
    """

    embedding: np.ndarray
    words: dict[str, np.ndarray]
    concepts: dict[str, np.ndarray]

    def weighted(self, beta: float) -> np.ndarray:
        """Return the query's embedding plus `beta` times the sum of its concepts' vectors."""
        return self.embedding + np.float32(beta) * sum(self.concepts.values())

    def scores(self, stored: PassageVectors, passages: int, beta: float) -> np.ndarray:
        """Return the query's dot product with each of a segment's passages, or 0 where that is negative."""
        assert isinstance(stored, Embeddings)
        return stored.products(self.weighted(beta)).clip(min=0)

    def contributions(self, stored: PassageVectors, passage: int, beta: float) -> Contributions:
        """Return what each of the query's words, and each of its concepts, adds to one passage's score.

        With p as the passage's vector, a concept contributes beta * max(concept · p, 0). The words divide
        embedding · p among them in proportion to max(word · p, 0), or equally if that is 0 for all of them.
        """
        assert isinstance(stored, Embeddings)
        vector = stored.rows(passage)
        words = {word: max(float(row @ vector[: len(row)]), 1e-9) for word, row in self.words.items()}
        scale = max(float(self.embedding @ vector), 1e-9) / sum(words.values())
        concepts = {name: beta * max(float(row @ vector), 0) for name, row in self.concepts.items()}
        return {word: scale * share for word, share in words.items()}, concepts


QueryVector = SparseQuery | DenseQuery
