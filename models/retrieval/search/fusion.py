"""Rank an index's documents by BM25, by a model's vectors, or by a fusion of the two scores."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from silversmith.models.retrieval.encoders.vectors import Scoring
from silversmith.models.retrieval.index.collection import Collection, QueryTerms
from silversmith.models.retrieval.index.postings import top_k_indices
from silversmith.models.retrieval.search.query_vectors import QueryVector

DocumentNumbers = np.ndarray | list[int]

_NO_MODEL = Scoring(0, "sum", 0)


@dataclass(frozen=True)
class EncodedQuery:
    """A query that is ready to score: by its `terms` with BM25, by its `vector` with a model, or by both."""

    terms: QueryTerms | None
    vector: QueryVector | None = None
    scoring: Scoring = _NO_MODEL


@dataclass(frozen=True)
class Ranking:
    """A query's best documents, as positions in the index, and their scores, best first.

    A score is `bm25_factor` * BM25's score + `model_factor` * the model's score. `passage_scores` has the
    model's score of every passage, in one array for each segment (stored part) of the index.
    """

    documents: np.ndarray
    scores: np.ndarray
    bm25_factor: float
    model_factor: float
    passage_scores: Sequence[np.ndarray] = ()


def rank_documents(
    collection: Collection,
    query: EncodedQuery,
    top_k: int,
    filtered_out: DocumentNumbers,
    ignored: DocumentNumbers,
) -> Ranking:
    """Return the exact top k documents for a query, except for those in `filtered_out` or `ignored`.

    Hybrid ranking normalises BM25's scores and the model's scores by their maximum over the documents. The
    two lists differ in how they affect that maximum:

    - `filtered_out` documents count towards the maximum, so that a filter never changes other scores.
    - `ignored` documents do not. A search for documents similar to X uses this to leave out X itself.
    """
    if query.vector is None:
        assert query.terms is not None
        left_out = np.append(filtered_out, ignored).astype(int)
        return Ranking(*collection.bm25_top_k(query.terms, top_k, left_out), 1.0, 0.0)
    passage_scores = collection.passage_scores(query.vector, query.scoring.beta)
    scores = collection.document_scores(passage_scores)
    scores[ignored] = 0
    bm25_factor, model_factor = 0.0, 1.0
    if query.terms:
        bm25_scores = collection.bm25_scores(query.terms)
        bm25_scores[ignored] = 0
        bm25_factor, model_factor = query.scoring.factors(bm25_scores, scores)
        scores = bm25_factor * bm25_scores + model_factor * scores
    scores[filtered_out] = 0
    documents = top_k_indices(scores, top_k)
    return Ranking(documents, scores[documents], bm25_factor, model_factor, passage_scores)
