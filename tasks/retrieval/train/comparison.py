"""Set a trained encoder's scoring, measure it, and say how it is compared with the champion."""

from dataclasses import replace
from typing import Any

from silversmith.infra import settings, storage
from silversmith.infra.engine import Device, Folder, Shards
from silversmith.infra.urls import absolute, redact
from silversmith.models.retrieval.encoders.vectors import Scoring
from silversmith.tasks.common.dataset.holdout import Split
from silversmith.tasks.common.readers.file_discovery import content_key
from silversmith.tasks.common.readers.files import File
from silversmith.tasks.common.registry.lookup import trained_model
from silversmith.tasks.common.registry.shared_model import SharedModel
from silversmith.tasks.common.registry.validation import (
    Comparison,
    Measure,
    ValidationSet,
    as_table,
    rows_of,
    shared,
)
from silversmith.tasks.retrieval.evaluate import evaluation
from silversmith.tasks.retrieval.evaluate.beir import Benchmark, Judged
from silversmith.tasks.retrieval.index.documents import encoder_of, scoring_of
from silversmith.tasks.retrieval.train.validation import held_back_mrr, validation_rows


def tuned(
    model: Folder, benchmark: Benchmark | None, beta: float, fusion: str, device: Device
) -> tuple[Scoring, evaluation.SearchQuality | None]:
    """The scoring that suits the benchmark's tuning split, and the quality on its test split."""
    trained = trained_model(model, "retrieval")
    scoring = replace(scoring_of(trained), beta=beta, fusion=fusion)
    if not benchmark:
        return scoring, None
    encoder = encoder_of(trained, "int8")
    entries = evaluation.encoded_corpus(benchmark.corpus, encoder, device)
    if benchmark.tuning:
        scoring = evaluation.tune(benchmark.tuning, entries, encoder, scoring, device)
    return scoring, evaluation.evaluate(benchmark.test, entries, encoder, scoring, device)


def _benchmark_ndcg(
    queries: Shards, context: dict[str, Any], model: SharedModel, device: Device
) -> float | None:
    """A benchmark's corpus is too large to keep, so it is read from where it was. It may be gone."""
    if not storage.exists(corpus := settings.resolved(context["corpus"])):
        return None
    rows, encoder = rows_of(queries), encoder_of(model, "int8")
    texts, grades, own = (
        {row["id"]: row[name] for row in rows if row[name]} for name in ("text", "grades", "own")
    )
    entries = evaluation.encoded_corpus(corpus, encoder, device)
    return evaluation.ndcg(Judged("", texts, grades, own), entries, encoder, scoring_of(model), device)


_ON_TRIPLETS = Measure("mrr", "MRR", "held-out triplets", held_back_mrr)
_ON_BENCHMARK = Measure("ndcg", "nDCG@10", "queries of --eval", _benchmark_ndcg)


def _benchmark_set(benchmark: Benchmark) -> ValidationSet:
    judged = benchmark.tuning or benchmark.test
    rows = (
        {"id": query, "text": text, "grades": judged.qrels.get(query), "own": judged.own.get(query)}
        for query, text in judged.queries.items()
    )
    # With its checksum, a change in the corpus is a reason to compare again.
    corpus = {
        "corpus": redact(settings.portable(absolute(benchmark.corpus))),
        "checksum": content_key(File(benchmark.corpus, "corpus")),
    }
    return ValidationSet(_ON_BENCHMARK, shared(as_table(rows)), corpus)


def comparison(
    benchmark: Benchmark | None, triplets: Shards, most: int, split: Split, device: Device
) -> Comparison:
    """On the benchmark's tuning queries if there is one, and else on held-out triplets."""
    if benchmark:
        own = _benchmark_set(benchmark)
    else:
        own = ValidationSet(_ON_TRIPLETS, validation_rows(triplets, split, most))
    return Comparison(own, (_ON_TRIPLETS, _ON_BENCHMARK), device)
