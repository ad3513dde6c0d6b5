"""Read and store the claims that users have labelled as true or false.

The claims are stored under the model's name in the registry. Every later version of that model then reuses
these claims for fine-tuning and calibration.
"""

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

# The critical z value of a one-sided test at the 5% level.
_Z_FIVE_PERCENT = 1.645


def _pair_key(row: Row) -> str:
    return fingerprint(row["text"], row["claim"], row.get("question"))


def _pair_keys(*sets: Labelled | None) -> set[str]:
    return {_pair_key(row) for labelled in sets if labelled for row in labelled.rows}


def _merge(earlier: Labelled | None, later: Labelled | None) -> Labelled | None:
    """Merge two sets of labelled claims. A claim that is in both keeps its label from `later`."""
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
    """The claims that the user has labelled, in two sets with different purposes.

    Attributes:
        calibration: The claims for calibrating the score, from --eval or from the `calibrate` command.
        fine_tuning: The claims for fine-tuning the network, from --labelled.
    """

    calibration: Labelled | None = None
    fine_tuning: Labelled | None = None


@dataclass(frozen=True)
class LabelSplit:
    """The user's labelled claims in three sets: to fine-tune on, to validate on, and to calibrate on."""

    training: Labelled | None
    validation: Labelled | None
    calibration: Labelled | None


@dataclass(frozen=True)
class UserLabels:
    """The user's labelled claims for one run of `train` or `calibrate`, both new and stored.

    A run calls three methods in order. `gather` loads the labels that earlier runs stored. `doubt` tests
    whether the new labels look reliable, once the checker has scored them. `keep` stores the reliable labels
    for later runs, once the model is registered.

    Attributes:
        model_name: The model's registered name, under which the labels are stored.
        given: The labels that the user passed to this run.
        kept: The labels that earlier runs stored.
    """

    model_name: str
    given: LabelSets
    kept: LabelSets

    @classmethod
    def gather(cls, model_name: str, given: LabelSets, forget: bool = False) -> "UserLabels":
        """Combine this run's labels with those that earlier runs stored for the same model name.

        If `forget` is true, the stored labels are ignored.
        """
        stored = {} if forget else load_labels(model_name)
        return cls(model_name, given, LabelSets(**{use: Labelled(**part) for use, part in stored.items()}))

    @property
    def calibration(self) -> Labelled | None:
        """Return the labelled claims to calibrate on: this run's, and those that earlier runs stored."""
        return _merge(self.kept.calibration, self.given.calibration)

    @property
    def fine_tuning(self) -> Labelled | None:
        """Return the labelled claims to fine-tune on: this run's, and those that earlier runs stored."""
        return _merge(self.kept.fine_tuning, self.given.fine_tuning)

    def count_kept(self, *used: Labelled | None) -> int:
        """Count how many of the labelled claims in the sets `used` came only from earlier runs.

        A stored claim does not count if the user passed it to this run again.
        """
        return len(_pair_keys(*used) - _pair_keys(self.given.calibration, self.given.fine_tuning))

    def split(self, validation_share: float) -> LabelSplit:
        """Split the user's fine-tuning claims into training and validation sets that share no source text.

        The result also has the claims for calibration, except those whose source is in the training set. The
        fine-tuned network would do unrealistically well on those.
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
        """Return a warning if the user's new calibration labels look random, and otherwise None.

        `scores` has the checker's score for each claim in `calibration`. The checker's ROC-AUC on the new
        labels is compared with chance, by one-sided Mann-Whitney tests at the 5% level:

        - Significantly below chance: raise an error, since the labels are probably inverted.
        - Significantly above chance: return None.
        - Neither: the sample may just be too small. Return None if the ROC-AUC is not significantly below the
          ROC-AUC on labels from earlier runs. Otherwise return the warning.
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
        """Store the user's labelled claims under the model's registered name, for later runs to use.

        The argument `doubt` is None, or a warning that this run's calibration labels may be random. If there
        is a warning, those labels are left out.
        """
        if self.given.fine_tuning or not doubt:
            calibration = self.kept.calibration if doubt else self.calibration
            store_labels(self.model_name, vars(LabelSets(calibration, self.fine_tuning)))
