"""Combine the network's log-odds and a sentence's lexical features into a probability."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from scipy.special import expit

Features = Mapping[str, float]

# The "novelty" at which a claim's sentence counts as reworded, and no longer as copied from the source text.
# Novelty is the fraction of the sentence's words missing from the source, plus the same fraction for bigrams.
# Changing about one word is enough to reach this threshold.
_REWORDED = 0.15


# The features that come from the network. `network` is the tagger's log-odds that a sentence is consistent,
# or the classifier's if there is no tagger. `entailment` is always the classifier's. `whole_entailment`
# repeats it if the network read the whole source, since "not entailed" may otherwise just mean "not
# retrieved".
NETWORK_FEATURES = ("network", "entailment", "whole_entailment")


def network_features(odds: float, entailment: float, has_whole_source: bool) -> dict[str, float]:
    """Return the features that hold the network's two log-odds."""
    return dict(zip(NETWORK_FEATURES, (odds, entailment, entailment * has_whole_source), strict=True))


def copy_degree(features: Features) -> float:
    """Return how nearly a sentence is a verbatim copy of its source, from 1 (exact) to 0 (reworded)."""
    return max(1 - features.get("novelty", _REWORDED) / _REWORDED, 0.0)


@dataclass(frozen=True)
class ScoreWeights:
    """The linear model that scores a sentence: sigmoid(slope * log_odds + intercept).

    Attributes:
        weights: The weight of each feature in the log-odds of being consistent. The feature `bias` is always
            1.
        slope: The slope of Platt's scaling.
        intercept: The intercept of Platt's scaling.
        strict_numbers: Whether the network's log-odds are capped at 0 if the sentence has a number that the
            source lacks. The checkers that release 0.2.0 stored were calibrated with this cap.
        verbatim_weight: The log-odds that a sentence gains by copying the source. It is learned only from a
            user's labels, since rewording signals an error in an extractive summary but not in an LLM's text.
    """

    weights: dict[str, float] = field(default_factory=lambda: {"network": 1.0})
    slope: float = 1.0
    intercept: float = 0.0
    strict_numbers: bool = False
    verbatim_weight: float = 0.0

    def log_odds(self, features: Features) -> float:
        """Return a sentence's log-odds of being consistent, before calibration."""
        if self.strict_numbers and features.get("wrong_number"):
            features = {**features, **{name: min(features.get(name, 0.0), 0.0) for name in NETWORK_FEATURES}}
        odds = sum(weight * features.get(name, name == "bias") for name, weight in self.weights.items())
        return odds + self.verbatim_weight * copy_degree(features)

    def claim_log_odds(self, sentences: Sequence[Features]) -> float:
        """Return a claim's uncalibrated log-odds of being consistent: the minimum over its sentences."""
        return min(map(self.log_odds, sentences))

    def score(self, features: Features) -> float:
        """Return the calibrated probability that a sentence is consistent."""
        return float(expit(self.slope * self.log_odds(features) + self.intercept))
