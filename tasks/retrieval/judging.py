"""Set a trained encoder's scoring, measure it, and say how it is compared with the champion."""

from dataclasses import replace

from silversmith.infra.engine import Device, Folder, Shards
from silversmith.models.retrieval.vectors import Scoring
from silversmith.tasks.common.promotion.loading import trained_model
from silversmith.tasks.common.promotion.sharing import Comparison, SharedModel
from silversmith.tasks.common.reading.files import File
from silversmith.tasks.common.reading.finding import content_key
from silversmith.tasks.retrieval import evaluation
from silversmith.tasks.retrieval.benchmarks import Benchmark, Judged
from silversmith.tasks.retrieval.entries import encoder_of, scoring_of
from silversmith.tasks.retrieval.held_back import held_back_mrr


def tuned(
    model: Folder, benchmark: Benchmark | None, beta: float, fusion: str, device: Device
) -> tuple[Scoring, evaluation.SearchQuality | None]:
    """The scoring that suits the benchmark's tuning split, and the quality on its test split."""
    shared = trained_model(model, "retrieval")
    scoring = replace(scoring_of(shared), beta=beta, fusion=fusion)
    if not benchmark:
        return scoring, None
    encoder = encoder_of(shared, "int8")
    entries = evaluation.encoded_corpus(benchmark.corpus, encoder, device)
    if benchmark.tuning:
        scoring = evaluation.tune(benchmark.tuning, entries, encoder, scoring, device)
    return scoring, evaluation.evaluate(benchmark.test, entries, encoder, scoring, device)


def _benchmark_ndcg(judged: Judged, corpus: File, checksum: str, model: SharedModel, device: Device) -> float:
    """The corpus's `checksum` makes a change in it a reason to compare again."""
    encoder = encoder_of(model, "int8")
    entries = evaluation.encoded_corpus(corpus.url, encoder, device)
    return evaluation.ndcg(judged, entries, encoder, scoring_of(model), device)


def comparison(benchmark: Benchmark | None, triplets: Shards, most: int, device: Device) -> Comparison:
    if not benchmark:
        return Comparison("MRR", held_back_mrr, (triplets, most), device, held_back=True)
    corpus = File(benchmark.corpus, "corpus")
    data = (benchmark.tuning or benchmark.test, corpus, content_key(corpus))
    return Comparison("nDCG@10", _benchmark_ndcg, data, device)
