"""Store the labelled examples that a user gave for a model, so that its later versions can use them too."""

import json
from collections.abc import Mapping
from typing import Any

import msgspec

from silversmith.errors import SilversmithError
from silversmith.infra import settings, storage
from silversmith.infra.engine.hashing import digest_of
from silversmith.infra.tracking import registry
from silversmith.infra.urls import redact

FORMAT_VERSION = 1

_TAG = "labels"


def load_labels(name: str) -> dict[str, Any]:
    """Load the labelled data that the user gave in earlier runs for the registered model `name`.

    Return a dict from a purpose, such as "calibration" or "fine_tuning", to the labelled rows. The dict is
    empty if nothing was stored.
    """
    if not (place := registry.model_tag(name, _TAG)):
        return {}
    if not storage.exists(url := settings.resolved(place)):
        raise SilversmithError(
            f"The labels that were given for {name} are not in {redact(url)}. Set SILVERSMITH_STORAGE to the "
            "storage that has them, or go on without them with --forget-labels."
        )
    stored = json.loads(storage.read_bytes(url))
    if stored.pop("format_version") > FORMAT_VERSION:
        raise SilversmithError(f"A later release stored the labels of {name}. Upgrade Silversmith.")
    return stored


def store_labels(name: str, labels: Mapping[str, Any]) -> None:
    """Save the user's labelled data for the registered model `name`, so that later runs can load it.

    The data goes into a new JSON file in the shared storage, and an MLflow tag on the model points to that
    file. Any earlier file is no longer used, but is not deleted.
    """
    place = None
    if uses := {use: rows for use, rows in labels.items() if rows}:
        content = msgspec.json.encode({"format_version": FORMAT_VERSION, **uses})
        storage.write_bytes(
            settings.resolved(place := f"storage://labels/{digest_of(content)}.json"), content
        )
    registry.set_model_tag(name, _TAG, place)
