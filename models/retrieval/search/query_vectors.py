"""Query vectors, sparse and dense. They score passages, and explain where a passage's score came from."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from silversmith.models.retrieval.encoders.vectors import Vector
from silversmith.models.retrieval.index.embeddings import Embeddings
from silversmith.models.retrieval.index.postings import Postings

PassageVectors = Postings | Embeddings | None
# A search score broken down into two dicts of partial scores. The first is by query word, and the second by
# keyphrase from the model's vocabulary.
Contributions = tuple[dict[str, float], dict[str, float]]
# The name of the part of a score that belongs to no single word.
BY_MEANING = "(by meaning)"
_ROUNDING = 1e-5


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

    def finds(self, concept: str, stored: PassageVectors, passages: slice) -> bool:
        """Return whether the model finds in some passages a concept that contributes to their score.

        That is always so, since a concept contributes only if the passage has a weight for it.
        """
        return True


@dataclass(frozen=True)
class DenseQuery:
    """A search query, as encoded by a dense retrieval model.

    Attributes:
        embedding: The query's own vector.
        words: Each word's term in the sum that is the static part of `embedding`. It only explains a score.
        concepts: The weight and the vector of each related keyphrase, which expands the query.
        concept_floor: A passage has a concept if their dot product is above this.
    """

    embedding: np.ndarray
    words: dict[str, np.ndarray] = field(default_factory=dict)
    concepts: dict[str, tuple[float, np.ndarray]] = field(default_factory=dict)
    concept_floor: float = 1.0

    def weighted(self, beta: float) -> np.ndarray:
        """Return the expanded query: its embedding plus `beta` times its related keyphrases' vectors."""
        return self.embedding + np.float32(beta) * sum(weight * row for weight, row in self.concepts.values())

    def scores(self, stored: PassageVectors, passages: int, beta: float) -> np.ndarray:
        """Return the query's dot product with each passage vector in `stored`. Negative scores become 0."""
        assert isinstance(stored, Embeddings)
        return stored.products(self.weighted(beta)).clip(min=0)

    def contributions(self, stored: PassageVectors, passage: int, beta: float) -> Contributions:
        """Break one passage's score down by query word, and by each keyphrase that expanded the query.

        Each part is a dot product with the passage's vector, or 0 if that is negative. The transformer reads
        the query whole, so its part is listed under `BY_MEANING`.
        """
        assert isinstance(stored, Embeddings)
        vector = stored.rows(passage)
        products = {word: float(row @ vector[: len(row)]) for word, row in self.words.items()}
        words = {word: max(product, 0) for word, product in products.items()}
        rest = float(self.embedding @ vector) - sum(products.values())
        if rest > _ROUNDING or not any(words.values()):
            words[BY_MEANING] = max(rest, _ROUNDING)
        concepts = {
            name: beta * weight * float(row @ vector) for name, (weight, row) in self.concepts.items()
        }
        return words, {name: max(float(part), 0) for name, part in concepts.items()}

    def finds(self, concept: str, stored: PassageVectors, passages: slice) -> bool:
        """Return whether any of the passages has one of the concepts that expand this query."""
        assert isinstance(stored, Embeddings)
        own = Embeddings(stored.values[passages], stored.scales[passages])
        return bool(own.products(self.concepts[concept][1]).max() > self.concept_floor)


QueryVector = SparseQuery | DenseQuery
