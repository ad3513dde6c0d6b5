"""The labels that users have given, which stay with a model's name for all its later versions."""

import json
from dataclasses import dataclass, replace

from silversmith.errors import SilversmithError
from silversmith.infra import settings, storage
from silversmith.infra.engine import Row
from silversmith.infra.engine.hashing import digest_of, fingerprint
from silversmith.infra.tracking import registry
from silversmith.infra.urls import redact
from silversmith.tasks.factcheck.pairs import Labelled

FORMAT_VERSION = 1

_TAG = "labels"


def _pair_key(row: Row) -> str:
    return fingerprint(row["text"], row["claim"], row.get("question"))


def _merged(earlier: Labelled | None, later: Labelled | None) -> Labelled | None:
    """A pair that is labelled again takes its later label."""
    if not (earlier and later):
        return earlier or later
    relabelled = set(map(_pair_key, later.rows))
    others = [row for row in earlier.rows if _pair_key(row) not in relabelled]
    return Labelled([*others, *later.rows]) if others else later


@dataclass(frozen=True)
class UserLabels:
    """Those of `calibrate` and --eval are for `calibration`, and those of --labelled for `fine_tuning`."""

    calibration: Labelled | None = None
    fine_tuning: Labelled | None = None

    @property
    def count(self) -> int:
        parts = filter(None, (self.calibration, self.fine_tuning))
        return len({_pair_key(row) for part in parts for row in part.rows})

    def updated(self, given: "UserLabels") -> "UserLabels":
        return UserLabels(
            _merged(self.calibration, given.calibration), _merged(self.fine_tuning, given.fine_tuning)
        )

    def unseen_in(self, training: Labelled) -> "UserLabels":
        """Without the calibration claims about a source that the network is fine-tuned on."""
        seen = {fingerprint(row["text"]) for row in training.rows}
        rows = self.calibration.rows if self.calibration else []
        if len(unseen := [row for row in rows if fingerprint(row["text"]) not in seen]) == len(rows):
            return self
        return replace(
            self, calibration=Labelled(unseen) if len({row["label"] for row in unseen}) == 2 else None
        )


def kept_labels(name: str) -> UserLabels:
    """All that was given for earlier versions of this model."""
    if not (place := registry.model_tag(name, _TAG)):
        return UserLabels()
    if not storage.exists(url := settings.resolved(place)):
        raise SilversmithError(
            f"The labels that were given for {name} are not in {redact(url)}. Set SILVERSMITH_STORAGE to the "
            "storage that has them, or go on without them with --forget-labels."
        )
    stored = json.loads(storage.read_bytes(url))
    if stored.pop("format_version") > FORMAT_VERSION:
        raise SilversmithError(f"A later release stored the labels of {name}. Upgrade Silversmith.")
    return UserLabels(**{use: Labelled(**part) for use, part in stored.items()})


def keep_labels(name: str, labels: UserLabels) -> None:
    """Make these the registered model's labels. The file of its earlier ones is left where it is."""
    parts = {use: vars(part) for use, part in vars(labels).items() if part}
    content = json.dumps({"format_version": FORMAT_VERSION, **parts}).encode()
    place = f"storage://labels/{digest_of(content)}.json" if parts else None
    if place and not storage.exists(url := settings.resolved(place)):
        storage.write_bytes(url, content)
    registry.set_model_tag(name, _TAG, place)
