"""Compare a new extractor with the champion, on gold phrases or on held-out documents' topics."""

from dataclasses import asdict
from typing import Any

import msgspec

from silversmith.infra.engine import Device, Shards, step, write_shards
from silversmith.tasks.common.dataset.holdout import Split, sample
from silversmith.tasks.common.registry.shared_model import SharedModel
from silversmith.tasks.common.registry.validation import (
    Comparison,
    Metric,
    ValidationSet,
    as_table,
    rows_of,
    store_table,
)
from silversmith.tasks.common.training.trainer import all_cores
from silversmith.tasks.keyphrases.data.documents import Gold
from silversmith.tasks.keyphrases.evaluate import evaluation

_MAX_DOCUMENTS = 500


@step("compare")
def gold_f1(documents: Shards, context: dict[str, Any], model: SharedModel, device: Device) -> float | None:
    """Return a model's mean span F1 on gold documents, or its topic F1 if they have only topics.

    The result is None if the documents have neither phrases nor any of the model's topics.
    """
    extractor = model.load(device)
    gold = msgspec.convert(rows_of(documents), list[Gold])
    if not any(document.phrases or document.topic in extractor.topics for document in gold):
        return None
    with all_cores():
        result = evaluation.evaluate(extractor, evaluation.analyse(extractor, gold), gold)
    return result["model"]["mean_f1"] if "model" in result else result["topic_f1"]


@step("compare")
def topic_f1(documents: Shards, context: dict[str, Any], model: SharedModel, device: Device) -> float | None:
    """Return a model's topic F1, or None if its topics are not those that label the documents."""
    if (extractor := model.load(device)).topics != context["topics"]:
        return None
    with all_cores():
        return evaluation.measure_topics(extractor, rows_of(documents))


_ON_GOLD = Metric("gold_f1", "F1", "documents of --eval", gold_f1)
_ON_TOPICS = Metric("topic_f1", "topic F1", "held-out documents", topic_f1)


@step("validation set")
def _held_out_documents(documents: Shards, split: Split) -> Shards:
    """Sample the held-out documents, and keep the prose and topics of each."""
    rows = sample((row for row in documents.rows() if split.is_held_out(row["key"])), _MAX_DOCUMENTS)
    labelled = ({name: row[name] for name in ("prose", "topics")} for row in rows)
    return write_shards(as_table(labelled, (split.draw(row["key"]) for row in rows)))


def comparison(
    gold: list[Gold], documents: Shards, topics: list[str], split: Split, device: Device
) -> Comparison:
    """Describe how to compare versions: on the gold documents if any, or else on held-out topics."""
    if gold:
        validation = ValidationSet(_ON_GOLD, store_table(as_table(map(asdict, gold))))
    else:
        validation = ValidationSet(_ON_TOPICS, _held_out_documents(documents, split), {"topics": topics})
    return Comparison(validation, (_ON_GOLD, _ON_TOPICS), device)
