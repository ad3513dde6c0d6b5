"""Evaluate search on a benchmark: BM25 alone, a model alone, and the two combined."""

import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from statistics import fmean
from typing import Any

from silversmith.infra.engine import Device, Shards, count_input, step
from silversmith.models.retrieval.encoders.vectors import Scoring
from silversmith.models.retrieval.index.citations import Citations
from silversmith.models.retrieval.index.collection import Collection
from silversmith.models.retrieval.index.segment import Segment
from silversmith.models.retrieval.search.fusion import NO_MODEL, EncodedQuery, default_scoring, rank_documents
from silversmith.models.retrieval.search.query_terms import query_terms
from silversmith.tasks.common.readers.decoding import UTF8_ONLY
from silversmith.tasks.common.readers.request import Request
from silversmith.tasks.retrieval.citations.steps import Ranker, write_with_weights
from silversmith.tasks.retrieval.config import DENSE_BETA
from silversmith.tasks.retrieval.evaluate.beir import JudgedQueries
from silversmith.tasks.retrieval.evaluate.metrics import METRICS, query_metrics
from silversmith.tasks.retrieval.index.corpus import Corpus, corpus_request, read_corpus
from silversmith.tasks.retrieval.index.documents import DocumentEncoder, encode
from silversmith.tasks.retrieval.index.segment_writer import write_segments, write_vectors

_BETAS = (0.0, 0.1, 0.25, 0.5, 1.0)
_MIXES = (0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9)
_ALPHAS = (1.0, 0.9, 0.7, 0.5, 0.3)

# Maps each ranking method, such as "bm25", to metrics: nDCG@10, recall@100, recall@1000 and latency in ms.
Figures = dict[str, dict[str, float]]


@dataclass(frozen=True)
class SearchQuality:
    """The results of evaluating search on a benchmark.

    Attributes:
        split: The name of the benchmark's split.
        queries: The count of judged queries.
        documents: The count of documents in the corpus.
        methods: The nDCG, recall and latency of BM25, then of the model alone, and then of their hybrid.
        scoring: The score weights with which the model was measured.
        unknown: The ids of the relevant documents that the corpus lacks.
        betas: The model's results for each beta (the weight of the keyphrase dimensions in its score).
        alphas: A sparse model's results for each level of pruning (the share of a vector's weight kept).
        megabytes: The size of the sparse index at each level of pruning.
    """

    split: str
    queries: int
    documents: int
    methods: Figures
    scoring: Scoring | None = None
    unknown: list[str] = field(default_factory=list)
    betas: dict[float, Figures] = field(default_factory=dict)
    alphas: dict[float, Figures] = field(default_factory=dict)
    megabytes: dict[float, float] = field(default_factory=dict)


class ScratchIndex:
    """A temporary index of a benchmark's corpus, with the queries encoded once for all measurements."""

    def __init__(
        self, folders: list[Path], collection: Collection, judged: JudgedQueries, encoder: Any
    ) -> None:
        self.folders, self.judged, self.collection = folders, judged, collection
        texts = list(judged.queries.values())
        self.terms = [query_terms(collection, text) for text in texts]
        self.vectors = encoder.encode_queries(texts) if encoder else [None] * len(texts)
        numbers = {document_id: number for number, document_id in enumerate(self.collection.ids)}
        self.own_documents = {query: [numbers[own]] for query, own in judged.own.items() if own in numbers}
        relevant = {paper for grades in judged.qrels.values() for paper, grade in grades.items() if grade}
        self.unknown = sorted(relevant - numbers.keys())

    def prune(self, encoder: DocumentEncoder, share: float) -> None:
        """Rebuild the index of sparse vectors, dropping each vector's smallest weights.

        Weights are kept from the largest down, until their sum reaches the fraction `share` of the vector's
        total.
        """
        for folder, segment in zip(self.folders, self.collection.segments, strict=True):
            write_vectors([segment.table], int(segment.first_passages[-1]), encoder, share, folder)
        self.collection = Collection(list(map(Segment, self.folders)), self.collection.citations)

    def measure(self, method: str, scoring: Scoring | None, depth: int = 1000) -> dict[str, float]:
        """Evaluate one ranking method, and return the mean nDCG@10, recall@100, recall@1000 and latency.

        The latency is in milliseconds per query, and excludes encoding the query.
        """
        scored, seconds = [], 0.0
        for query_id, terms, vector in zip(self.judged.queries, self.terms, self.vectors, strict=True):
            query = EncodedQuery.for_method(method, self.collection, terms, vector, scoring or NO_MODEL)
            query = replace(query, ignored=self.own_documents.get(query_id, []))
            started = time.perf_counter()
            ranking = rank_documents(self.collection, query, depth, [])
            seconds += time.perf_counter() - started
            ids = self.collection.ids[ranking.documents]
            scores = dict(zip(ids.tolist(), ranking.scores.tolist(), strict=True))
            scored.append(query_metrics(scores, self.judged.qrels.get(query_id, {})))
        means = {name: fmean(metrics[name] for metrics in scored) for name in METRICS}
        return means | {"milliseconds": 1000 * seconds / len(scored)}

    def hybrid_ndcg(self, scoring: Scoring) -> float:
        return self.measure(self.collection.methods[-1], scoring, 10)["ndcg_at_10"]

    def model_figures(self, scoring: Scoring) -> Figures:
        """Return the search metrics of the model alone, and of the model fused with BM25.

        Only the top ten hits are retrieved for each query.
        """
        return {method: self.measure(method, scoring, 10) for method in self.collection.methods[1:]}


@contextmanager
def _scratch_index(
    judged: JudgedQueries, corpus: Corpus, ranker: Ranker, device: Device
) -> Iterator[ScratchIndex]:
    count_input(len(judged.queries))
    with tempfile.TemporaryDirectory() as scratch, tempfile.TemporaryDirectory() as citations:
        write_segments(corpus.entries, ranker.encoder, 1, Path(scratch))
        folders = sorted(Path(scratch).iterdir())
        collection = Collection(list(map(Segment, folders)))
        if corpus.citations.count:
            write_with_weights(corpus.citations, collection, ranker, device, Path(citations))
            collection.citations = Citations(Path(citations))
        yield ScratchIndex(
            folders, collection, judged, ranker.encoder.load(device) if ranker.encoder else None
        )


def read_benchmark_corpus(
    corpus: str, is_neural: bool, encoding: str | None = UTF8_ONLY, with_citations: bool = False
) -> Corpus:
    """Read a benchmark's corpus and stem its documents. Any unreadable record is an error."""
    request = corpus_request(Request(encoding=encoding), None, is_neural)
    return read_corpus([corpus], request, 0, with_citations, "read benchmark")


def encoded_corpus(corpus: str, encoder: DocumentEncoder, device: Device) -> Shards:
    """Read a benchmark's corpus, and encode it with a model."""
    return encode(read_benchmark_corpus(corpus, encoder.is_neural).entries, encoder, device)


@step()
def tune(
    judged: JudgedQueries, entries: Shards, encoder: DocumentEncoder, scoring: Scoring, device: Device
) -> Scoring:
    """Grid-search two weights in `scoring`, for the best nDCG@10 of the model fused with BM25.

    `beta` weights the keyphrase dimensions in the model's score. `mix` is the model's share of the fused
    score. The given `scoring` wins a tie. `entries` has the corpus's encoded documents.
    """
    mixes = _MIXES if scoring.fusion == "normalised" else (scoring.mix,)
    # With a beta of 0, no hit would list its concepts.
    betas = [max(beta, DENSE_BETA) for beta in _BETAS]
    choices = [scoring, *(replace(scoring, beta=beta, mix=mix) for beta in betas for mix in mixes)]
    with _scratch_index(judged, Corpus(entries), Ranker(encoder, scoring), device) as index:
        return max(choices, key=index.hybrid_ndcg)


@step("compare")
def ndcg(
    judged: JudgedQueries, entries: Shards, encoder: DocumentEncoder, scoring: Scoring, device: Device
) -> float:
    """Return the nDCG@10 of the model fused with BM25. This score is used to compare versions of a model."""
    with _scratch_index(judged, Corpus(entries), Ranker(encoder, scoring), device) as index:
        return index.hybrid_ndcg(scoring)


@step()
def evaluate(
    judged: JudgedQueries,
    corpus: Corpus,
    encoder: DocumentEncoder | None,
    scoring: Scoring | None,
    device: Device,
) -> SearchQuality:
    """Evaluate BM25, the model, and the two combined, on the queries in `judged`.

    The model is also evaluated at several values of beta, which weights the keyphrase dimensions in its
    score. A sparse model is evaluated at several levels of pruning too.
    """
    with _scratch_index(judged, corpus, Ranker(encoder, scoring or NO_MODEL), device) as index:
        scoring = scoring and default_scoring(index.collection, scoring)
        methods = {method: index.measure(method, scoring) for method in index.collection.methods}
        quality = SearchQuality(
            judged.split, len(judged.queries), corpus.entries.count, methods, scoring, index.unknown
        )
        if encoder and scoring:
            quality.betas.update({beta: index.model_figures(replace(scoring, beta=beta)) for beta in _BETAS})
            for alpha in _ALPHAS if encoder.tokens else ():
                index.prune(encoder, alpha)
                quality.alphas[alpha] = index.model_figures(scoring)
                files = (file for folder in index.folders for file in folder.glob("vectors-*"))
                quality.megabytes[alpha] = sum(file.stat().st_size for file in files) / 1e6
    return quality
