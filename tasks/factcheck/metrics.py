"""How well scores tell consistent claims from inconsistent ones. A higher score means consistent."""

from collections.abc import Sequence

import numpy as np
from scipy.stats import rankdata

RESAMPLES = 1000
NAMES = ("balanced_accuracy", "f1", "auc")


def roc_auc(consistent: Sequence[bool] | np.ndarray, scores: Sequence[float] | np.ndarray) -> float:
    truth = np.asarray(consistent, bool)
    positives, negatives = truth.sum(), (~truth).sum()
    return float((rankdata(scores)[truth].sum() - positives * (positives + 1) / 2) / (positives * negatives))


def best_threshold(consistent: Sequence[bool], scores: Sequence[float]) -> float:
    """The cut with the best balanced accuracy, halfway between the scores on its two sides."""
    truth = np.asarray(consistent, bool)
    values, at = np.unique(scores, return_inverse=True)
    if len(values) == 1:
        return float(values[0])
    gains = np.bincount(at, np.where(truth, -1 / truth.sum(), 1 / (~truth).sum()))
    best = int(gains.cumsum()[:-1].argmax())
    return float((values[best] + values[best + 1]) / 2)


def _measures(truth: np.ndarray, scores: np.ndarray, threshold: float) -> list[float]:
    flagged = scores < threshold
    caught = (flagged & ~truth).sum()
    balanced_accuracy = (caught / (~truth).sum() + (~flagged & truth).sum() / truth.sum()) / 2
    return [balanced_accuracy, 2 * caught / (flagged.sum() + (~truth).sum()), roc_auc(truth, scores)]


def _with_intervals(
    names: Sequence[str], values: Sequence[float], resampled: Sequence[Sequence[float]]
) -> dict[str, float]:
    lows, highs = np.percentile(resampled, [2.5, 97.5], axis=0)
    return {
        name + suffix: float(number)
        for name, *numbers in zip(names, values, lows, highs, strict=True)
        for suffix, number in zip(("", "_low", "_high"), numbers, strict=True)
    }


def measure(consistent: Sequence[bool], scores: Sequence[float], threshold: float) -> dict[str, float]:
    """Each of `NAMES`, with its 95% bootstrap interval. Each class is resampled by itself."""
    truth, values, rng = np.asarray(consistent, bool), np.asarray(scores), np.random.default_rng(0)
    classes = np.flatnonzero(truth), np.flatnonzero(~truth)
    samples = (np.concatenate([rng.choice(rows, len(rows)) for rows in classes]) for _ in range(RESAMPLES))
    resampled = [_measures(truth[rows], values[rows], threshold) for rows in samples]
    return _with_intervals(NAMES, _measures(truth, values, threshold), resampled)


def ranked_right(correct: Sequence[float], incorrect: Sequence[float]) -> dict[str, float]:
    """The share of pairs in which the correct claim scores higher. A tie is wrong."""
    right, rng = np.greater(correct, incorrect), np.random.default_rng(0)
    resampled = [[rng.choice(right, len(right)).mean()] for _ in range(RESAMPLES)]
    return _with_intervals(["ranked_right"], [right.mean()], resampled)
