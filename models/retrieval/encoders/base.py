"""The interface of a retrieval encoder, which turns texts into vectors and also extracts keyphrases."""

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
from silversmith.models.retrieval.search.query_vectors import QueryVector
from silversmith.models.retrieval.text.concepts import concept_keys
from silversmith.models.retrieval.text.passages import with_title
from silversmith.models.text.language import is_english
from silversmith.models.text.markup import plain
from silversmith.models.text.noun_phrases import PhraseFinder, noun_phrases, phrase_key
from silversmith.models.text.spans import Span
from silversmith.spacy_loading import within_memory

FORMAT_VERSION = 3

_TEXTS_AT_ONCE = 2048


@dataclass(frozen=True)
class Weights:
    """The weights that an encoder gives to one text.

    Attributes:
        tokens: The weight of each token, largest first. A dense model's tokens are word stems.
        concepts: The weight of each concept that the text is about, largest first. A concept is a keyphrase
            in the model's vocabulary.

    Example:
        >>> import silversmith
        >>> encoder = silversmith.load("retrieval")
        >>> weights = list(encoder.encode("coral bleaching on tropical reefs").tokens.values())
        >>> weights == sorted(weights, reverse=True)
        True
    """

    tokens: dict[str, float]
    concepts: dict[str, float]


@dataclass(frozen=True)
class Phrase:
    """A keyphrase of a text.

    Attributes:
        text: The phrase as the document first spells it. A phrase that the document does not contain is
            spelled as in the model's vocabulary.
        score: How well the phrase describes the text. Higher is better.
        spans: The start and end character offsets of each occurrence outside the title.

    Example:
        >>> import silversmith
        >>> encoder = silversmith.load("retrieval")
        >>> (phrase,) = encoder.keyphrases("We tested the turbines.").keyphrases
        >>> phrase.text, phrase.spans
        ('turbines', [(14, 22)])
    """

    text: str
    score: float
    spans: list[Span]


@dataclass(frozen=True)
class Phrases:
    """The present and the absent keyphrases of a text.

    Attributes:
        keyphrases: Noun phrases that occur in the text, best first.
        absent: Phrases from the model's vocabulary that describe the text but are not in it, best first.

    Example:
        >>> import silversmith
        >>> encoder = silversmith.load("retrieval")
        >>> phrases = encoder.keyphrases("Underwater gliders track coral bleaching.")
        >>> all(phrase.spans == [] for phrase in phrases.absent)
        True
    """

    keyphrases: list[Phrase]
    absent: list[Phrase]


def _absent_phrases(text: str, weights: Weights) -> list[Phrase]:
    """Return the keyphrases that the model assigns to `text` although the text does not contain them.

    They come from `weights.concepts`, strongest first.
    """
    finder = PhraseFinder({key for name in weights.concepts for key in concept_keys(name)})
    mentioned = {key for key, _ in finder.find(text)}
    return [
        Phrase(name, weight, [])
        for name, weight in weights.concepts.items()
        if mentioned.isdisjoint(concept_keys(name))
    ]


class Encoder(ABC):
    """A retrieval model, which represents a text by weights for its tokens and for concepts.

    A concept is a keyphrase, such as "coral bleaching", that a text can be about without mentioning it.

    Attributes:
        concepts: All the concepts that the model knows. They were chosen from the training papers.
        scoring: How a search combines the scores of tokens, concepts and BM25.

    Example:
        >>> import silversmith
        >>> encoder = silversmith.load("retrieval")
        >>> set(encoder.encode("coral bleaching").concepts) <= set(encoder.concepts)
        True
    """

    def __init__(self, concepts: list[str], scoring: Scoring, folder: Path | None) -> None:
        self.concepts, self.scoring, self._folder = concepts, scoring, folder

    @abstractmethod
    def weights(self, texts: Sequence[str]) -> list[Weights]:
        """Encode one batch of texts, and return each text's weights for tokens and vocabulary keyphrases."""

    @abstractmethod
    def terms(self, phrase: str) -> list[tuple[str, float]]:
        """Split a phrase into the encoder's tokens, and return each token with its IDF."""

    @abstractmethod
    def passage_vectors(self, texts: Sequence[str], precision: str) -> list[bytes]:
        """Encode passages, and return each vector packed into the bytes that an index stores."""

    @abstractmethod
    def stored_weights(self, text: str, vectors: Sequence[bytes]) -> Weights:
        """Return an indexed document's weights for tokens and keyphrases, without running the model again.

        `vectors` are the vectors that the index stores for the document's passages. Where passages give
        different weights to a token or keyphrase, the highest is used.
        """

    @abstractmethod
    def encode_queries(self, queries: Sequence[str]) -> list[QueryVector]:
        """Encode queries into the vectors that score the passages of an index."""

    @abstractmethod
    def concept_query(self, concept: str) -> tuple[QueryVector, float]:
        """Return a query vector and a score threshold that find the passages about the phrase `concept`.

        A passage counts as being about "coral bleaching", say, if its score for the vector exceeds the
        threshold.
        """

    @abstractmethod
    def scores(self, queries: Sequence[str], documents: Sequence[str], beta: float) -> np.ndarray:
        """Return the queries × documents matrix of scores for a few short documents, without an index.

        A score has a part from words and a part from the model's keyphrases. `beta` multiplies the second.
        """

    def encode(self, text: str) -> Weights:
        """Compute a text's weights for tokens and for concepts (the keyphrases in the model's vocabulary).

        Args:
            text: A query or a document.

        Returns:
            The weights, by the name of each token and concept.

        Example:
            >>> import silversmith
            >>> encoder = silversmith.load("retrieval")
            >>> encoder.encode("coral bleaching")
            Weights(tokens={...}, concepts={...})
        """
        return self.encode_many([text])[0]

    def encode_many(self, texts: Iterable[str]) -> list[Weights]:
        """Run `encode` on many texts, in batches, to get each text's weights for tokens and keyphrases.

        Args:
            texts: Queries or documents.

        Returns:
            The weights of each text, in the order of the input.

        Example:
            >>> import silversmith
            >>> encoder = silversmith.load("retrieval")
            >>> len(encoder.encode_many(["coral bleaching", "wheat rust"]))
            2
        """
        return [weights for chunk in in_chunks(texts, _TEXTS_AT_ONCE) for weights in self.weights(chunk)]

    def keyphrases(self, text: str, top_k: int = 10, gamma: float = 0.75, title: str = "") -> Phrases:
        """Find a text's keyphrases, both present and absent.

        The present ones are noun phrases in the text. The absent ones are phrases from the model's vocabulary
        that describe the text but do not occur in it.

        Args:
            text: An English document. A text in another language has no keyphrases, which is logged.
            top_k: The maximum number of keyphrases to return, for the present and the absent list each.
            gamma: A phrase's score is divided by its number of tokens to this power.
            title: The document's title. Its phrases are candidates too, but spans refer only to `text`.

        Returns:
            The present and the absent keyphrases, each best first.

        Example:
            >>> import silversmith
            >>> encoder = silversmith.load("retrieval")
            >>> phrases = encoder.keyphrases("We tested the turbines.", title="Narrow straits")
            >>> sorted(phrase.text for phrase in phrases.keyphrases)
            ['Narrow straits', 'turbines']
        """
        check_top_k(top_k)
        # `in_chunks` checks that both are strings, and repairs broken characters.
        title, text = next(in_chunks([title, text]))
        whole = with_title(title.strip(), text)
        if not is_english(plain(whole)):
            LOG.warning(f"A text is not English, so it has no keyphrases: {whole[:40]!r}")
            return Phrases([], [])
        weights = self.encode(whole)
        present = self._present_phrases(whole, len(whole) - len(text), weights, gamma)
        return Phrases(present[:top_k], _absent_phrases(whole, weights)[:top_k])

    def _present_phrases(self, text: str, body_start: int, weights: Weights, gamma: float) -> list[Phrase]:
        """Score the noun phrases of `text` as keyphrases, and return them best first.

        `text` is the title followed by the body, which begins at the offset `body_start`. A phrase scores
        higher if its tokens have large weights, if it appears early, and if the model also predicts the whole
        phrase as a keyphrase (`weights.concepts`):

            score = earliness * (score of the phrase's tokens + gain * its weight in `weights.concepts`)
            earliness = 1 + 1 / log2(2 + the number of words before the phrase's first occurrence)

        The gain is `scoring.concept_gain`, rescaled to make the two terms of the sum comparable.
        """
        self._nlp = within_memory(self._nlp)
        occurrences = dict[str, list[Span]]()
        for span in noun_phrases(self._nlp, [text])[0]:
            occurrences.setdefault(phrase_key(text[slice(*span)]), []).append(span)
        names = {key: " ".join(text[slice(*spans[0])].split()) for key, spans in occurrences.items()}
        by_tokens = {key: self._token_score(name, weights, gamma) for key, name in names.items()}
        by_concept = {key: weight for name, weight in weights.concepts.items() for key in concept_keys(name)}
        scale = max(by_tokens.values(), default=0) / max(by_concept.values(), default=1)
        gain, phrases = self.scoring.concept_gain * scale, []
        for key, spans in occurrences.items():
            earliness = 1 + 1 / math.log2(2 + text.count(" ", 0, spans[0][0]))
            in_body = [(start - body_start, end - body_start) for start, end in spans if start >= body_start]
            phrases.append(
                Phrase(names[key], earliness * (by_tokens[key] + gain * by_concept.get(key, 0)), in_body)
            )
        return sorted(phrases, key=lambda phrase: -phrase.score)

    def _token_score(self, phrase: str, weights: Weights, gamma: float) -> float:
        """Return the sum of IDF * weight over the phrase's tokens, divided by (number of tokens) ** gamma."""
        terms = self.terms(phrase)
        return sum(idf * weights.tokens.get(term, 0) for term, idf in terms) / max(len(terms), 1) ** gamma

    @cached_property
    def _nlp(self) -> Any:
        assert self._folder is not None
        return load_spacy(self._folder)
