"""The two small logistic regressions behind a score: the signals' weights, and the calibration."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from silversmith.models.factcheck.scoring.weights import Signals, Weighting, verbatim

_LEAST_SLOPE = 0.05
_SIMULATED_CLAIMS, _MOST_SENTENCES = 4000, 8
# The network's part in a sentence's log-odds. The other signals have the rest.
_NETWORK_SHARE = 0.6
# The log-odds at which the network is sure that a sentence is false. Smoothed labels allow about -2.9.
_SURELY_FALSE = -2.5


def _logistic(
    inputs: np.ndarray,
    truth: Sequence[bool],
    prior: Sequence[float],
    pull: float,
    bounds: Sequence[tuple[float | None, float | None]],
) -> list[float]:
    """scikit-learn can neither pull weights towards a prior other than 0, nor keep their signs."""
    wanted = np.asarray(truth, float)

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        odds, away = inputs @ weights, weights - prior
        value = (np.logaddexp(0, odds) - wanted * odds).sum() + pull * away @ away / 2
        return value, inputs.T @ (expit(odds) - wanted) + pull * away

    return minimize(loss, prior, jac=True, bounds=bounds).x.round(6).tolist()


def fit_weights(
    sentences: Sequence[Signals], consistent: Sequence[bool], prior: Mapping[str, float], pull: float = 1.0
) -> dict[str, float]:
    """A signal only ever counts against a sentence. The weight of `novelty` is a setting, and stays."""
    names = sorted({"bias", *prior, *(name for signals in sentences for name in signals)})
    inputs = np.array([[signals.get(name, name == "bias") for name in names] for signals in sentences], float)
    fixed = prior.get("novelty", 0.0)
    limits = {"bias": (None, None), "network": (_LEAST_SLOPE, None), "novelty": (fixed, fixed)}
    bounds = [limits.get(name, (None, 0.0)) for name in names]
    weights = _logistic(
        inputs.reshape(-1, len(names)), consistent, [prior.get(name, 0.0) for name in names], pull, bounds
    )
    return dict(zip(names, weights, strict=True))


def fit_weights_apart(
    sentences: Sequence[Signals], consistent: Sequence[bool], prior: Mapping[str, float]
) -> dict[str, float]:
    """A weighted mean of two fits: of the network alone, and of the other signals alone.

    On claims like those that it trained on, the network leaves the signals nothing to explain. Fitted
    together, they would count for too little on real text.
    """
    network = fit_weights([{"network": one["network"]} for one in sentences], consistent, prior)
    others = fit_weights([{**one, "network": 0.0} for one in sentences], consistent, prior) | {"network": 0.0}
    return {
        name: round(_NETWORK_SHARE * network.get(name, 0.0) + (1 - _NETWORK_SHARE) * weight, 6)
        for name, weight in others.items()
    }


def calibrated(
    scoring: Weighting, claims: Sequence[Sequence[Signals]], consistent: Sequence[bool]
) -> Weighting:
    """Platt's scaling of the claims' log-odds. It never changes their order."""
    rows = [(scoring.worst(claim), truth) for claim, truth in zip(claims, consistent, strict=True) if claim]
    inputs = np.array([[odds, 1.0] for odds, _ in rows]).reshape(-1, 2)
    bounds = [(_LEAST_SLOPE, None), (None, None)]
    slope, intercept = _logistic(inputs, [truth for _, truth in rows], [1.0, 0.0], 0.1, bounds)
    return replace(scoring, slope=slope, intercept=intercept)


def calibrated_on_labels(
    scoring: Weighting, claims: Sequence[Sequence[Signals]], consistent: Sequence[bool]
) -> Weighting:
    """Learn what copying the source is worth in claims like these, and then scale."""
    scoring = replace(scoring, verbatim_weight=0.0)
    judged = [(claim, truth) for claim, truth in zip(claims, consistent, strict=True) if claim]
    inputs = np.array([[scoring.worst(claim), min(map(verbatim, claim)), 1.0] for claim, _ in judged])
    bounds = [(_LEAST_SLOPE, None), (0.0, None), (None, None)]
    truths = [truth for _, truth in judged]
    slope, gain, _ = _logistic(inputs.reshape(-1, 3), truths, [1.0, 0.0, 0.0], 1.0, bounds)
    return calibrated(replace(scoring, verbatim_weight=round(gain / slope, 6)), claims, consistent)


def calibrated_on_sentences(
    scoring: Weighting, sentences: Sequence[Signals], consistent: Sequence[bool]
) -> Weighting:
    """On claims of one to eight true sentences, in half of which one is replaced by a false one.

    That is lenient, so that long faithful answers pass. It is never so lenient that a sentence passes which
    the network is sure is false, as a negation made of the source's own words would.
    """
    rng, truth = np.random.default_rng(0), np.asarray(consistent)
    if truth.all() or not truth.any():
        return scoring
    true, false = np.flatnonzero(truth), np.flatnonzero(~truth)
    labels = [number % 2 == 0 for number in range(_SIMULATED_CLAIMS)]
    drawn = [
        [rng.choice(true if label else false), *rng.choice(true, rng.integers(_MOST_SENTENCES))]
        for label in labels
    ]
    scoring = calibrated(scoring, [[sentences[at] for at in claim] for claim in drawn], labels)
    most_lenient = -scoring.slope * scoring.weighed({"network": _SURELY_FALSE})
    return replace(scoring, intercept=min(scoring.intercept, round(most_lenient, 6)))
