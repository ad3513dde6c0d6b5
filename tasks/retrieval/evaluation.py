"""Measure BM25, CASPER and CASPER++ on a benchmark, with trec_eval's own code."""

import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, replace
from pathlib import Path
from statistics import fmean
from typing import Any

from pytrec_eval import RelevanceEvaluator

from silversmith.models.retrieval.index import Index
from silversmith.models.retrieval.vectors import METHODS, Scoring
from silversmith.tasks.jobs import Desk, Job
from silversmith.tasks.retrieval.benchmarks import Judged
from silversmith.tasks.retrieval.indexing import Vectoriser, invert, invert_vectors
from silversmith.tasks.shards import Output, Shard
from silversmith.tasks.stages import Runner, Stage

MEASURES = {"ndcg_cut_10": "ndcg_at_10", "recall_100": "recall_at_100", "recall_1000": "recall_at_1000"}

_BETAS = (0.0, 0.1, 0.25, 0.5, 1.0)
_MIXES = (0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9)
_ALPHAS = (1.0, 0.9, 0.7, 0.5, 0.3)


class _Trial:
    """An index in a scratch folder, and the queries, which are encoded once for all settings."""

    def __init__(
        self, folder: Path, shards: list[Shard], vectoriser: Vectoriser | None, judged: Judged
    ) -> None:
        invert(shards, vectoriser, 1, folder)
        self.folder, self.judged, self.index = folder, judged, Index(folder, None)
        self.encoder = vectoriser.model.load() if vectoriser else None
        texts = list(judged.queries.values())
        self.vectors = self.encoder._vectors(texts) if self.encoder else [None] * len(texts)

    def measure(self, method: str, scoring: Scoring | None, depth: int = 1000) -> dict[str, float]:
        """`milliseconds` is for a query that is already encoded."""
        run, seconds = {}, 0.0
        for (query, text), vector in zip(self.judged.queries.items(), self.vectors, strict=True):
            asked = (
                self.encoder._as_query(vector, scoring.beta)
                if self.encoder and scoring and method != "bm25"
                else None
            )
            started = time.perf_counter()
            ranked = self.index._rank(None if method == "casper" else text, asked, scoring, depth)
            seconds += time.perf_counter() - started
            run[query] = dict(
                zip(self.index._ids[ranked.documents].tolist(), ranked.scores.tolist(), strict=True)
            )
        scored = RelevanceEvaluator(self.judged.qrels, {"ndcg_cut.10", "recall.100,1000"}).evaluate(run)
        # A query with no hits counts as zero.
        means = {
            ours: fmean(scored.get(query, {}).get(name, 0) for query in run)
            for name, ours in MEASURES.items()
        }
        return means | {"milliseconds": 1000 * seconds / len(run)}

    def megabytes(self, name: str) -> float:
        return sum(file.stat().st_size for file in self.folder.glob(f"{name}-*")) / 1e6


@contextmanager
def _trial(
    desk: Desk, shards: list[Shard], vectoriser: Vectoriser | None, judged: Judged
) -> Iterator[_Trial]:
    desk.rows_in = len(judged.queries)
    with tempfile.TemporaryDirectory() as scratch:
        yield _Trial(Path(scratch), shards, vectoriser, judged)


def _tune(
    desk: Desk, shards: list[Shard], vectoriser: Vectoriser, judged: Judged, scoring: Scoring
) -> dict[str, Any]:
    mixes = _MIXES if scoring.fusion == "normalised" else (scoring.mix,)
    choices = [scoring, *(replace(scoring, beta=beta, mix=mix) for beta in _BETAS for mix in mixes)]
    with _trial(desk, shards, vectoriser, judged) as trial:
        return asdict(max(choices, key=lambda one: trial.measure("casper++", one, 10)["ndcg_at_10"]))


def tune(
    runner: Runner, entries: Output, vectoriser: Vectoriser, judged: Judged, scoring: Scoring
) -> Scoring:
    """The beta and the mix with CASPER++'s best nDCG@10."""
    arguments = (entries.shards, vectoriser, judged, scoring)
    return Scoring(
        **runner.run(Stage("tune", 1), [Job(arguments, _tune, arguments)], vectoriser.model.device).values[0]
    )


def _evaluate(
    desk: Desk, shards: list[Shard], vectoriser: Vectoriser | None, judged: Judged, scoring: Scoring | None
) -> dict[str, Any]:
    with _trial(desk, shards, vectoriser, judged) as trial:
        trial.measure("bm25", None, 10)  # Compiles the kernels, which is not to be timed.
        methods = {
            method: trial.measure(method, scoring) for method in (METHODS if vectoriser else METHODS[:1])
        }
        result = {
            "split": judged.split,
            "queries": desk.rows_in,
            "documents": len(trial.index),
            "methods": methods,
        }
        if not (vectoriser and scoring):
            return result

        def both(chosen: Scoring) -> dict[str, Any]:
            return {method: trial.measure(method, chosen, 10) for method in METHODS[1:]}

        betas = [{"beta": beta, **both(replace(scoring, beta=beta))} for beta in _BETAS]
        alphas = []
        for alpha in _ALPHAS:
            invert_vectors(shards, vectoriser, alpha, trial.folder)
            trial.index = Index(trial.folder, None)
            alphas.append({"alpha": alpha, "megabytes": trial.megabytes("vectors"), **both(scoring)})
    return result | {"scoring": asdict(scoring), "betas": betas, "alphas": alphas}


def evaluate(
    runner: Runner, entries: Output, vectoriser: Vectoriser | None, judged: Judged, scoring: Scoring | None
) -> dict[str, Any]:
    arguments = (entries.shards, vectoriser, judged, scoring)
    job, device = Job(arguments, _evaluate, arguments), vectoriser.model.device if vectoriser else "cpu"
    return runner.run(Stage("evaluate-search", 1), [job], device, "evaluate").values[0]
