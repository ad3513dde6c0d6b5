"""The data on which a new version is compared with the champion."""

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
class Measure:
    """A way to score a model. `key` is stored, and `name` and `unit` are shown.

    `score(rows, context, model, device)` is higher for a better model, and None for one that it cannot judge.
    Fewer rows than `fewest` do not tell two models apart.
    """

    key: str
    name: str
    unit: str
    score: Callable[[Shards, dict[str, Any], SharedModel, Device], float | None]
    fewest: int = 30


@dataclass(frozen=True)
class ValidationSet:
    """Rows to score by a `measure`, and any `context` that it needs, as JSON values.

    Rows that were held out of training by a hash have that hash in the column `draw`.
    """

    measure: Measure
    rows: Shards
    context: dict[str, Any] = field(default_factory=dict)

    @property
    def digest(self) -> str:
        return fingerprint(self.measure.key, self.rows, self.context)

    def held_out_at(self, cut: float) -> "ValidationSet":
        """Only the rows that a model with this validation share has not trained on."""
        if not self.rows.count or "draw" not in (table := self.rows.table()).column_names:
            return self
        return replace(self, rows=shared(table.filter(pc.field("draw") <= cut)))


@dataclass(frozen=True)
class Comparison:
    """A new version's `own` validation set, and all the `measures` that the champion's may name."""

    own: ValidationSet
    measures: Sequence[Measure]
    device: Device


def as_table(rows: Iterable[Row], draws: Iterable[float] | None = None) -> pa.Table:
    """Rows of any JSON values, which `rows_of` gives back."""
    columns = {"json": pa.array([json.dumps(row) for row in rows], pa.string())}
    return pa.table(columns if draws is None else columns | {"draw": pa.array(list(draws), pa.float64())})


def rows_of(shards: Shards) -> list[Row]:
    return [json.loads(row["json"]) for row in shards.rows(["json"])]


def shared(table: pa.Table) -> Shards:
    """A table of the flow's process, put where workers can read it and `prune` removes it."""
    url = f"{settings.storage_root()}/models/{fingerprint(table.to_pydict())}/rows.parquet"
    return Shards((write_shard(url, table),)) if table.num_rows else Shards()
