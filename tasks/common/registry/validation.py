"""The validation data and metrics for comparing a new model version with the current default version."""

import json
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from silversmith.infra import settings
from silversmith.infra.engine import Device, Row, Shards
from silversmith.infra.engine.hashing import fingerprint
from silversmith.infra.engine.shards import write_shard
from silversmith.tasks.common.registry.shared_model import SharedModel


@dataclass(frozen=True)
class Metric:
    """A metric by which two versions of a model can be compared.

    Attributes:
        key: The identifier that is stored with a validation set, and so must never change.
        name: The metric's name in messages, such as "label accuracy".
        unit: What the rows are called in messages, such as "words".
        score: Called as `score(rows, context, model, device)`. It returns a higher number for a better model,
            or None for a model that cannot be scored on these rows.
        fewest: The fewest rows on which a comparison counts.
        scores_built_in: Whether the pipeline's built-in model can be scored by this metric.
    """

    key: str
    name: str
    unit: str
    score: Callable[[Shards, dict[str, Any], SharedModel, Device], float | None]
    fewest: int = 30
    scores_built_in: bool = True


@dataclass(frozen=True)
class ValidationSet:
    """The held-out rows on which model versions are compared, and the metric (`measure`) that scores them.

    `context` is any further JSON data that the metric needs.

    If the train/validation split was made by hashing, the column "draw" holds each row's hash, from 0 to 1. A
    model was validated on the rows whose hash is at most its validation fraction. So the column shows which
    rows another model may have been trained on.
    """

    measure: Metric
    rows: Shards
    context: dict[str, Any] = field(default_factory=dict)

    @property
    def digest(self) -> str:
        return fingerprint(self.measure.key, self.rows, self.context)

    def held_out_at(self, cut: float) -> "ValidationSet":
        """Narrow this validation set to the rows that another model was not trained on either.

        `cut` is that model's validation fraction. It held out the rows whose hash, in the column "draw", is
        at most `cut`. If there is no such column, all the rows are kept.
        """
        if not self.rows.count or "draw" not in (table := self.rows.table()).column_names:
            return self
        return replace(self, rows=store_table(table.filter(pc.field("draw") <= cut)))


@dataclass(frozen=True)
class Comparison:
    """What is needed to compare a new model version with the current default version (the champion).

    The attribute `own` is the new version's validation set. The champion's set is loaded from MLflow, and
    names its metric only by a key. `measures` lists the metrics in which to look that key up.

    `advantage` is a reason to prefer a trained model to the built-in one if the two cannot be compared.
    Without such a reason, the built-in model stays in that case.
    """

    own: ValidationSet
    measures: Sequence[Metric]
    device: Device
    advantage: str | None = None


def as_table(rows: Iterable[Row], draws: Iterable[float] | None = None) -> pa.Table:
    """Return an Arrow table that holds each validation row as a JSON string. `rows_of` is the inverse.

    If the train/validation split was made by hashing, pass each row's hash, in [0, 1), in `draws`. The hashes
    are stored in the column "draw".
    """
    columns = {"json": pa.array([json.dumps(row) for row in rows], pa.string())}
    return pa.table(columns if draws is None else columns | {"draw": pa.array(list(draws), pa.float64())})


def rows_of(shards: Shards) -> list[Row]:
    """Read back the rows of a table that `as_table` made, decoding each from its JSON string."""
    return [json.loads(row["json"]) for row in shards.rows(["json"])]


def store_table(table: pa.Table) -> Shards:
    """Save an Arrow table as a Parquet shard in the shared storage, where Dask workers can read it.

    It goes into a folder that `silversmith prune` cleans up.
    """
    url = f"{settings.storage_root()}/models/{fingerprint(table.to_pydict())}/rows.parquet"
    return Shards((write_shard(url, table),)) if table.num_rows else Shards()
