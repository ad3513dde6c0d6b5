"""Rank an index's documents by BM25, by a model's vectors, or by a fusion of those and the citations."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from silversmith.models.retrieval.encoders.vectors import Scoring
from silversmith.models.retrieval.index.citations import CitationWeights
from silversmith.models.retrieval.index.collection import Collection, QueryTerms
from silversmith.models.retrieval.index.postings import top_k_indices
from silversmith.models.retrieval.search import methods
from silversmith.models.retrieval.search.query_vectors import DenseQuery, QueryVector

DocumentNumbers = np.ndarray | list[int]

NO_MODEL = Scoring(0, "normalised", 0)
# The weight of co-citation in a search for similar papers, chosen by `benchmarks/retrieval/citations.py`.
CO_CITATION_WEIGHT = 0.5
# The lowest gains from citations, by words and by meaning. A paper that is cited for something else than the
# query gives a little way to uncited ones. With no such bound, it could not be found by its own words.
_LOWEST_GAINS = (0.0, -0.1)


@dataclass(frozen=True)
class EncodedQuery:
    """A query that is ready to score: by its `terms` with BM25, by its `vector` with a model, or by both.

    With `citation_weights`, the index's citations count too. The `ignored` documents are never hits. They are
    the query's own paper, or, if `is_like`, the papers to which similar ones are sought.
    """

    terms: QueryTerms | None
    vector: QueryVector | None = None
    scoring: Scoring = NO_MODEL
    citation_weights: CitationWeights | None = None
    ignored: Sequence[int] = ()
    is_like: bool = False

    @classmethod
    def for_method(
        cls,
        method: str,
        collection: Collection,
        terms: QueryTerms,
        vector: QueryVector | None,
        scoring: Scoring,
    ) -> "EncodedQuery":
        """Keep the parts of a query that a ranking method uses. Only the hybrid uses the citations."""
        if method == methods.BM25:
            return cls(terms)
        if method in methods.MODEL_ONLY:
            return cls(None, vector, scoring)
        return cls(terms, vector, scoring, collection.citations.weights if collection.citations else None)

    @property
    def embedding(self) -> np.ndarray | None:
        return self.vector.weighted(self.scoring.beta) if isinstance(self.vector, DenseQuery) else None


def default_scoring(collection: Collection, scoring: Scoring) -> Scoring:
    """Return a model's `scoring`, with the mix that the index has learned from its citations, if any."""
    if citations := collection.citations:
        return replace(scoring, fusion="normalised", mix=citations.weights.mix)
    return scoring


@dataclass(frozen=True)
class Ranking:
    """A query's best documents, as positions in the index, and their scores, best first.

    A score is `bm25_factor` * BM25's score + `model_factor` * the model's score + `by_citations`.
    `passage_scores` has the model's score of every passage, in one array for each segment of the index.
    """

    documents: np.ndarray
    scores: np.ndarray
    by_citations: np.ndarray
    bm25_factor: float = 1.0
    model_factor: float = 0.0
    passage_scores: Sequence[np.ndarray] = ()


class OwnScores(NamedTuple):
    """Every document's score by its own text: BM25's, and the model's, which is that of its best passage."""

    bm25: np.ndarray
    model: np.ndarray
    passages: Sequence[np.ndarray]


def own_scores(collection: Collection, query: EncodedQuery) -> OwnScores:
    """Score all documents. The ignored ones score 0, and so do not set the maximum that normalises."""
    zeros = np.zeros(len(collection.live), np.float32)
    passages = collection.passage_scores(query.vector, query.scoring.beta) if query.vector else []
    bm25 = collection.bm25_scores(query.terms) if query.terms else zeros
    model = collection.document_scores(passages) if passages else zeros
    bm25[list(query.ignored)] = model[list(query.ignored)] = 0
    return OwnScores(bm25, model, passages)


def citation_gains(collection: Collection, query: EncodedQuery, own: OwnScores) -> list[np.ndarray]:
    """Return how much better each document matches with its citing sentences: by words, and by meaning.

    A gain counts for more if more papers cite the document, and is divided by the best score that any
    document has by its own text.
    """
    citations = collection.citations
    assert citations is not None
    assert query.terms is not None
    extended_scores = citations.bm25_scores(query.terms.weights), citations.similarities(query.embedding)
    gains = []
    for scores, extended, lowest in zip((own.bm25, own.model), extended_scores, _LOWEST_GAINS, strict=True):
        gain, best = np.zeros_like(scores), scores.max() or extended.max(initial=0) or 1
        gain[citations.described] = (
            extended.clip(min=0) - scores[citations.described]
        ) * citations.confidence
        gains.append((gain / best).clip(min=lowest))
    return gains


def _citation_scores(collection: Collection, query: EncodedQuery, own: OwnScores) -> np.ndarray:
    """Return what the citations add to each document's score."""
    if not (collection.citations and (weights := query.citation_weights)):
        return np.zeros_like(own.bm25)
    if query.is_like:
        votes = np.sqrt(collection.citations.co_citations(query.ignored))
        return CO_CITATION_WEIGHT * votes / max(votes.max(), 1)
    by_words, by_meaning = citation_gains(collection, query, own)
    return weights.words * by_words + weights.meaning * by_meaning


def rank_documents(
    collection: Collection, query: EncodedQuery, top_k: int, filtered_out: DocumentNumbers
) -> Ranking:
    """Return the exact top k documents for a query, except for the ignored and the `filtered_out`.

    The filtered documents count towards the maxima that normalise the scores, so a filter changes no score.
    """
    left_out = np.append(filtered_out, query.ignored).astype(int)
    if not (query.vector or query.citation_weights):
        assert query.terms is not None
        documents, scores = collection.bm25_top_k(query.terms, top_k, left_out)
        return Ranking(documents, scores, np.zeros_like(scores))
    own = own_scores(collection, query)
    bm25_factor, model_factor = query.scoring.factors(own.bm25, own.model) if query.terms else (0.0, 1.0)
    by_citations = _citation_scores(collection, query, own)
    scores = bm25_factor * own.bm25 + model_factor * own.model + by_citations
    scores[left_out] = 0
    documents = top_k_indices(scores, top_k)
    return Ranking(
        documents, scores[documents], by_citations[documents], bm25_factor, model_factor, own.passages
    )
