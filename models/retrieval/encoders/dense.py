"""The dense encoders, which embed a text with static word embeddings and optionally a transformer.

`--head table` trains the static embeddings alone, and `--head blend` adds the transformer. Neither is CASPER.
Each also stores vectors for a list of keyphrases, called concepts. A text is assigned the concepts whose
vectors are close to its own.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from silversmith.models.bundle import damaged
from silversmith.models.retrieval.encoders.base import Encoder, Weights
from silversmith.models.retrieval.encoders.static import StaticEmbeddings
from silversmith.models.retrieval.encoders.vectors import Scoring, largest_first
from silversmith.models.retrieval.index.embeddings import Embeddings, unit_rows
from silversmith.models.retrieval.index.postings import memory_mapped, top_k_indices
from silversmith.models.retrieval.search.query_vectors import DenseQuery, QueryVector
from silversmith.models.retrieval.text import analyser
from silversmith.models.text.markup import plain

if TYPE_CHECKING:
    from silversmith.models.nn.sentence_encoder import SentenceEncoder, Task
    from silversmith.models.retrieval.encoders.frozen_encoder import MeanEncoder

TRANSFORMER, CENTRE, CONCEPT_VECTORS = "transformer", "centre.npy", "concepts.npy"


@dataclass(frozen=True)
class Blend:
    """The hyperparameters of a dense encoder, which are saved with the model.

    Attributes:
        analyser: The name of the analyser that made the stems of the static embeddings.
        table_share: The weight of the static embeddings in a similarity score, from 0 to 1. The transformer
            gets the remaining weight, so 1 means that there is no transformer.
        max_length: The most tokens of a text that the transformer reads.
        query_concepts: The most concepts (keyphrases in the model's vocabulary) that expand a query.
        concept_floor: A concept is assigned to a text if their cosine similarity is above this threshold.
    """

    analyser: str
    table_share: float
    max_length: int
    query_concepts: int
    concept_floor: float = 1.0


class DenseEncoder(Encoder):
    """A retrieval model that embeds a text as one dense vector.

    The model also has a vocabulary of keyphrases, `concepts`. A text is tagged with the keyphrases whose
    embeddings are close to the text's embedding.
    """

    def __init__(
        self, folder: Path, blend: Blend, concepts: list[str], scoring: Scoring, device: str
    ) -> None:
        super().__init__(concepts, scoring, folder)
        self.folder, self.blend, self._device = folder, blend, device
        self.static_embeddings = StaticEmbeddings.open(folder)

    @cached_property
    def transformer(self) -> "MeanEncoder | SentenceEncoder":
        """The frozen sentence encoder. It loads on first use, because importing torch is slow."""
        from silversmith.models.retrieval.encoders.frozen_encoder import open_frozen

        return open_frozen(self.folder / TRANSFORMER, self.blend.max_length, self._device)

    @cached_property
    def centre(self) -> np.ndarray:
        """The mean of the transformer's vectors of the training papers, which is taken from every vector.

        Some encoders give any two texts a cosine of 0.7 or more, and others about 0. Centred, their cosines
        have a like spread, so the same weights blend any encoder with the static embeddings and with BM25.
        """
        return self._array(CENTRE)

    def _array(self, name: str) -> np.ndarray:
        try:
            return memory_mapped(self.folder / name)
        except (OSError, ValueError, EOFError) as error:
            raise damaged(self.folder / name) from error

    @cached_property
    def concept_vectors(self) -> np.ndarray:
        """A matrix with an embedding for each keyphrase in the model's vocabulary (`self.concepts`)."""
        return self._array(CONCEPT_VECTORS)

    def static_vectors_of_stems(self, stems: Iterable[str]) -> np.ndarray:
        """Embed already stemmed texts, such as "tidal turbin", as unit vectors from the static embeddings."""
        return unit_rows(np.stack(list(map(self.static_embeddings.vector, stems))))

    def static_vectors(self, texts: Sequence[str]) -> np.ndarray:
        """Stem each text, and return its unit vector from the static embeddings alone."""
        return self.static_vectors_of_stems(map(analyser.stems, texts))

    def vectors(self, texts: Sequence[str], precision: str = "auto", task: "Task" = "document") -> np.ndarray:
        """Embed each text with the static word embeddings and, if the model has one, with the transformer.

        The two vectors are scaled and concatenated, so that a dot product is a weighted mean of two cosine
        similarities. The static embeddings have the weight `blend.table_share`.

        `task` selects the transformer's prompt: "query" or "document". Keyphrases are encoded as queries.
        """
        return self.blended(texts, self.transformer_vectors(texts, precision, task))

    def transformer_vectors(self, texts: Sequence[str], precision: str, task: "Task") -> np.ndarray | None:
        """Return the transformer's vectors before they are centred, or None if there is no transformer."""
        if self.blend.table_share == 1:
            return None
        return self.transformer.vectors(list(map(plain, texts)), task, precision)

    def blended(self, texts: Sequence[str], by_transformer: np.ndarray | None) -> np.ndarray:
        """Join the texts' static vectors to their `transformer_vectors`."""
        static, share = self.static_vectors(texts), self.blend.table_share
        if by_transformer is None:
            return static
        return np.hstack([share**0.5 * static, (1 - share) ** 0.5 * unit_rows(by_transformer - self.centre)])

    def passage_vectors(self, texts: Sequence[str], precision: str) -> list[bytes]:
        return Embeddings.of(self.vectors(texts, precision)).packed()

    def _nearest_concepts(self, cosines: np.ndarray, most: int) -> list[int]:
        """Return the indices of the vocabulary keyphrases (concepts) that are closest to a text, best first.

        `cosines` has each keyphrase's cosine similarity to the text. At most `most` keyphrases are returned,
        and only those with a similarity above `blend.concept_floor`.
        """
        return top_k_indices(cosines - self.blend.concept_floor, most).tolist()

    def _weights(self, text: str, vectors: np.ndarray) -> Weights:
        """Return the weights of a text's word stems, and of similar keyphrases from the model's vocabulary.

        `vectors` has an embedding for each passage of the text. A keyphrase's weight is its highest cosine
        similarity to any passage. The stem weights are divided by the square root of their L2 norm, so that
        long texts are not favoured.
        """
        tokens = self.static_embeddings.weights(analyser.stems(text))
        divisor = float(np.linalg.norm(list(tokens.values()))) ** 0.5
        cosines = (vectors @ self.concept_vectors.T).max(0)
        concepts = {
            self.concepts[at]: float(cosines[at]) for at in self._nearest_concepts(cosines, len(cosines))
        }
        return Weights(largest_first({stem: weight / divisor for stem, weight in tokens.items()}), concepts)

    def weights(self, texts: Sequence[str]) -> list[Weights]:
        return list(map(self._weights, texts, self.vectors(texts)[:, None]))

    def stored_weights(self, text: str, vectors: Sequence[bytes]) -> Weights:
        return self._weights(text, Embeddings.unpacked(vectors).rows())

    def terms(self, phrase: str) -> list[tuple[str, float]]:
        return [(stem, self.static_embeddings.idf_of(stem)) for stem in analyser.phrase_stems(phrase).split()]

    def build_query(self, query: str, vector: np.ndarray) -> DenseQuery:
        """Prepare a query for scoring, given its text and its embedding `vector`.

        The query is expanded with the vectors of the nearest keyphrases in the model's vocabulary. The result
        also keeps each word's static embedding, to show later how much that word added to a score.
        """
        spellings, cosines = analyser.spellings(query), self.concept_vectors @ vector
        rows = self.static_embeddings.weighted_rows(analyser.stems(query))
        scale = self.blend.table_share**0.5 / (
            np.linalg.norm(sum(row for row in rows.values() if len(row))) or 1
        )
        words = {spellings[stem]: scale * row for stem, row in rows.items()}
        most = self.blend.query_concepts
        near = self._nearest_concepts(cosines, most)
        concepts = {self.concepts[at]: (cosines[at] / most, self.concept_vectors[at]) for at in near}
        return DenseQuery(vector, words, concepts, self.blend.concept_floor)

    def encode_queries(self, queries: Sequence[str]) -> list[QueryVector]:
        return list(map(self.build_query, queries, self.vectors(queries, task="query")))

    def concept_query(self, concept: str) -> tuple[QueryVector, float]:
        """Return a query vector and a similarity threshold, for finding the passages about `concept`.

        Any phrase works, even one that is not in the model's vocabulary of keyphrases.
        """
        if concept in self.concepts:
            return DenseQuery(self.concept_vectors[self.concepts.index(concept)]), self.blend.concept_floor
        return DenseQuery(self.vectors([concept], task="query")[0]), self.blend.concept_floor

    def scores(self, queries: Sequence[str], documents: Sequence[str], beta: float) -> np.ndarray:
        query_vectors = np.stack([query.weighted(beta) for query in self.encode_queries(queries)])
        return query_vectors @ self.vectors(documents, "int8").T
