"""Store a model version's validation set in MLflow, so that later versions can be scored on the same data.

The data is an artifact of the version's run, outside the model's folder. Downloading the model therefore does
not reveal the user's texts.
"""

import json
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pyarrow.parquet as pq

from silversmith.errors import SilversmithError
from silversmith.infra import settings
from silversmith.infra.tracking import registry
from silversmith.infra.tracking.runs import connect
from silversmith.tasks.common.registry.validation import Metric, ValidationSet, as_table, store_table

FORMAT_VERSION = 1
# The name of an MLflow tag on each model version. The tag's value is the hash of the version's validation
# set.
TAG = "validation"

_FOLDER, _ROWS, _CARD = "validation", "rows.parquet", "validation.json"


def store(version: Any, validation: ValidationSet) -> None:
    """Save a validation set as an artifact of a model version's MLflow run, unless it is already there."""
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


def load(version: Any, measures: Sequence[Metric]) -> ValidationSet | None:
    """Return the validation set that was stored with a model version, or None if it has none.

    Only the key of the set's metric was stored. The metric with that key is taken from `measures`, and an
    error is raised if there is none.
    """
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
    return ValidationSet(measure, store_table(table), card["context"])
