"""Merging, splitting, doubting and keeping the labels that users give."""

import pytest

from silversmith import SilversmithError
from silversmith.tasks.factcheck.data import user_labels
from silversmith.tasks.factcheck.data.pairs import Labelled
from silversmith.tasks.factcheck.data.user_labels import LabelSets, UserLabels


def claims(first, last):
    """The odd ones are consistent."""
    return Labelled(
        [{"text": f"Source {n}.", "claim": "A.", "label": n % 2 == 1} for n in range(first, last)]
    )


def doubt(given_scores, kept_scores=()):
    kept = claims(100, 100 + len(kept_scores)) if kept_scores else None
    labels = UserLabels("name", LabelSets(claims(0, len(given_scores))), LabelSets(kept))
    return labels.doubt(labels.calibration, [*kept_scores, *given_scores])


def test_only_the_given_labels_are_doubted():
    assert doubt([0, 1] * 10, kept_scores=[1, 0] * 50) is None
    assert "on 20 claims may be chance" in doubt([0, 0] * 10, kept_scores=[0, 1] * 50)
    with pytest.raises(SilversmithError, match="worse than chance"):
        doubt([1, 0] * 10, kept_scores=[0, 1] * 50)


def test_a_few_labels_are_trusted_if_they_fit_as_the_kept_ones_do():
    assert "may be chance" in doubt([0, 1])
    assert doubt([0, 1], kept_scores=[0, 1] * 50) is None


def test_calibration_leaves_out_the_sources_that_the_network_trains_on():
    gold = UserLabels("name", LabelSets(claims(0, 60), claims(0, 40)), LabelSets()).split(0.3)
    assert len(gold.training.rows) + len(gold.validation.rows) == 40
    assert gold.calibration.rows == gold.validation.rows + claims(40, 60).rows


def test_doubted_labels_are_not_stored_and_replace_nothing(monkeypatch):
    stored = []
    monkeypatch.setattr(user_labels, "store_labels", lambda name, labels: stored.append(LabelSets(**labels)))
    old, new, to_train = claims(0, 4), claims(2, 6), claims(10, 14)
    UserLabels("name", LabelSets(new), LabelSets()).keep("a doubt")
    UserLabels("name", LabelSets(new, to_train), LabelSets(old)).keep("a doubt")
    (labels := UserLabels("name", LabelSets(new), LabelSets(old))).keep(None)
    assert stored == [LabelSets(old, to_train), LabelSets(claims(0, 6))]
    assert labels.count_kept(labels.calibration) == 2
