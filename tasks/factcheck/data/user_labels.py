"""The claims that users have labelled. They stay with a model's name, and all its later versions use them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from sklearn.metrics import roc_auc_score

from silversmith.errors import SilversmithError
from silversmith.infra.engine import Row
from silversmith.infra.engine.hashing import fingerprint
from silversmith.models.factcheck.inputs import Pair
from silversmith.tasks.common.dataset.holdout import Split
from silversmith.tasks.common.registry.stored_labels import load_labels, store_labels
from silversmith.tasks.factcheck.data.pairs import Labelled
from silversmith.tasks.factcheck.data.sentences import article_key

# The one-sided 5% point of the normal distribution.
_Z_FIVE_PERCENT = 1.645


def _pair_key(row: Row) -> str:
    return fingerprint(row["text"], row["claim"], row.get("question"))


def _pair_keys(*sets: Labelled | None) -> set[str]:
    return {_pair_key(row) for labelled in sets if labelled for row in labelled.rows}


def _merge(earlier: Labelled | None, later: Labelled | None) -> Labelled | None:
    """Join two sets of labels. A pair that is in both sets takes its later label."""
    if not (earlier and later):
        return earlier or later
    relabelled = _pair_keys(later)
    others = [row for row in earlier.rows if _pair_key(row) not in relabelled]
    return Labelled([*others, *later.rows]) if others else later


def _has_both_labels(rows: Sequence[Row]) -> bool:
    return len({row["label"] for row in rows}) == 2


def _auc(scored: Sequence[Row]) -> float:
    return float(roc_auc_score([row["label"] for row in scored], [row["score"] for row in scored]))


@dataclass(frozen=True)
class LabelSets:
    """Labelled claims by use: `calibration` from --eval or `calibrate`, and `fine_tuning` from --labelled."""

    calibration: Labelled | None = None
    fine_tuning: Labelled | None = None


@dataclass(frozen=True)
class LabelSplit:
    """The labels as `train` uses them: to fine-tune the network, to validate that, and to calibrate."""

    training: Labelled | None
    validation: Labelled | None
    calibration: Labelled | None


@dataclass(frozen=True)
class UserLabels:
    """The labels of one run of `train` or `calibrate`: those `given` to it, and those `kept` from before.

    Both flows take the same course. They `gather` the labels, score the calibration claims, ask for any
    `doubt` about the given labels, register the model, and `keep` the labels that can be trusted.
    """

    model_name: str
    given: LabelSets
    kept: LabelSets

    @classmethod
    def gather(cls, model_name: str, given: LabelSets, forget: bool = False) -> "UserLabels":
        """Load the labels that are stored with a model's name, unless the user asked to `forget` them."""
        stored = {} if forget else load_labels(model_name)
        return cls(model_name, given, LabelSets(**{use: Labelled(**part) for use, part in stored.items()}))

    @property
    def calibration(self) -> Labelled | None:
        """Return the kept and the given calibration labels together."""
        return _merge(self.kept.calibration, self.given.calibration)

    @property
    def fine_tuning(self) -> Labelled | None:
        """Return the kept and the given fine-tuning labels together."""
        return _merge(self.kept.fine_tuning, self.given.fine_tuning)

    def count_kept(self, *used: Labelled | None) -> int:
        """Count the claims in the `used` sets that only earlier runs were given."""
        return len(_pair_keys(*used) - _pair_keys(self.given.calibration, self.given.fine_tuning))

    def split(self, validation_share: float) -> LabelSplit:
        """Split the fine-tuning labels by source into a training set and a validation set.

        Calibration claims about a source in the training set are left out, since their scores are too good.
        """
        if not (fine_tuning := self.fine_tuning):
            return LabelSplit(None, None, self.calibration)
        training, validation = list[Row](), list[Row]()
        for row in fine_tuning.rows:
            is_held_out = Split(validation_share).is_held_out(article_key(Pair.unchecked(row).text))
            (validation if is_held_out else training).append(row)
        if not (_has_both_labels(training) and _has_both_labels(validation)):
            raise SilversmithError(
                f"--labelled leaves {len(training)} claims to train on and {len(validation)} to validate on, "
                "and each side needs both labels. Label claims about more sources, or give these to --eval."
            )
        if calibration := self.calibration:
            trained_on = {fingerprint(row["text"]) for row in training}
            unseen = [row for row in calibration.rows if fingerprint(row["text"]) not in trained_on]
            if len(unseen) < len(calibration.rows):
                calibration = Labelled(unseen) if _has_both_labels(unseen) else None
        return LabelSplit(Labelled(training), Labelled(validation), calibration)

    def doubt(self, calibration: Labelled, scores: Sequence[float]) -> str | None:
        """Return the reason to distrust the given calibration labels, or None if there is no reason.

        `scores` has the checker's score for each claim of `calibration`. The given labels are trusted if the
        ROC-AUC on them is above chance by a one-sided Mann-Whitney test at 5%. A small set cannot pass that
        test, so it is also trusted if its ROC-AUC is within the same margin of the kept labels' ROC-AUC.
        A ROC-AUC significantly below chance is an error, since the labels are then probably inverted.
        """
        given_keys = _pair_keys(self.given.calibration)
        scored = [row | {"score": score} for row, score in zip(calibration.rows, scores, strict=True)]
        given = [row for row in scored if _pair_key(row) in given_keys]
        kept = [row for row in scored if _pair_key(row) not in given_keys]
        if not _has_both_labels(given):
            return None
        auc, consistent = _auc(given), sum(row["label"] for row in given)
        # The standard error of the ROC-AUC of random labels.
        standard_error = math.sqrt((len(given) + 1) / (12 * consistent * (len(given) - consistent)))
        margin = _Z_FIVE_PERCENT * standard_error
        if auc <= 0.5 - margin:
            raise SilversmithError(
                f"The checker ranks these labels worse than chance, with a ROC-AUC of {auc:.1%}, so nothing "
                "was changed. Check --text-field, --claim-field and --label-field, and that 1 or true means "
                "CORRECT."
            )
        if auc >= 0.5 + margin or (_has_both_labels(kept) and auc + margin > _auc(kept)):
            return None
        return (
            f"a ROC-AUC of {auc:.1%} on {len(given):,} claims may be chance, so these labels were not kept. "
            "Check their columns, or label more"
        )

    def keep(self, doubt: str | None) -> None:
        """Store the labels with the model's name. With a `doubt`, leave out the given calibration labels."""
        if self.given.fine_tuning or not doubt:
            calibration = self.kept.calibration if doubt else self.calibration
            store_labels(self.model_name, vars(LabelSets(calibration, self.fine_tuning)))
