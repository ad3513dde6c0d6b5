"""Measure BM25, CASPER and CASPER++ on a benchmark, with trec_eval's own code."""

import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from statistics import fmean
from typing import Any

from pytrec_eval import RelevanceEvaluator

from silversmith.infra.engine import Device, Shards, count_input, step
from silversmith.models.retrieval.encoders.vectors import METHODS, Scoring
from silversmith.models.retrieval.index.collection import Collection
from silversmith.models.retrieval.index.segment import Segment
from silversmith.models.retrieval.search.fusion import Asked, best_documents
from silversmith.models.retrieval.text.analysers import SCIENTIFIC, analyser_named
from silversmith.tasks.common.readers.files import UTF8_ONLY
from silversmith.tasks.common.readers.records import Request
from silversmith.tasks.retrieval.evaluate.beir import Judged
from silversmith.tasks.retrieval.index import encoding as indexing
from silversmith.tasks.retrieval.index.documents import DocumentEncoder
from silversmith.tasks.retrieval.index.segments import in_segments, stem_counts, write_segment, write_vectors

MEASURES = {"ndcg_cut_10": "ndcg_at_10", "recall_100": "recall_at_100", "recall_1000": "recall_at_1000"}

_BETAS = (0.0, 0.1, 0.25, 0.5, 1.0)
_MIXES = (0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9)
_ALPHAS = (1.0, 0.9, 0.7, 0.5, 0.3)

# For each method, its `MEASURES` and its milliseconds a query.
Figures = dict[str, dict[str, float]]


@dataclass(frozen=True)
class SearchQuality:
    """`betas` and `alphas` sweep the concepts' weight and the pruning. `megabytes` goes by alpha.

    `unknown` has the relevant documents that the corpus lacks.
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


class Trial:
    """An index in scratch folders, and the queries, which are encoded once for all settings."""

    def __init__(self, folders: list[Path], judged: Judged, encoder: Any) -> None:
        self.folders, self.judged, self.collection = folders, judged, Collection(list(map(Segment, folders)))
        texts, stems = list(judged.queries.values()), analyser_named(SCIENTIFIC).stems
        self.words = [self.collection.words(stems(text)) for text in texts]
        self.probes = encoder.probes(texts) if encoder else [None] * len(texts)
        numbers = {name: number for number, name in enumerate(self.collection.ids)}
        self.own = {query: [numbers[name]] for query, name in judged.own.items() if name in numbers}
        relevant = {name for grades in judged.qrels.values() for name, grade in grades.items() if grade}
        self.unknown = sorted(relevant - numbers.keys())

    def prune(self, encoder: DocumentEncoder, share: float) -> None:
        for folder, segment in zip(self.folders, self.collection.segments, strict=True):
            write_vectors([segment.table], int(segment.first_passages[-1]), encoder, share, folder)
        self.collection = Collection(list(map(Segment, self.folders)))

    def measure(self, method: str, scoring: Scoring | None, depth: int = 1000) -> dict[str, float]:
        """`milliseconds` is for a query that is already encoded."""
        run, seconds = {}, 0.0
        for query, words, probe in zip(self.judged.queries, self.words, self.probes, strict=True):
            asked = Asked(words)
            if scoring and method != "bm25":
                asked = Asked(None if method == "casper" else words, probe, scoring)
            started = time.perf_counter()
            ranked = best_documents(self.collection, asked, depth, [], self.own.get(query, []))
            seconds += time.perf_counter() - started
            run[query] = dict(
                zip(self.collection.ids[ranked.documents].tolist(), ranked.scores.tolist(), strict=True)
            )
        scored = RelevanceEvaluator(self.judged.qrels, {"ndcg_cut.10", "recall.100,1000"}).evaluate(run)
        # A query with no hits counts as zero.
        means = {
            ours: fmean(scored.get(query, {}).get(name, 0) for query in run)
            for name, ours in MEASURES.items()
        }
        return means | {"milliseconds": 1000 * seconds / len(run)}

    def ndcg(self, scoring: Scoring) -> float:
        return self.measure("casper++", scoring, 10)["ndcg_at_10"]

    def learned(self, scoring: Scoring) -> Figures:
        return {method: self.measure(method, scoring, 10) for method in METHODS[1:]}


@contextmanager
def _trial(
    judged: Judged, entries: Shards, encoder: DocumentEncoder | None, device: Device
) -> Iterator[Trial]:
    count_input(len(judged.queries))
    with tempfile.TemporaryDirectory() as scratch:
        segments = in_segments(entries, stem_counts(entries), encoder)
        groups = {Path(scratch, str(at)): shards for at, shards in enumerate(segments)}
        for folder, shards in groups.items():
            write_segment(shards, encoder, 1, folder)
        yield Trial(list(groups), judged, encoder.load(device) if encoder else None)


def read_corpus(corpus: str, is_neural: bool, encoding: str | None = UTF8_ONLY) -> Shards:
    return indexing.read_corpus(
        [corpus], Request(encoding=encoding), None, SCIENTIFIC, is_neural, 0, "read benchmark"
    )


def encoded_corpus(corpus: str, encoder: DocumentEncoder, device: Device) -> Shards:
    return indexing.encoded(read_corpus(corpus, encoder.is_neural), encoder, device)


@step()
def tune(
    judged: Judged, entries: Shards, encoder: DocumentEncoder, scoring: Scoring, device: Device
) -> Scoring:
    """The beta and the mix with CASPER++'s best nDCG@10."""
    mixes = _MIXES if scoring.fusion == "normalised" else (scoring.mix,)
    choices = [scoring, *(replace(scoring, beta=beta, mix=mix) for beta in _BETAS for mix in mixes)]
    with _trial(judged, entries, encoder, device) as trial:
        return max(choices, key=trial.ndcg)


@step("compare")
def ndcg(
    judged: Judged, entries: Shards, encoder: DocumentEncoder, scoring: Scoring, device: Device
) -> float:
    with _trial(judged, entries, encoder, device) as trial:
        return trial.ndcg(scoring)


@step()
def evaluate(
    judged: Judged, entries: Shards, encoder: DocumentEncoder | None, scoring: Scoring | None, device: Device
) -> SearchQuality:
    """Measure each method, and sweep beta and a sparse model's pruning."""
    with _trial(judged, entries, encoder, device) as trial:
        methods = {method: trial.measure(method, scoring) for method in (METHODS if encoder else METHODS[:1])}
        quality = SearchQuality(
            judged.split, len(judged.queries), entries.count, methods, scoring, trial.unknown
        )
        if encoder and scoring:
            quality.betas.update({beta: trial.learned(replace(scoring, beta=beta)) for beta in _BETAS})
            for alpha in _ALPHAS if encoder.tokens else ():
                trial.prune(encoder, alpha)
                quality.alphas[alpha] = trial.learned(scoring)
                files = (file for folder in trial.folders for file in folder.glob("vectors-*"))
                quality.megabytes[alpha] = sum(file.stat().st_size for file in files) / 1e6
    return quality
