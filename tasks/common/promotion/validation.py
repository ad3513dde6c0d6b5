"""The data on which a version is compared with others. It is stored with the version's run.

It lies outside the model's folder, so that whoever pulls the model does not get the user's texts.
"""

import json
import tempfile
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from silversmith.errors import SilversmithError
from silversmith.infra import settings
from silversmith.infra.engine import Device, Row, Shards
from silversmith.infra.engine.hashing import fingerprint
from silversmith.infra.engine.shards import write_shard
from silversmith.infra.tracking import registry
from silversmith.infra.tracking.runs import connect
from silversmith.tasks.common.promotion.sharing import SharedModel

FORMAT_VERSION = 1
# A version's tag, with the digest of the set that its run holds.
TAG = "validation"

_FOLDER, _ROWS, _CARD = "validation", "rows.parquet", "validation.json"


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
    url = f"{settings.storage_root()}/models/{fingerprint(table.to_pydict())}/{_ROWS}"
    return Shards((write_shard(url, table),)) if table.num_rows else Shards()


def store(version: Any, validation: ValidationSet) -> None:
    """Keep a version's validation set, unless it has this one already."""
    if version.tags.get(TAG) == validation.digest:
        return
    card = {
        "format_version": FORMAT_VERSION,
        "measure": validation.measure.key,
        "context": validation.context,
    }
    with tempfile.TemporaryDirectory(dir=settings.home_folder("scratch")) as folder:
        pq.write_table(
            validation.rows.table() if validation.rows.count else as_table([]), f"{folder}/{_ROWS}"
        )
        Path(folder, _CARD).write_text(json.dumps(card), encoding="utf-8")
        connect().log_artifacts(version.run_id, folder, _FOLDER)
    registry.set_tag(version, TAG, validation.digest)


def is_stored(version: Any) -> bool:
    return TAG in version.tags


def stored(version: Any, measures: Sequence[Measure]) -> ValidationSet | None:
    """A version's validation set, or None if it has none."""
    client = connect()
    if not (is_stored(version) and client.list_artifacts(version.run_id, _FOLDER)):
        return None
    with tempfile.TemporaryDirectory(dir=settings.home_folder("scratch")) as scratch:
        folder = Path(client.download_artifacts(version.run_id, _FOLDER, scratch))
        card, table = json.loads((folder / _CARD).read_bytes()), pq.read_table(folder / _ROWS)
    measure = next((measure for measure in measures if measure.key == card["measure"]), None)
    if card["format_version"] > FORMAT_VERSION or not measure:
        raise SilversmithError(
            f"A later release made {version.name} version {version.version}. Upgrade Silversmith."
        )
    return ValidationSet(measure, shared(table), card["context"])
