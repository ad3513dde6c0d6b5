"""Learn how much an index's citations should count, from the citing sentences of held-out papers.

A held-out sentence is a query whose answers are the papers that it cites. The weights that rank those best
would bury the papers that nobody has cited yet, so the queries for such papers set a limit.
"""

import tempfile
from collections.abc import Sequence
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from silversmith.infra.engine.hashing import draw
from silversmith.models.retrieval.encoders.vectors import Scoring
from silversmith.models.retrieval.index.citations import Citations, CitationWeights
from silversmith.models.retrieval.index.collection import Collection
from silversmith.models.retrieval.index.embeddings import Embeddings
from silversmith.models.retrieval.index.postings import top_k_indices
from silversmith.models.retrieval.search.fusion import EncodedQuery, citation_gains, own_scores
from silversmith.models.retrieval.search.query_terms import query_terms
from silversmith.models.retrieval.search.query_vectors import DenseQuery, QueryVector
from silversmith.tasks.retrieval.citations.writer import Links, document_numbers, write_citations

# The weights of an index with too few citing sentences to learn from. `benchmarks/retrieval/citations.py`
# prints what a large corpus learns.
_DEFAULT_WORDS, _DEFAULT_MEANING = 0.35, 0.1
_HELD_OUT_SHARE, _MAX_QUERIES = 0.15, 3000
# Learning needs this many held-out sentences that cite only uncited papers, and as many others.
_MIN_QUERIES = 50
# How much of their nDCG@10 the queries for uncited papers may lose.
_ALLOWED_LOSS = 0.004
_MIXES = (0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9)
_WORDS = (0.0, 0.1, 0.2, 0.25, 0.3, 0.35, 0.4, 0.5, 0.6, 0.8)
_MEANINGS = (0.0, 0.05, 0.1, 0.2, 0.3)
_CANDIDATES, _DEPTH = 100, 10
_DISCOUNTS = 1 / np.log2(np.arange(_DEPTH) + 2)


class HeldOutQueries(NamedTuple):
    """The likeliest documents of each held-out sentence, scored without the held-out papers' citations.

    Attributes:
        scores: Queries × candidates × 4: BM25, the model, and the citations' gains by words and by meaning.
        is_relevant: Queries × candidates: whether the sentence cites the candidate.
        relevant: How many indexed papers each sentence cites.
        is_unseen: Whether none of those papers has another citing sentence.
    """

    scores: np.ndarray
    is_relevant: np.ndarray
    relevant: np.ndarray
    is_unseen: np.ndarray

    def ndcgs(self, weights: CitationWeights) -> np.ndarray:
        """Return each query's nDCG@10 under these weights."""
        factors = np.array([1 - weights.mix, weights.mix, weights.words, weights.meaning], np.float32)
        totals = self.scores @ factors
        top = np.argsort(-totals, axis=1, kind="stable")[:, :_DEPTH]
        ideal = _DISCOUNTS.cumsum()[self.relevant.clip(max=_DEPTH) - 1]
        return np.take_along_axis(self.is_relevant & (totals > 0), top, 1) @ _DISCOUNTS / ideal


def default_weights(scoring: Scoring, sentences: int) -> CitationWeights:
    return CitationWeights(scoring.mix, _DEFAULT_WORDS, _DEFAULT_MEANING, 0, sentences)


def _candidates(collection: Collection, query: EncodedQuery) -> tuple[np.ndarray, np.ndarray]:
    """Return the documents that could reach a query's top ten under some weights, and their four scores."""
    own = own_scores(collection, query)
    normalised = [scores / (scores.max() or 1) for scores in (own.bm25, own.model)]
    scores = np.stack([*normalised, *citation_gains(collection, query, own)], 1)
    scores[list(query.ignored)] = 0
    by_text = scores[:, 0] + scores[:, 1]
    rankings = by_text, by_text + scores[:, 2] + scores[:, 3] / 2
    documents = np.unique(np.concatenate([top_k_indices(ranking, _CANDIDATES // 2) for ranking in rankings]))
    return documents, scores[documents]


def _scored(
    collection: Collection,
    queries: Sequence[EncodedQuery],
    answers: Sequence[np.ndarray],
    is_unseen: np.ndarray,
) -> HeldOutQueries:
    scores = np.zeros((len(queries), _CANDIDATES, 4), np.float32)
    is_relevant = np.zeros(scores.shape[:2], bool)
    for number, (query, cited) in enumerate(zip(queries, answers, strict=True)):
        documents, found = _candidates(collection, query)
        scores[number, : len(found)], is_relevant[number, : len(found)] = found, np.isin(documents, cited)
    return HeldOutQueries(scores, is_relevant, np.array(list(map(len, answers))), is_unseen)


def _query_vectors(sentences: pa.Table, collection: Collection, encoder: Any) -> Sequence[QueryVector | None]:
    if collection.is_dense:
        return list(map(DenseQuery, Embeddings.unpacked(sentences["vector"].to_pylist()).rows()))
    return encoder.encode_queries(sentences["text"].to_pylist()) if encoder else [None] * len(sentences)


def _held_out_queries(
    table: pa.Table, links: Links, collection: Collection, encoder: Any, scoring: Scoring
) -> HeldOutQueries | None:
    """Hold out some citing papers, and search for their sentences. Return None if there are too few."""
    papers = table["citing"].to_pylist()
    is_held_out = np.array([draw("held out", paper) < _HELD_OUT_SHARE for paper in papers])
    by_sentences = links.of_sentences(table)
    held_out, kept = (by_sentences.where(is_held_out[by_sentences.rows] == side) for side in (True, False))
    rows = sorted(set(held_out.rows.tolist()), key=lambda row: draw(table["text"][row].as_py()))[
        :_MAX_QUERIES
    ]
    answers, described = [held_out.documents[held_out.rows == row] for row in rows], set(kept.documents)
    is_unseen = np.array([described.isdisjoint(cited) for cited in answers], bool)
    if min(is_unseen.sum(), (~is_unseen).sum()) < _MIN_QUERIES:
        return None
    sentences = table.take(rows)
    vectors = _query_vectors(sentences, collection, encoder)
    # A sentence would find its own paper, which a real query has not.
    sources = document_numbers(sentences["citing"], collection)
    queries = [
        EncodedQuery(query_terms(collection, text), vector, scoring, ignored=[source] * int(source >= 0))
        for text, vector, source in zip(sentences["text"].to_pylist(), vectors, sources, strict=True)
    ]
    with tempfile.TemporaryDirectory() as scratch:
        write_citations(table, kept, collection, Path(scratch))
        default_weights(scoring, 0).write(Path(scratch))
        return _scored(Collection(collection.segments, Citations(Path(scratch))), queries, answers, is_unseen)


def best_weights(queries: HeldOutQueries, start: CitationWeights, mixes: Sequence[float]) -> CitationWeights:
    """Return the weights with the best nDCG@10, among those that cost the uncited papers almost nothing.

    The nDCG@10 of all queries and that of the queries for uncited papers count equally. The cost is measured
    against a search with no citations, and with the mix of `start`.
    """
    without = replace(start, words=0, meaning=0, queries=len(queries.scores))
    floor = queries.ndcgs(without)[queries.is_unseen].mean() - _ALLOWED_LOSS

    def quality(weights: CitationWeights) -> tuple[bool, float]:
        ndcgs = queries.ndcgs(weights)
        of_unseen = ndcgs[queries.is_unseen].mean()
        return of_unseen >= floor, ndcgs.mean() + of_unseen

    grid = product(mixes, _WORDS, _MEANINGS)
    choices = (replace(without, mix=mix, words=words, meaning=meaning) for mix, words, meaning in grid)
    return max([without, *choices], key=quality)


def learn_weights(
    table: pa.Table, links: Links, collection: Collection, encoder: Any, scoring: Scoring
) -> CitationWeights:
    """Return the weights for an index with these citations. `encoder` is its model, or None."""
    start = default_weights(scoring, len(table) - table["text"].null_count)
    queries = _held_out_queries(table, links, collection, encoder, scoring)
    return best_weights(queries, start, _MIXES if encoder else [0.0]) if queries else start
