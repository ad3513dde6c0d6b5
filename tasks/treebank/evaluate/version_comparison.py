"""Compare a new model version with the current best (the champion), by label accuracy on held-out words."""

from typing import Any

import pyarrow as pa

from silversmith.infra.engine import Device, Shards, step, write_shards
from silversmith.tasks.common.registry.shared_model import SharedModel
from silversmith.tasks.common.registry.validation import Comparison, Metric, ValidationSet
from silversmith.tasks.treebank.data.sampling import held_out_sample

_MAX_VALIDATION_WORDS = 20_000


@step("compare")
def label_accuracy(
    words: Shards, context: dict[str, Any], model: SharedModel, device: Device
) -> float | None:
    """Return the share of words whose annotated label the model predicts.

    Return None if the model was trained for another kind of annotation than these words have, such as
    entities instead of trees.
    """
    if (auditor := model.load(device)).column != context["column"]:
        return None
    return float(auditor.probabilities(words.table().to_pandas())["label_agrees"].mean())


_ACCURACY = Metric("label_accuracy", "label accuracy", "held-out words", label_accuracy, fewest=200)


@step("validation set")
def _held_out_words(treebank: Shards) -> Shards:
    """Collect the validation sentences, on which a new model version is compared with the best one so far.

    A registered model's parsers and taggers are never trained on these sentences.
    """
    words = held_out_sample(treebank, _MAX_VALIDATION_WORDS)
    return write_shards(pa.Table.from_pandas(words, treebank.parts[0].table().schema))


def comparison(treebank: Shards, column: str, device: Device) -> Comparison:
    """Return the validation set and the metric that decide whether a new version becomes the default."""
    validation = ValidationSet(_ACCURACY, _held_out_words(treebank), {"column": column})
    return Comparison(validation, (_ACCURACY,), device)
