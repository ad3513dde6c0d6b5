"""Measure how well scores separate consistent claims from inconsistent ones. Higher means consistent."""

from collections.abc import Sequence

import numpy as np
from sklearn.metrics import balanced_accuracy_score, f1_score, roc_auc_score, roc_curve

RESAMPLES = 1000


def best_threshold(consistent: Sequence[bool], scores: Sequence[float]) -> float:
    """Return the threshold that maximises balanced accuracy, or the lowest such threshold if several tie.

    It lies halfway between two adjacent scores.
    """
    false_rate, true_rate, cuts = roc_curve(consistent, scores, drop_intermediate=False)
    # A ROC curve's first threshold accepts no claim and its last accepts all, so neither is useful. If those
    # are the only two, all the scores are equal, and that score is returned.
    if len(cuts) == 2:
        return float(cuts[1])
    gains = (true_rate - false_rate)[1:-1]
    best = 1 + np.flatnonzero(np.isclose(gains, gains.max(), rtol=0, atol=1e-12))[-1]
    return float(cuts[best : best + 2].mean())


def _interval(name: str, resampled: Sequence[float] | np.ndarray) -> dict[str, float]:
    low, high = np.percentile(resampled, [2.5, 97.5])
    return {f"{name}_low": float(low), f"{name}_high": float(high)}


def point_measures(consistent: Sequence[bool], scores: Sequence[float], threshold: float) -> dict[str, float]:
    """Return balanced accuracy, F1 of the inconsistent class, and ROC-AUC, or {} if one class is missing."""
    if len(set(consistent)) < 2:
        return {}
    passed = np.asarray(scores) >= threshold
    return {
        "balanced_accuracy": float(balanced_accuracy_score(consistent, passed)),
        "f1": float(f1_score(consistent, passed, pos_label=False)),
        "auc": float(roc_auc_score(consistent, scores)),
    }


def _auc(true: np.ndarray, false: np.ndarray) -> float:
    """Return the ROC-AUC, given the scores of the `true` claims and those of the `false` claims.

    It is the fraction of (true, false) pairs in which the true claim scores higher. A tie counts half.
    """
    true, false = np.sort(true), np.sort(false)
    below, not_above = false.searchsorted(true, "left"), false.searchsorted(true, "right")
    return float((below + not_above).mean() / 2 / len(false))


def measure(consistent: Sequence[bool], scores: Sequence[float], threshold: float) -> dict[str, float]:
    """Return balanced accuracy, F1 and ROC-AUC, each with a 95% interval from a stratified bootstrap."""
    truth, values, rng = np.asarray(consistent, bool), np.asarray(scores), np.random.default_rng(0)
    resampled = []
    # The metrics are computed with NumPy, because scikit-learn would spend seconds validating its inputs over
    # all the resamples.
    for _ in range(RESAMPLES):
        true, false = (rng.choice(side, len(side)) for side in (values[truth], values[~truth]))
        alarms, caught = (true < threshold).sum(), (false < threshold).sum()
        accuracy = (caught / len(false) + 1 - alarms / len(true)) / 2
        resampled.append((accuracy, 2 * caught / (alarms + caught + len(false)), _auc(true, false)))
    measured = point_measures(consistent, scores, threshold)
    figures: dict[str, float] = {}
    for (name, value), others in zip(measured.items(), np.transpose(resampled), strict=True):
        figures |= {name: value, **_interval(name, others)}
    return figures


def ranked_right(correct: Sequence[float], incorrect: Sequence[float]) -> dict[str, float]:
    """Return the share of pairs in which the correct claim outscores the incorrect one, with a 95% interval.

    A tie counts as a failure.
    """
    right, rng = np.greater(correct, incorrect), np.random.default_rng(0)
    resampled = [rng.choice(right, len(right)).mean() for _ in range(RESAMPLES)]
    return {"ranked_right": float(right.mean()), **_interval("ranked_right", resampled)}
