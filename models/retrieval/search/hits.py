"""A query's best documents as they are shown: what made each score, and which passage matches."""

from collections import defaultdict
from dataclasses import dataclass
from textwrap import shorten
from typing import Any

import numpy as np

from silversmith.models.retrieval.encoders.vectors import largest_first
from silversmith.models.retrieval.index.collection import Collection
from silversmith.models.retrieval.search import bm25
from silversmith.models.retrieval.search.fusion import Asked, Ranked
from silversmith.models.retrieval.search.query_vectors import Parts
from silversmith.models.retrieval.text.analysers import Analyser
from silversmith.models.retrieval.text.passages import PASSAGE_WORDS, snippet, split_passages, worth
from silversmith.models.text.spans import Span

_HEADING_CHARACTERS = 100


@dataclass(frozen=True)
class Hit:
    """`words` and `concepts` hold each one's part of the score, largest first.

    `passage` is the span of `text` that matches best, and `matches` are spans of the `snippet`.
    """

    id: str
    title: str
    score: float
    words: dict[str, float]
    concepts: dict[str, float]
    text: str
    fields: dict[str, Any]
    passage: Span
    snippet: str
    matches: list[Span]


class Explainer:
    """Makes the hits of one query."""

    def __init__(
        self, collection: Collection, analyser: Analyser, text: str, asked: Asked, ranked: Ranked
    ) -> None:
        self.collection, self.analyser, self.asked, self.ranked = collection, analyser, asked, ranked
        self.words = asked.words or collection.words(analyser.stems(text))
        self.spelled = analyser.spellings(text)
        self.weights = dict(zip(self.words.stems, self.words.factors.tolist(), strict=True))

    def hits(self) -> list[Hit]:
        return list(map(self._hit, self.ranked.documents.tolist(), self.ranked.scores.tolist()))

    def _by_vector(self, document: int) -> tuple[np.ndarray, Parts]:
        """What each of a document's passages would add to its score, and the best one's parts."""
        assert self.asked.probe is not None
        number, within = self.collection.locate(document)
        segment = self.collection.segments[number]
        first, end = segment.first_passages[within : within + 2].tolist()
        scores = self.ranked.factors[1] * self.ranked.of_passages[number][first:end]
        shares = self.asked.probe.shares(
            segment.vectors, first + int(scores.argmax()), self.asked.scoring.beta
        )
        each = float(scores.max()) / (sum(sum(kind.values()) for kind in shares) or 1)
        words, concepts = ({name: each * share for name, share in kind.items()} for kind in shares)
        return scores, (words, concepts)

    def _passage(self, text: str, spans: list[Span], by_vector: np.ndarray | float) -> Span:
        """A word that a passage has counts as it would for BM25 if it came once."""
        by_words = np.array([worth(text[slice(*span)], self.weights, self.analyser) for span in spans])
        start, end = spans[int(np.argmax(self.ranked.factors[0] * by_words / (1 + bm25.K1) + by_vector))]
        return start, end

    def _hit(self, document: int, score: float) -> Hit:
        row = self.collection.row(document)
        text, words, concepts = row["text"], defaultdict[str, float](float), dict[str, float]()
        if self.asked.probe:
            of_passages, (by_vector, concepts) = self._by_vector(document)
            words.update(by_vector)
            passage = self._passage(text, row["passages"], of_passages)
        else:
            passage = self._passage(text, split_passages(text, PASSAGE_WORDS), 0)
        for stem, part in self.collection.word_parts(self.words, document).items():
            words[self.spelled[stem]] += self.ranked.factors[0] * part
        title = self.analyser.cleaned(row["title"]) or self._opening(text)
        shown = snippet(text[slice(*passage)] or row["title"], self.weights, self.analyser)
        return Hit(
            row["id"],
            title,
            score,
            largest_first(words),
            largest_first(concepts),
            text,
            row["fields"],
            passage,
            *shown,
        )

    def _opening(self, text: str) -> str:
        opening = self.analyser.cleaned(text[: 10 * _HEADING_CHARACTERS])
        return shorten(opening, _HEADING_CHARACTERS, placeholder=" …", break_on_hyphens=False)
