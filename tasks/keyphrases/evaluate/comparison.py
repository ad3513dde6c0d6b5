"""Compare a newly trained extractor with the model's current default version (the "champion").

They are compared on gold keyphrases if there are any, and otherwise on the topics of held-out documents.

The built-in extractor has no topics, so only gold keyphrases can compare a trained extractor with it. Silver
labels cannot, since the trained ranker was fitted to them.
"""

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
    """Return a model's F1 on documents that a user has annotated with keyphrases or topics.

    If any document has gold keyphrases, the result is the mean of the exact-span F1 and the word-overlap F1.
    Otherwise it is the F1 of the predicted topics. It is None if there are no gold keyphrases and the model
    knows none of the documents' topics.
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
    """Return the F1 of a model's topic predictions for the documents.

    `context["topics"]` names the topics that the documents are labelled with. If the model was trained on
    other topics, it cannot be scored, and the result is None.
    """
    if (extractor := model.load(device)).topics != context["topics"]:
        return None
    with all_cores():
        return evaluation.measure_topics(extractor, rows_of(documents))


_ON_GOLD = Metric("gold_f1", "F1", "documents of --eval", gold_f1)
_ON_TOPICS = Metric("topic_f1", "topic F1", "held-out documents", topic_f1, scores_built_in=False)
_ADVANTAGE = (
    "it has learned this corpus's words and topics. "
    f"The gold phrases of {_ON_GOLD.fewest} documents in --eval would compare the two"
)


@step("validation set")
def _held_out_documents(documents: Shards, split: Split) -> Shards:
    """Return a sample of the held-out documents, each reduced to its markup-free text and its topics."""
    rows = sample((row for row in documents.rows() if split.is_held_out(row["key"])), _MAX_DOCUMENTS)
    labelled = ({name: row[name] for name in ("prose", "topics")} for row in rows)
    return write_shards(as_table(labelled, (split.draw(row["key"]) for row in rows)))


def comparison(
    gold: list[Gold], documents: Shards, topics: list[str], split: Split, device: Device
) -> Comparison:
    """Choose the data and the metric on which a new model is compared with the current one.

    `gold` has the documents that the user annotated for --eval, and they are used if there are any. Otherwise
    the models are compared on predicting the topics of a held-out sample of `documents`.
    """
    if gold:
        validation = ValidationSet(_ON_GOLD, store_table(as_table(map(asdict, gold))))
    else:
        validation = ValidationSet(_ON_TOPICS, _held_out_documents(documents, split), {"topics": topics})
    return Comparison(validation, (_ON_GOLD, _ON_TOPICS), device, _ADVANTAGE)
