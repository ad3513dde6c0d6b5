"""Choose which verdicts a person labels first, and correct for whichever ones the person did label.

A reviewer may label only the worst answers. Platt's scaling is still valid then, since the labels were chosen
by score. But the share of CORRECT labels is no longer that of the logs, and the best threshold depends on it.
"""

from collections.abc import Sequence

import numpy as np
from scipy.special import expit, logit

from silversmith.tasks.factcheck.train.logistic_regression import fit_platt

_GOLDEN_RATIO = (1 + 5**0.5) / 2
_QUANTILES, _LEAST_SCORE = 40, 1e-6


def _log_odds(scores: Sequence[float] | float) -> np.ndarray:
    return np.asarray(logit(np.clip(scores, _LEAST_SCORE, 1 - _LEAST_SCORE)))


def orders(scores: Sequence[float], threshold: float) -> dict[str, list[int]]:
    """Return the verdicts' indices in each of the review page's orders.

    `even` visits the ranks of the scores by multiples of the golden ratio. However soon a reviewer stops, the
    labels are then spread evenly from the worst verdict to the best.
    """
    worst = np.argsort(scores, kind="stable")
    ranks = ((0.5 + np.arange(len(scores)) * _GOLDEN_RATIO) % 1).argsort().argsort()
    doubtful = np.argsort(abs(_log_odds(scores) - _log_odds(threshold)), kind="stable")
    return {"even": worst[ranks].tolist(), "worst": worst.tolist(), "doubtful": doubtful.tolist()}


def score_quantiles(scores: Sequence[float]) -> list[float]:
    """Summarise the scores of all the checked claims. Each exported label carries this summary."""
    return np.quantile(scores, (np.arange(_QUANTILES) + 0.5) / _QUANTILES).round(6).tolist()


def consistent_share(scores: Sequence[float], labels: Sequence[bool], quantiles: Sequence[float]) -> float:
    """Estimate the share of all the checked claims that are consistent, from the labels of some.

    It is the mean, over the `quantiles` of all the scores, of Platt's scaling as fitted to the labelled ones.
    """
    # A score of exactly 0 or 1 comes from a rule, and says nothing about the network's calibration.
    judged = [at for at, score in enumerate(scores) if 0 < score < 1]
    slope, intercept = fit_platt(_log_odds(scores)[judged], [labels[at] for at in judged])
    return float(expit(slope * _log_odds(quantiles) + intercept).mean())
