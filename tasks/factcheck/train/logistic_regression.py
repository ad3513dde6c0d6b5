"""Fit the two logistic regressions that produce a checker's score.

The first combines the network's log-odds with lexical features. The second calibrates the result, by
Platt's scaling.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from silversmith.models.factcheck.scoring.weights import NETWORK_FEATURES, Features, ScoreWeights, copy_degree

_MIN_SLOPE = 0.05
_SIMULATED_CLAIMS, _MAX_SENTENCES = 4000, 2
# The scoring weights are a weighted sum of three regressions: on the tagger's log-odds, on the NLI model's,
# and on the lexical features. These are their shares.
_TAGGER_SHARE, _ENTAILMENT_SHARE, _LEXICAL_SHARE = 1.0, 0.5, 0.6
# These features compare values, not wording. They seldom fire on a paraphrase, so they have a larger share.
_VALUE_SHARE, _VALUE_FEATURES = 1.8, ("wrong_number", "opposed_field", "unknown_field")
# How many times more the NLI model's log-odds count in addition, if it has read the whole source.
_WHOLE_SOURCE_GAIN = 2.5
# The log-odds at or below which the network counts as sure that a sentence is false. With label smoothing of
# 0.1, the network's target for a false sentence is about -2.9.
_SURELY_FALSE = -2.5


def _logistic(
    inputs: np.ndarray,
    truth: Sequence[bool],
    prior: Sequence[float],
    pull: float,
    bounds: Sequence[tuple[float | None, float | None]],
) -> list[float]:
    """Fit a logistic regression with bounded weights, by minimising log loss + pull * |weights - prior|² / 2.

    scikit-learn's regression has neither bounds nor a prior other than 0.
    """
    wanted = np.asarray(truth, float)

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        odds, away = inputs @ weights, weights - prior
        value = (np.logaddexp(0, odds) - wanted * odds).sum() + pull * away @ away / 2
        return value, inputs.T @ (expit(odds) - wanted) + pull * away

    return minimize(loss, prior, jac=True, bounds=bounds).x.round(6).tolist()


def fit_weights(
    sentences: Sequence[Features], consistent: Sequence[bool], prior: Mapping[str, float], pull: float = 1.0
) -> dict[str, float]:
    """Fit a logistic regression that predicts whether a sentence is true, and return the weights.

    The inputs are the network's log-odds and the lexical features. The network's weight is constrained to be
    positive. The lexical features measure unsupported words, so their weights are constrained to be at most
    0. An L2 penalty of strength `pull` keeps all weights near `prior`.

    The feature "novelty" is left out, because its only use is to detect sentences copied verbatim.
    """
    names = sorted({"bias", *prior, *(name for features in sentences for name in features)} - {"novelty"})
    inputs = np.array(
        [[features.get(name, name == "bias") for name in names] for features in sentences], float
    )
    limits = {
        **dict.fromkeys(NETWORK_FEATURES, (0.0, None)),
        "bias": (None, None),
        "network": (_MIN_SLOPE, None),
    }
    bounds = [limits.get(name, (None, 0.0)) for name in names]
    weights = _logistic(
        inputs.reshape(-1, len(names)), consistent, [prior.get(name, 0.0) for name in names], pull, bounds
    )
    return dict(zip(names, weights, strict=True))


def fit_weights_separately(sentences: Sequence[Features], consistent: Sequence[bool]) -> dict[str, float]:
    """Fit a regression on each of the network's two log-odds and one on the lexical features, and blend them.

    A joint regression would give nearly all the weight to the tagger, which was trained on such synthetic
    claims. But the others matter on real text.
    """
    lexical = {name for features in sentences for name in features} - {*NETWORK_FEATURES}
    weights = defaultdict[str, float](float)
    for names, share in (
        ({"network"}, _TAGGER_SHARE),
        ({"entailment"}, _ENTAILMENT_SHARE),
        (lexical, _LEXICAL_SHARE),
    ):
        inputs = [{name: features[name] for name in names} for features in sentences]
        for name, weight in fit_weights(inputs, consistent, {}).items():
            weights[name] += (_VALUE_SHARE if name in _VALUE_FEATURES else share) * weight
    weights["whole_entailment"] = _WHOLE_SOURCE_GAIN * weights["entailment"]
    return {name: round(weight, 6) for name, weight in weights.items()}


def fit_platt(log_odds: np.ndarray, consistent: Sequence[bool]) -> list[float]:
    """Return the positive slope and the intercept that turn uncalibrated log-odds into calibrated ones."""
    inputs = np.column_stack([log_odds, np.ones(len(log_odds))])
    return _logistic(inputs, consistent, [1.0, 0.0], 0.1, [(_MIN_SLOPE, None), (None, None)])


def platt_scale(
    scoring: ScoreWeights, claims: Sequence[Sequence[Features]], consistent: Sequence[bool]
) -> ScoreWeights:
    """Calibrate the score by fitting Platt's slope and intercept to labelled claims.

    Each claim is given as the features of its sentences. The slope stays positive, so the ranking of the
    claims does not change.
    """
    rows = [
        (scoring.claim_log_odds(claim), truth)
        for claim, truth in zip(claims, consistent, strict=True)
        if claim
    ]
    slope, intercept = fit_platt(np.array([odds for odds, _ in rows]), [truth for _, truth in rows])
    return replace(scoring, slope=slope, intercept=intercept)


def calibrate_on_labels(
    scoring: ScoreWeights, claims: Sequence[Sequence[Features]], consistent: Sequence[bool]
) -> ScoreWeights:
    """Calibrate the score on the user's labelled claims.

    First fit a bonus in log-odds for sentences that are copied verbatim from the source. Then fit the slope
    and the intercept of Platt's scaling.
    """
    scoring = replace(scoring, verbatim_weight=0.0)
    judged = [(claim, truth) for claim, truth in zip(claims, consistent, strict=True) if claim]
    inputs = np.array(
        [[scoring.claim_log_odds(claim), min(map(copy_degree, claim)), 1.0] for claim, _ in judged]
    )
    bounds = [(_MIN_SLOPE, None), (0.0, None), (None, None)]
    truths = [truth for _, truth in judged]
    slope, gain, _ = _logistic(inputs.reshape(-1, 3), truths, [1.0, 0.0, 0.0], 1.0, bounds)
    return platt_scale(replace(scoring, verbatim_weight=round(gain / slope, 6)), claims, consistent)


def calibrate_on_sentences(
    scoring: ScoreWeights, sentences: Sequence[Features], consistent: Sequence[bool]
) -> ScoreWeights:
    """Calibrate the score for multi-sentence LLM responses, using only labelled single `sentences`.

    Platt scaling is fitted on simulated responses of one or two sentences. Half of these responses contain
    one false sentence. A response gets the score of its worst sentence, so the scaling learns to be lenient
    to each sentence. Longer simulated responses make it too lenient for claims of one sentence.

    The intercept is capped, so that a sentence still fails when the network confidently rejects it. Otherwise
    a wrongly negated sentence could pass, since word overlap does not reveal that error.
    """
    rng, truth = np.random.default_rng(0), np.asarray(consistent)
    if truth.all() or not truth.any():
        return scoring
    true, false = np.flatnonzero(truth), np.flatnonzero(~truth)
    labels = [number % 2 == 0 for number in range(_SIMULATED_CLAIMS)]
    drawn = [
        [rng.choice(true if label else false), *rng.choice(true, rng.integers(_MAX_SENTENCES))]
        for label in labels
    ]
    scoring = platt_scale(scoring, [[sentences[at] for at in claim] for claim in drawn], labels)
    most_lenient = -scoring.slope * scoring.log_odds({"network": _SURELY_FALSE})
    return replace(scoring, intercept=min(scoring.intercept, round(most_lenient, 6)))
