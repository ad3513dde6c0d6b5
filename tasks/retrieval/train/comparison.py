"""Tune and evaluate a newly trained encoder on a benchmark.

This module also sets up the comparison that decides whether the encoder replaces the current registered
version.
"""

from dataclasses import replace
from typing import Any

from silversmith.infra import settings, storage
from silversmith.infra.engine import Device, Shards
from silversmith.infra.urls import absolute, redact
from silversmith.models.retrieval.encoders.vectors import Scoring
from silversmith.tasks.common.readers.checksums import checksum_of
from silversmith.tasks.common.readers.opening import File
from silversmith.tasks.common.registry.shared_model import SharedModel
from silversmith.tasks.common.registry.validation import (
    Comparison,
    Metric,
    ValidationSet,
    as_table,
    rows_of,
    store_table,
)
from silversmith.tasks.retrieval.evaluate import evaluation
from silversmith.tasks.retrieval.evaluate.beir import Benchmark, JudgedQueries
from silversmith.tasks.retrieval.index.corpus import Corpus
from silversmith.tasks.retrieval.index.documents import encoder_of, scoring_of
from silversmith.tasks.retrieval.train.validation import held_out_mrr


def tune_and_evaluate(
    model: SharedModel, benchmark: Benchmark | None, beta: float, fusion: str, device: Device
) -> tuple[Scoring, evaluation.SearchQuality | None]:
    """Tune the model's scoring settings on a benchmark's dev or train split, and evaluate on its test split.

    Return the settings and the test results. With no benchmark, the settings use `beta` and `fusion` as
    given, and the results are None.
    """
    scoring = replace(scoring_of(model), beta=beta, fusion=fusion)
    if not benchmark:
        return scoring, None
    encoder = encoder_of(model, "int8")
    entries = evaluation.encoded_corpus(benchmark.corpus, encoder, device)
    if benchmark.tuning:
        scoring = evaluation.tune(benchmark.tuning, entries, encoder, scoring, device)
    return scoring, evaluation.evaluate(benchmark.test, Corpus(entries), encoder, scoring, device)


def _benchmark_ndcg(
    queries: Shards, context: dict[str, Any], model: SharedModel, device: Device
) -> float | None:
    """Return a model's nDCG@10 on stored benchmark queries, or None if the benchmark's corpus is gone.

    The corpus is too large to store with a model, so it is read from the URL in `context`.
    """
    if not storage.exists(corpus := settings.resolved(context["corpus"])):
        return None
    rows, encoder = rows_of(queries), encoder_of(model, "int8")
    texts, grades, own = (
        {row["id"]: row[name] for row in rows if row[name]} for name in ("text", "grades", "own")
    )
    entries = evaluation.encoded_corpus(corpus, encoder, device)
    return evaluation.ndcg(JudgedQueries("", texts, grades, own), entries, encoder, scoring_of(model), device)


_ON_TRIPLETS = Metric("mrr", "MRR", "held-out triplets", held_out_mrr)
_ON_BENCHMARK = Metric("ndcg", "nDCG@10", "queries of --eval", _benchmark_ndcg)


def _benchmark_set(benchmark: Benchmark) -> ValidationSet:
    """Store the benchmark's queries as a validation set, on which versions of a model are compared.

    The dev or train queries are used if there are any, and otherwise the test queries.
    """
    judged = benchmark.tuning or benchmark.test
    rows = (
        {"id": query, "text": text, "grades": judged.qrels.get(query), "own": judged.own.get(query)}
        for query, text in judged.queries.items()
    )
    # With the checksum, an edited corpus counts as a new validation set, so the models are compared again.
    corpus = {
        "corpus": redact(settings.portable(absolute(benchmark.corpus))),
        "checksum": checksum_of(File(benchmark.corpus, "corpus")),
    }
    return ValidationSet(_ON_BENCHMARK, store_table(as_table(rows)), corpus)


def champion_comparison(benchmark: Benchmark | None, triplets: Shards, device: Device) -> Comparison:
    """Set up the comparison that decides whether a new model replaces the current version (the champion).

    The metric is nDCG@10 on the benchmark if there is one, and otherwise MRR on the validation triplets.
    """
    validation_set = _benchmark_set(benchmark) if benchmark else ValidationSet(_ON_TRIPLETS, triplets)
    return Comparison(validation_set, (_ON_TRIPLETS, _ON_BENCHMARK), device)
