"""The measures of a checker, and the choice of a threshold."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics as reference

from silversmith.tasks.factcheck.evaluate import metrics


@given(st.lists(st.tuples(st.booleans(), st.integers(0, 9)), max_size=30))
def test_metrics_agree_with_scikit_learn(pairs):
    truth, scores = zip((True, 3), (False, 6), *pairs, strict=True)

    def accuracy(cut):
        return reference.balanced_accuracy_score(truth, [score >= cut for score in scores])

    threshold = metrics.best_threshold(truth, scores)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(metrics, "RESAMPLES", 5)
        measured = metrics.measure(truth, scores, threshold)
    assert measured["balanced_accuracy"] == pytest.approx(max(map(accuracy, sorted(set(scores))[1:])))
    assert measured["auc"] == pytest.approx(reference.roc_auc_score(truth, scores))
    sides = ([s for s, label in zip(scores, truth, strict=True) if label == side] for side in (True, False))
    assert metrics._auc(*sides) == pytest.approx(measured["auc"])
    assert measured["f1"] == pytest.approx(
        reference.f1_score(truth, [s >= threshold for s in scores], pos_label=False)
    )


def test_a_tied_pair_is_ranked_wrong():
    assert metrics.ranked_right([0.9, 0.5, 0.1, 0.7], [0.1, 0.5, 0.9, 0.6])["ranked_right"] == 0.5


def test_the_threshold_lies_halfway_between_the_classes():
    assert metrics.best_threshold([False, False, True, True], [0.1, 0.2, 0.6, 0.9]) == pytest.approx(0.4)
