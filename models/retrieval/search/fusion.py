"""The exact top k of a collection, by a query's words, by its vector, or by both."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from silversmith.models.retrieval.encoders.vectors import Scoring
from silversmith.models.retrieval.index.collection import Collection, QueryWords
from silversmith.models.retrieval.index.postings import best
from silversmith.models.retrieval.search.query_vectors import Probe

Numbers = np.ndarray | list[int]

_UNUSED = Scoring(0, "sum", 0)


@dataclass(frozen=True)
class Asked:
    """A query as it is scored."""

    words: QueryWords | None
    probe: Probe | None = None
    scoring: Scoring = _UNUSED


@dataclass(frozen=True)
class Ranked:
    """A query's best documents by number, and what its BM25 and CASPER scores were multiplied by.

    `of_passages` has CASPER's score of every passage, by segment.
    """

    documents: np.ndarray
    scores: np.ndarray
    factors: tuple[float, float]
    of_passages: Sequence[np.ndarray] = ()


def best_documents(
    collection: Collection, asked: Asked, count: int, barred: Numbers, without: Numbers
) -> Ranked:
    """Barring a document changes no other's score. One that it goes `without` is not there at all."""
    factors = (float(asked.words is not None), float(asked.probe is not None))
    if asked.probe is None:
        assert asked.words is not None
        left_out = np.append(barred, without).astype(int)
        return Ranked(*collection.best_by_words(asked.words, count, left_out), factors)
    of_passages = collection.passage_scores(asked.probe, asked.scoring.beta)
    scores = collection.document_scores(of_passages)
    scores[without] = 0
    if asked.words:
        by_words = collection.word_scores(asked.words)
        by_words[without] = 0
        factors = asked.scoring.factors(by_words, scores)
        scores = factors[0] * by_words + factors[1] * scores
    scores[barred] = 0
    documents = best(scores, count)
    return Ranked(documents, scores[documents], factors, of_passages)
