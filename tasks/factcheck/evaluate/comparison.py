"""Define the validation claims and the metric that decide whether a new checker replaces the current one."""

from typing import Any

from silversmith.infra.engine import Device, Shards, step, write_shards
from silversmith.tasks.common.dataset.holdout import Split, rows_of_split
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
from silversmith.tasks.factcheck.data.pairs import Labelled
from silversmith.tasks.factcheck.train.trainer import auc, sample_by_origin


@step("compare")
def roc_auc(claims: Shards, context: dict[str, Any], model: SharedModel, device: Device) -> float | None:
    """Return a registered checker's ROC-AUC on some claims, or None if the claims all have the same label."""
    rows = rows_of(claims)
    with all_cores():
        return auc(model.load(device), rows) if len({row["label"] for row in rows}) == 2 else None


_ON_LABELS = Metric("labelled_auc", "ROC-AUC", "labelled claims", roc_auc)
_ON_SILVER = Metric("silver_auc", "ROC-AUC", "synthetic claims", roc_auc)


@step("validation set")
def _silver_claims(claims: Shards, most: int, split: Split) -> Shards:
    """Sample held-out synthetic claims, on which versions of the checker are compared.

    The sample is stored with the new model version. The argument `most` limits its size.
    """
    rows = sample_by_origin(rows_of_split(claims, "validation"), most)
    pairs = ({name: row[name] for name in ("text", "claim", "label")} for row in rows)
    return write_shards(as_table(pairs, (split.draw(row["article"]) for row in rows)))


def on_labels(labelled: Labelled) -> ValidationSet:
    """Turn the user's labelled claims into the validation set on which model versions are compared."""
    return ValidationSet(_ON_LABELS, store_table(as_table(labelled.rows)))


def plan_comparison(
    labelled: Labelled | None, claims: Shards, most: int, split: Split, device: Device
) -> Comparison:
    """Choose the claims on which a new checker will be compared with the version now in use.

    They are the user's labelled claims if there are any, and otherwise held-out synthetic claims.
    """
    own = on_labels(labelled) if labelled else ValidationSet(_ON_SILVER, _silver_claims(claims, most, split))
    return Comparison(own, (_ON_LABELS, _ON_SILVER), device)
