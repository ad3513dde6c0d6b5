"""The labels that users have given, which stay with a model's name for all its later versions."""

from dataclasses import dataclass, replace

from silversmith.infra.engine import Row
from silversmith.infra.engine.hashing import fingerprint
from silversmith.tasks.common.registry.labels import load_labels, store_labels
from silversmith.tasks.factcheck.data.pairs import Labelled


def pair_key(row: Row) -> str:
    return fingerprint(row["text"], row["claim"], row.get("question"))


def _merged(earlier: Labelled | None, later: Labelled | None) -> Labelled | None:
    """A pair that is labelled again takes its later label."""
    if not (earlier and later):
        return earlier or later
    relabelled = set(map(pair_key, later.rows))
    others = [row for row in earlier.rows if pair_key(row) not in relabelled]
    return Labelled([*others, *later.rows]) if others else later


@dataclass(frozen=True)
class UserLabels:
    """Those of `calibrate` and --eval are for `calibration`, and those of --labelled for `fine_tuning`."""

    calibration: Labelled | None = None
    fine_tuning: Labelled | None = None

    @property
    def count(self) -> int:
        parts = filter(None, (self.calibration, self.fine_tuning))
        return len({pair_key(row) for part in parts for row in part.rows})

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
    return UserLabels(**{use: Labelled(**part) for use, part in load_labels(name).items()})


def keep_labels(name: str, labels: UserLabels) -> None:
    store_labels(name, vars(labels))
