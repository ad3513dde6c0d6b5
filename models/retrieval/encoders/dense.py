"""The dense encoders: a trained word table, alone or blended with a frozen transformer.

A concept is a phrase with a vector, and a text has the concepts that lie near it.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from silversmith.errors import SilversmithError
from silversmith.models.retrieval.encoders.base import Encoder, Weights
from silversmith.models.retrieval.encoders.static import WordTable
from silversmith.models.retrieval.encoders.vectors import Scoring, largest_first
from silversmith.models.retrieval.index.embeddings import Embeddings, unit_rows
from silversmith.models.retrieval.index.postings import best, mapped
from silversmith.models.retrieval.search.query_vectors import DenseProbe, Probe
from silversmith.models.retrieval.text.analysers import analyser_named

if TYPE_CHECKING:
    from silversmith.models.nn.sentence_encoder import SentenceEncoder, Task
    from silversmith.models.retrieval.encoders.sentence_encoder import MeanEncoder

TRANSFORMER, CONCEPT_VECTORS = "transformer", "concepts.npy"


@dataclass(frozen=True)
class Blend:
    """The table makes `table_share` of a cosine. The transformer makes the rest, of `max_length` pieces.

    A text has the concepts whose cosine is over `concept_floor`, and a query at most `query_concepts`.
    """

    analyser: str
    table_share: float
    max_length: int
    query_concepts: int
    concept_floor: float = 1.0


class DenseEncoder(Encoder):
    def __init__(
        self, folder: Path, blend: Blend, concepts: list[str], scoring: Scoring, device: str
    ) -> None:
        super().__init__(concepts, scoring, folder)
        self.folder, self.blend, self._device = folder, blend, device
        self.table, self.analyser = WordTable.open(folder), analyser_named(blend.analyser)

    @cached_property
    def transformer(self) -> "MeanEncoder | SentenceEncoder":
        from silversmith.models.retrieval.encoders.sentence_encoder import open_frozen

        return open_frozen(self.folder / TRANSFORMER, self.blend.max_length, self._device)

    @cached_property
    def concept_vectors(self) -> np.ndarray:
        try:
            return mapped(self.folder / CONCEPT_VECTORS)
        except (OSError, ValueError, EOFError) as error:
            raise SilversmithError(
                f"{self.folder / CONCEPT_VECTORS} is missing or damaged. Export the model again."
            ) from error

    def by_stems(self, stems: Iterable[str]) -> np.ndarray:
        return unit_rows(np.stack(list(map(self.table.vector, stems))))

    def by_table(self, texts: Sequence[str]) -> np.ndarray:
        return self.by_stems(map(self.analyser.stems, texts))

    def vectors(self, texts: Sequence[str], precision: str = "auto", task: "Task" = "document") -> np.ndarray:
        """The transformer may prompt a query otherwise than a document. A concept counts as a query."""
        if (share := self.blend.table_share) == 1:
            return self.by_table(texts)
        by_transformer = self.transformer.vectors(list(map(self.analyser.cleaned, texts)), task, precision)
        return np.hstack([share**0.5 * self.by_table(texts), (1 - share) ** 0.5 * by_transformer])

    def passage_vectors(self, texts: Sequence[str], precision: str) -> list[bytes]:
        return Embeddings.of(self.vectors(texts, precision)).packed()

    def _nearest(self, cosines: np.ndarray, most: int) -> list[int]:
        return best(cosines - self.blend.concept_floor, most).tolist()

    def _weights(self, text: str, vectors: np.ndarray) -> Weights:
        """A long text would win by having more of everything, so tokens are divided by their norm's root."""
        tokens = self.table.weights(self.analyser.stems(text))
        length = float(np.linalg.norm(list(tokens.values()))) ** 0.5
        cosines = (vectors @ self.concept_vectors.T).max(0)
        concepts = {self.concepts[at]: float(cosines[at]) for at in self._nearest(cosines, len(cosines))}
        return Weights(largest_first({stem: weight / length for stem, weight in tokens.items()}), concepts)

    def weights(self, texts: Sequence[str]) -> list[Weights]:
        return list(map(self._weights, texts, self.vectors(texts)[:, None]))

    def stored_weights(self, text: str, vectors: Sequence[bytes]) -> Weights:
        return self._weights(text, Embeddings.unpacked(vectors).rows())

    def terms(self, phrase: str) -> list[tuple[str, float]]:
        return [(stem, self.table.idf_of(stem)) for stem in self.analyser.phrase(phrase).split()]

    def probe(self, query: str, own: np.ndarray) -> DenseProbe:
        spelled, cosines = self.analyser.spellings(query), self.concept_vectors @ own
        rows = self.table.weighted_rows(self.analyser.stems(query))
        words = {spelled[stem]: row for stem, row in rows.items()} or {query.strip(): own[:0]}
        most = self.blend.query_concepts
        near = self._nearest(cosines, most)
        return DenseProbe(
            own, words, {self.concepts[at]: cosines[at] / most * self.concept_vectors[at] for at in near}
        )

    def probes(self, queries: Sequence[str]) -> list[Probe]:
        return list(map(self.probe, queries, self.vectors(queries, task="query")))

    def concept_probe(self, concept: str) -> tuple[Probe, float]:
        """Any phrase will do, since it gets its vector as those of the vocabulary did."""
        return DenseProbe(self.vectors([concept], task="query")[0], {}, {}), self.blend.concept_floor

    def scores(self, queries: Sequence[str], documents: Sequence[str], beta: float) -> np.ndarray:
        probes = map(self.probe, queries, self.vectors(queries, task="query"))
        asked = [probe.weighted(beta) for probe in probes]
        return np.stack(asked) @ self.vectors(documents, "int8").T


def load_dense(folder: Path, card: Mapping[str, Any], device: str) -> DenseEncoder:
    return DenseEncoder(folder, Blend(**card["dense"]), card["concepts"], Scoring(**card["scoring"]), device)
