"""Turn a ranking into search results (`Hit`), each with a snippet and an explanation of its score."""

from collections import defaultdict
from dataclasses import dataclass
from textwrap import shorten
from typing import Any

import numpy as np

from silversmith.models.retrieval.encoders.vectors import largest_first
from silversmith.models.retrieval.index.collection import Collection
from silversmith.models.retrieval.search import bm25
from silversmith.models.retrieval.search.fusion import EncodedQuery, Ranking
from silversmith.models.retrieval.search.query_vectors import Contributions
from silversmith.models.retrieval.search.snippets import snippet
from silversmith.models.retrieval.text import analyser
from silversmith.models.retrieval.text.passages import PASSAGE_WORDS, split_passages
from silversmith.models.text.markup import plain
from silversmith.models.text.spans import Span

_HEADING_CHARACTERS = 100


@dataclass(frozen=True)
class Hit:
    """A document that a search found.

    Attributes:
        id: The document's id.
        title: The title without markup, or the start of the text if the document has no title.
        score: The document's score, which is the sum of the values in `words` and `concepts`.
        words: What each word contributes to the score, largest first.
        concepts: What each concept (a keyphrase in the model's vocabulary) contributes, largest first.
        text: The document's whole text.
        fields: The document's metadata, such as its year, from the other columns of the indexed file.
        passage: The span of `text` that matches the query best.
        snippet: About 240 characters of that passage, without markup.
        matches: The spans of the query's words in `snippet`.

    Example:
        >>> import silversmith
        >>> hit = silversmith.open_index("my-index").search("turbines")[0]
        >>> hit.title, hit.fields
        ('Tidal power', {'year': 2021})
        >>> [hit.snippet[start:end] for start, end in hit.matches]
        ['Turbines']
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


def _heading(text: str) -> str:
    """Return the first words of a text, to stand in for a missing title."""
    opening = plain(text[: 10 * _HEADING_CHARACTERS])
    return shorten(opening, _HEADING_CHARACTERS, placeholder=" …", break_on_hyphens=False)


class Explainer:
    """Turns one query's ranking into `Hit` objects, each with a snippet and a breakdown of its score.

    `text` is the query, without its quotation marks and excluded words.
    """

    def __init__(self, collection: Collection, text: str, query: EncodedQuery, ranking: Ranking) -> None:
        self.collection, self.query, self.ranking = collection, query, ranking
        self.terms = query.terms or collection.query_terms(analyser.stems(text))
        self.spellings = analyser.spellings(text)
        self.stem_weights = dict(zip(self.terms.stems, self.terms.factors.tolist(), strict=True))

    def hits(self) -> list[Hit]:
        return list(map(self._hit, self.ranking.documents.tolist(), self.ranking.scores.tolist()))

    def _model_scores(self, document: int) -> tuple[np.ndarray, Contributions]:
        """Return the model's score for each passage of a document, and a breakdown of the highest score.

        The breakdown says how much came from each query word, and from each keyphrase that the model assigned
        to the query.
        """
        assert self.query.vector is not None
        number, within = self.collection.locate(document)
        segment = self.collection.segments[number]
        first, end = segment.first_passages[within : within + 2].tolist()
        scores = self.ranking.model_factor * self.ranking.passage_scores[number][first:end]
        best_passage = first + int(scores.argmax())
        shares = self.query.vector.contributions(segment.vectors, best_passage, self.query.scoring.beta)
        scale = float(scores.max()) / (sum(sum(kind.values()) for kind in shares) or 1)
        words, concepts = ({name: scale * share for name, share in kind.items()} for kind in shares)
        return scores, (words, concepts)

    def _matched_weight(self, passage: str) -> float:
        """Add up the BM25 query weights of those query stems that occur in the passage."""
        return sum(self.stem_weights.get(stem, 0) for stem in set(analyser.stems(passage).split()))

    def _best_passage(self, text: str, passages: list[Span], model_scores: np.ndarray | float) -> Span:
        """Return the span of the passage that matches the query best, from which the hit's snippet is taken.

        A passage gets its model score plus a simplified BM25 score, which counts each query word at most once
        and ignores the passage's length.
        """
        weights = np.array([self._matched_weight(text[start:end]) for start, end in passages])
        scores = self.ranking.bm25_factor * weights / (1 + bm25.K1) + model_scores
        start, end = passages[int(np.argmax(scores))]
        return start, end

    def _hit(self, document: int, score: float) -> Hit:
        row = self.collection.row(document)
        text, words, concepts = row["text"], defaultdict[str, float](float), dict[str, float]()
        if self.query.vector:
            model_scores, (model_words, concepts) = self._model_scores(document)
            words.update(model_words)
            passage = self._best_passage(text, row["passages"], model_scores)
        else:
            passage = self._best_passage(text, split_passages(text, PASSAGE_WORDS), 0)
        for stem, contribution in self.collection.bm25_contributions(self.terms, document).items():
            words[self.spellings[stem]] += self.ranking.bm25_factor * contribution
        return Hit(
            row["id"],
            plain(row["title"]) or _heading(text),
            score,
            largest_first(words),
            largest_first(concepts),
            text,
            row["fields"],
            passage,
            *snippet(text[slice(*passage)] or row["title"], self.stem_weights),
        )
