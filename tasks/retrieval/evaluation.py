"""Measure BM25, CASPER and CASPER++ on a benchmark, with trec_eval's own code."""

import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from statistics import fmean

from pytrec_eval import RelevanceEvaluator

from silversmith.infra.engine import Device, Shards, count_input, step
from silversmith.models.retrieval.index import Index
from silversmith.models.retrieval.vectors import METHODS, Scoring
from silversmith.tasks.common.reading.records import Request
from silversmith.tasks.retrieval.benchmarks import Judged
from silversmith.tasks.retrieval.indexing import DocumentEncoder, encoded, read_corpus
from silversmith.tasks.retrieval.inverting import invert_vectors, write_index

MEASURES = {"ndcg_cut_10": "ndcg_at_10", "recall_100": "recall_at_100", "recall_1000": "recall_at_1000"}

_BETAS = (0.0, 0.1, 0.25, 0.5, 1.0)
_MIXES = (0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9)
_ALPHAS = (1.0, 0.9, 0.7, 0.5, 0.3)

# For each method, its `MEASURES` and its milliseconds a query.
Figures = dict[str, dict[str, float]]


@dataclass(frozen=True)
class SearchQuality:
    """`betas` and `alphas` sweep the concepts' weight and the pruning. `megabytes` goes by alpha."""

    split: str
    queries: int
    documents: int
    methods: Figures
    scoring: Scoring | None = None
    betas: dict[float, Figures] = field(default_factory=dict)
    alphas: dict[float, Figures] = field(default_factory=dict)
    megabytes: dict[float, float] = field(default_factory=dict)


class _Trial:
    """An index in a scratch folder, and the queries, which are encoded once for all settings."""

    def __init__(self, folder: Path, judged: Judged, encoder: DocumentEncoder | None, device: Device) -> None:
        self.folder, self.judged, self.index = folder, judged, Index(folder, None)
        self.encoder = encoder.load(device) if encoder else None
        texts = list(judged.queries.values())
        self.vectors = self.encoder.vectors(texts) if self.encoder else [None] * len(texts)

    def measure(self, method: str, scoring: Scoring | None, depth: int = 1000) -> dict[str, float]:
        """`milliseconds` is for a query that is already encoded."""
        run, seconds = {}, 0.0
        for (query, text), vector in zip(self.judged.queries.items(), self.vectors, strict=True):
            asked = (
                self.encoder.as_query(vector, scoring.beta)
                if self.encoder and scoring and method != "bm25"
                else None
            )
            started = time.perf_counter()
            ranked = self.index.best_documents(None if method == "casper" else text, asked, scoring, depth)
            seconds += time.perf_counter() - started
            run[query] = dict(
                zip(self.index.ids[ranked.documents].tolist(), ranked.scores.tolist(), strict=True)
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
) -> Iterator[_Trial]:
    count_input(len(judged.queries))
    with tempfile.TemporaryDirectory() as scratch:
        write_index(entries.parts, encoder, 1, Path(scratch))
        yield _Trial(Path(scratch), judged, encoder, device)


def encoded_corpus(corpus: str, encoder: DocumentEncoder | None, device: Device) -> Shards:
    return encoded(
        read_corpus([corpus], Request(), None, bool(encoder), 0, "read benchmark"), encoder, device
    )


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
    """Measure each method, and sweep beta and the pruning."""
    with _trial(judged, entries, encoder, device) as trial:
        trial.measure("bm25", None, 10)  # Compiles the kernels, which is not to be timed.
        methods = {method: trial.measure(method, scoring) for method in (METHODS if encoder else METHODS[:1])}
        quality = SearchQuality(judged.split, len(judged.queries), entries.count, methods, scoring)
        if encoder and scoring:
            quality.betas.update({beta: trial.learned(replace(scoring, beta=beta)) for beta in _BETAS})
            for alpha in _ALPHAS:
                invert_vectors(entries.parts, encoder, alpha, trial.folder)
                trial.index = Index(trial.folder, None)
                quality.alphas[alpha] = trial.learned(scoring)
                quality.megabytes[alpha] = (
                    sum(file.stat().st_size for file in trial.folder.glob("vectors-*")) / 1e6
                )
    return quality
