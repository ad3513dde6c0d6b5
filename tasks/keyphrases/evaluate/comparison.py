"""What a new extractor and the champion are compared on."""

from dataclasses import asdict
from typing import Any

from silversmith.infra.engine import Device, Shards, step, write_shards
from silversmith.tasks.common.dataset.holdout import Split, sample
from silversmith.tasks.common.registry.shared_model import SharedModel
from silversmith.tasks.common.registry.validation import (
    Comparison,
    Measure,
    ValidationSet,
    as_table,
    rows_of,
    shared,
)
from silversmith.tasks.common.training.trainer import all_cores
from silversmith.tasks.keyphrases.data.documents import Gold
from silversmith.tasks.keyphrases.evaluate import evaluation
from silversmith.tasks.keyphrases.train.inspect import measure_topics

_MOST_DOCUMENTS = 500


@step("compare")
def gold_f1(documents: Shards, context: dict[str, Any], model: SharedModel, device: Device) -> float | None:
    """Mean span F1, or topic F1 if the gold documents have topics alone."""
    extractor = model.load(device)
    gold = [
        Gold(
            row["id"], row["text"], row["topic"], row["phrases"], row["spans"] and [*map(tuple, row["spans"])]
        )
        for row in rows_of(documents)
    ]
    if not any(document.phrases or document.topic in extractor.topics for document in gold):
        return None
    with all_cores():
        result = evaluation.evaluate(extractor, evaluation.analyse(extractor, gold), gold)
    return result["model"]["mean_f1"] if "model" in result else result["topic_f1"]


@step("compare")
def topic_f1(documents: Shards, context: dict[str, Any], model: SharedModel, device: Device) -> float | None:
    """Topic F1 cannot compare models that have different topics."""
    if (extractor := model.load(device)).topics != context["topics"]:
        return None
    with all_cores():
        return measure_topics(extractor, rows_of(documents))


_ON_GOLD = Measure("gold_f1", "F1", "documents of --eval", gold_f1)
_ON_TOPICS = Measure("topic_f1", "topic F1", "held-out documents", topic_f1)


@step("validation set")
def _held_out_documents(documents: Shards, split: Split) -> Shards:
    rows = sample((row for row in documents.rows() if split.holds_back(row["key"])), _MOST_DOCUMENTS)
    labelled = ({name: row[name] for name in ("prose", "topics")} for row in rows)
    return write_shards(as_table(labelled, (split.draw(row["key"]) for row in rows)))


def comparison(
    gold: list[Gold] | None, documents: Shards, topics: list[str], split: Split, device: Device
) -> Comparison:
    """On the gold documents if there are any, and else on the topics of held-out ones."""
    if gold:
        own = ValidationSet(_ON_GOLD, shared(as_table(map(asdict, gold))))
    else:
        own = ValidationSet(_ON_TOPICS, _held_out_documents(documents, split), {"topics": topics})
    return Comparison(own, (_ON_GOLD, _ON_TOPICS), device)
