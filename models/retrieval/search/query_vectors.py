"""Query vectors, sparse and dense. They score passages, and explain where a passage's score came from."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from silversmith.models.retrieval.encoders.vectors import Vector
from silversmith.models.retrieval.index.embeddings import Embeddings
from silversmith.models.retrieval.index.postings import Postings

PassageVectors = Postings | Embeddings | None
# A search score broken down into two dicts of partial scores. The first is by query word, and the second by
# keyphrase from the model's vocabulary.
Contributions = tuple[dict[str, float], dict[str, float]]


@dataclass(frozen=True)
class SparseQuery:
    """A query's sparse vector, with each dimension's name.

    `tokens` is the number of dimensions that stand for tokens. The later ones stand for keyphrases.
    """

    vector: Vector
    names: Sequence[str]
    tokens: int

    def weighted(self, beta: float) -> Vector:
        """Return the query's vector, with its keyphrase dimensions multiplied by `beta`."""
        weights = np.where(self.vector.dimensions < self.tokens, 1, np.float32(beta)) * self.vector.weights
        return Vector(self.vector.dimensions[weights > 0], weights[weights > 0].astype(np.float32))

    def scores(self, stored: PassageVectors, passages: int, beta: float) -> np.ndarray:
        """Return the query's dot product with each passage vector in `stored`.

        `passages` is the number of passages. `beta` multiplies the query's keyphrase dimensions.
        """
        assert isinstance(stored, Postings)
        stored.add(scores := np.zeros(passages, np.float32), *self.weighted(beta))
        return scores

    def contributions(self, stored: PassageVectors, passage: int, beta: float) -> Contributions:
        """Return how much each query token and each query keyphrase contributes to one passage's score."""
        assert isinstance(stored, Postings)
        words, concepts = dict[str, float](), dict[str, float]()
        for dimension, weight in zip(*(array.tolist() for array in self.weighted(beta)), strict=True):
            kind = words if dimension < self.tokens else concepts
            kind[self.names[dimension]] = weight * stored.weight(dimension, passage)
        return words, concepts


@dataclass(frozen=True)
class DenseQuery:
    """A search query, as encoded by a dense retrieval model.

    `embedding` is the query's own vector. `concepts` maps related keyphrases to weighted vectors, which are
    added to `embedding` as query expansion. `words` has each word's static embedding, which is used only to
    explain a score.
    """

    embedding: np.ndarray
    words: dict[str, np.ndarray]
    concepts: dict[str, np.ndarray]

    def weighted(self, beta: float) -> np.ndarray:
        """Return the expanded query: its embedding plus `beta` times its related keyphrases' vectors."""
        return self.embedding + np.float32(beta) * sum(self.concepts.values())

    def scores(self, stored: PassageVectors, passages: int, beta: float) -> np.ndarray:
        """Return the query's dot product with each passage vector in `stored`. Negative scores become 0."""
        assert isinstance(stored, Embeddings)
        return stored.products(self.weighted(beta)).clip(min=0)

    def contributions(self, stored: PassageVectors, passage: int, beta: float) -> Contributions:
        """Break one passage's score down by query word, and by each keyphrase that expanded the query.

        Let p be the passage's vector. A keyphrase contributes beta * max(keyphrase · p, 0). The query's own
        score, embedding · p, is shared among its words in proportion to max(word · p, 0). If that is 0 for
        every word, they get equal shares.
        """
        assert isinstance(stored, Embeddings)
        vector = stored.rows(passage)
        words = {word: max(float(row @ vector[: len(row)]), 1e-9) for word, row in self.words.items()}
        scale = max(float(self.embedding @ vector), 1e-9) / sum(words.values())
        concepts = {name: beta * max(float(row @ vector), 0) for name, row in self.concepts.items()}
        return {word: scale * share for word, share in words.items()}, concepts


QueryVector = SparseQuery | DenseQuery
