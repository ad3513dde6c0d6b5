"""Search an index, and say what made each score."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pyarrow.parquet as pq

from silversmith.errors import SilversmithError
from silversmith.models.requests import check_top_k, in_chunks
from silversmith.models.retrieval import bm25
from silversmith.models.retrieval.postings import Postings, best
from silversmith.models.retrieval.vectors import METHODS, Scoring, Vector

if TYPE_CHECKING:
    from silversmith.models.retrieval.encoder import CasperEncoder


@dataclass(frozen=True)
class Hit:
    """`words` and `concepts` hold each one's part of the score, largest first."""

    id: str
    title: str
    score: float
    words: dict[str, float]
    concepts: dict[str, float]


@dataclass(frozen=True)
class Ranked:
    """A query's best documents by number, and what its BM25 and CASPER scores were multiplied by."""

    documents: np.ndarray
    scores: np.ndarray
    factors: tuple[float, float]


class Index:
    def __init__(self, data: Path, model: Path | None, device: str = "auto") -> None:
        self._model, self._device = model, device
        try:
            self._table = pq.read_table(data / "documents.parquet").combine_chunks()
            self._terms = {term: at for at, term in enumerate(json.loads((data / "terms.json").read_bytes()))}
            self._words = Postings.open(data, "words")
            self.vector_postings = (
                Postings.open(data, "vectors") if (data / "vectors-starts.npy").exists() or model else None
            )
        except (OSError, ValueError, EOFError) as error:
            raise SilversmithError(
                f"The index in {data.parent} is damaged. Make it again in a new folder."
            ) from error

    def __len__(self) -> int:
        return self._table.num_rows

    def search(
        self,
        text: str,
        top_k: int = 10,
        *,
        method: str | None = None,
        beta: float | None = None,
        mix: float | None = None,
    ) -> list[Hit]:
        """`method` is bm25, casper or casper++. What is not given is the model's own choice."""
        if not text.strip():
            raise SilversmithError("The query is empty. Give some words to search for.")
        ((vector, ranked),) = self._search([text], top_k, method, beta, mix)
        rows = self._table.take(ranked.documents).to_pylist()
        return [
            Hit(row["id"], row["title"], float(score), *self._parts(text, vector, ranked.factors, document))
            for row, document, score in zip(rows, ranked.documents, ranked.scores, strict=True)
        ]

    def rank(
        self,
        texts: Iterable[str],
        top_k: int = 10,
        *,
        method: str | None = None,
        beta: float | None = None,
        mix: float | None = None,
    ) -> Iterator[list[tuple[str, float]]]:
        """Each query's hits as ids and scores alone, which is much faster."""
        for _, ranked in self._search(texts, top_k, method, beta, mix):
            yield list(zip(self.ids[ranked.documents].tolist(), ranked.scores.tolist(), strict=True))

    @cached_property
    def ids(self) -> np.ndarray:
        return self._table["id"].to_numpy()

    @cached_property
    def encoder(self) -> "CasperEncoder":
        # A search by BM25 alone never waits for torch.
        from silversmith.models.retrieval.encoder import load_encoder

        assert self._model is not None
        return load_encoder(self._model, self._device)

    def _search(
        self, texts: Iterable[str], top_k: int, method: str | None, beta: float | None, mix: float | None
    ) -> Iterator[tuple[Vector | None, Ranked]]:
        check_top_k(top_k)
        method = method or ("casper++" if self._model else "bm25")
        if method not in (METHODS if self._model else METHODS[:1]):
            choices = ", ".join(METHODS) if self._model else "bm25, or index the corpus again with a --model"
            raise SilversmithError(f"This index has no method {method!r}. Choose {choices}.")
        if not (0 <= (mix or 0) <= 1 and 0 <= (beta or 0) < np.inf):
            raise SilversmithError(
                f"beta is {beta} and mix is {mix}. beta must be 0 or more, and mix from 0 to 1."
            )
        for chunk in in_chunks(texts):
            if method == "bm25":
                yield from ((None, self.best_documents(text, None, None, top_k)) for text in chunk)
                continue
            scoring = self.encoder.scoring if beta is None else replace(self.encoder.scoring, beta=beta)
            scoring = scoring if mix is None else replace(scoring, mix=mix, fusion="normalised")
            for text, vector in zip(chunk, self.encoder.vectors(chunk), strict=True):
                vector = self.encoder.as_query(vector, scoring.beta)
                yield (
                    vector,
                    self.best_documents(text if method == "casper++" else None, vector, scoring, top_k),
                )

    def best_documents(
        self, text: str | None, vector: Vector | None, scoring: Scoring | None, top_k: int
    ) -> Ranked:
        parts, factors = [], (float(text is not None), float(vector is not None))
        if text is not None:
            terms = np.array(
                [self._terms[stem] for stem in bm25.stems(text) if stem in self._terms], np.int32
            )
            parts.append(self._words.scores(terms, np.ones(len(terms), np.float32), len(self)))
        if vector is not None and self.vector_postings:
            parts.append(self.vector_postings.scores(*vector, len(self)))
        scores = parts[0]
        if len(parts) == 2 and scoring:
            if scoring.fusion == "normalised":
                factors = (
                    (1 - scoring.mix) / float(parts[0].max() or 1),
                    scoring.mix / float(parts[1].max() or 1),
                )
            scores = factors[0] * parts[0] + factors[1] * parts[1]
        documents = best(scores, min(top_k, len(self)))
        return Ranked(documents, scores[documents], factors)

    def _parts(
        self, text: str, vector: Vector | None, factors: tuple[float, float], document: int
    ) -> list[dict[str, float]]:
        words: dict[str, float] = Counter()  # type: ignore[assignment]
        concepts: dict[str, float] = Counter()  # type: ignore[assignment]
        for word, stem in zip(bm25.words(text), bm25.stems(text), strict=True):
            if stem in self._terms:
                words[word] += factors[0] * self._words.weight(self._terms[stem], document)
        if vector is not None and self.vector_postings:
            for dimension, weight in zip(*(array.tolist() for array in vector), strict=True):
                kind = words if dimension < self.encoder.tokens else concepts
                kind[self.encoder.names[dimension]] += (
                    factors[1] * weight * self.vector_postings.weight(dimension, document)
                )
        return [
            {name: part for name, part in sorted(kind.items(), key=lambda item: -item[1]) if part > 0}
            for kind in (words, concepts)
        ]
