"""What every encoder gives: a text's weights for tokens and concepts, and the keyphrases that follow."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from silversmith.errors import LOG
from silversmith.models.bundle import load_spacy
from silversmith.models.input_checks import check_top_k, in_chunks
from silversmith.models.retrieval.encoders.vectors import Scoring
from silversmith.models.retrieval.search.query_vectors import Probe
from silversmith.models.retrieval.text.concepts import concept_keys
from silversmith.models.retrieval.text.passages import document
from silversmith.models.text.language import is_english
from silversmith.models.text.markup import plain
from silversmith.models.text.noun_phrases import PhraseFinder, noun_phrases, phrase_key
from silversmith.models.text.spans import Span
from silversmith.spacy_loading import within_memory

FORMAT_VERSION = 2

_TEXTS_AT_ONCE = 2048


@dataclass(frozen=True)
class Weights:
    """Each is largest first."""

    tokens: dict[str, float]
    concepts: dict[str, float]


@dataclass(frozen=True)
class Phrase:
    text: str
    score: float
    spans: list[Span]


@dataclass(frozen=True)
class Phrases:
    keyphrases: list[Phrase]
    absent: list[Phrase]


class Encoder(ABC):
    def __init__(self, concepts: list[str], scoring: Scoring, folder: Path | None) -> None:
        self.concepts, self.scoring, self._folder = concepts, scoring, folder

    @abstractmethod
    def weights(self, texts: Sequence[str]) -> list[Weights]: ...

    @abstractmethod
    def terms(self, phrase: str) -> list[tuple[str, float]]:
        """A phrase's tokens, each with its IDF."""

    @abstractmethod
    def passage_vectors(self, texts: Sequence[str], precision: str) -> list[bytes]:
        """As an index stores them."""

    @abstractmethod
    def stored_weights(self, text: str, vectors: Sequence[bytes]) -> Weights:
        """An indexed document's weights. Each is the highest among its passages."""

    @abstractmethod
    def probes(self, queries: Sequence[str]) -> list[Probe]:
        """The queries as they are scored."""

    @abstractmethod
    def concept_probe(self, concept: str) -> tuple[Probe, float]:
        """A passage has the concept if the probe gives it more than the number."""

    @abstractmethod
    def scores(self, queries: Sequence[str], documents: Sequence[str], beta: float) -> np.ndarray:
        """Each query's score for each of a few short documents, with no index."""

    def encode(self, text: str) -> Weights:
        return self.encode_many([text])[0]

    def encode_many(self, texts: Iterable[str]) -> list[Weights]:
        return [weights for chunk in in_chunks(texts, _TEXTS_AT_ONCE) for weights in self.weights(chunk)]

    def keyphrases(self, text: str, top_k: int = 10, gamma: float = 0.75, title: str = "") -> Phrases:
        """The best noun phrases, and the strongest concepts that go unnamed. Spans are those in `text`."""
        check_top_k(top_k)
        title, text = next(in_chunks([title, text]))
        whole = document(title.strip(), text)
        if not is_english(plain(whole)):
            LOG.warning(f"A text is not English, so it has no keyphrases: {whole[:40]!r}")
            return Phrases([], [])
        weights, places = self.encode(whole), dict[str, list[Span]]()
        self._nlp = within_memory(self._nlp)
        for span in noun_phrases(self._nlp, [whole])[0]:
            places.setdefault(phrase_key(whole[slice(*span)]), []).append(span)
        names = {key: " ".join(whole[slice(*spans[0])].split()) for key, spans in places.items()}
        by_tokens = {key: self._by_tokens(name, weights, gamma) for key, name in names.items()}
        by_concept = {key: weight for name, weight in weights.concepts.items() for key in concept_keys(name)}
        scale = max(by_tokens.values(), default=0) / max(by_concept.values(), default=1)
        gain = self.scoring.concept_gain * scale
        present, shift = [], len(whole) - len(text)
        for key, spans in places.items():
            early = 1 + 1 / math.log2(2 + whole.count(" ", 0, spans[0][0]))
            in_text = [(start - shift, end - shift) for start, end in spans if start >= shift]
            present.append(
                Phrase(names[key], early * (by_tokens[key] + gain * by_concept.get(key, 0)), in_text)
            )
        named = {key for key, _ in PhraseFinder(by_concept).find(whole)}
        absent = [
            Phrase(name, weight, [])
            for name, weight in weights.concepts.items()
            if named.isdisjoint(concept_keys(name))
        ]
        return Phrases(sorted(present, key=lambda phrase: -phrase.score)[:top_k], absent[:top_k])

    def _by_tokens(self, phrase: str, weights: Weights, gamma: float) -> float:
        terms = self.terms(phrase)
        return sum(idf * weights.tokens.get(term, 0) for term, idf in terms) / max(len(terms), 1) ** gamma

    @cached_property
    def _nlp(self) -> Any:
        assert self._folder is not None
        return load_spacy(self._folder)
