"""From the network's log-odds and a sentence's other signals to a probability."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from scipy.special import expit

Signals = Mapping[str, float]

# With this much `novelty`, about one changed word in a sentence, nothing is left of being a copy.
_REWORDED = 0.15


def verbatim(signals: Signals) -> float:
    """1 for a sentence that copies its source, and 0 for any that rewords it, however freely."""
    return max(1 - signals.get("novelty", _REWORDED) / _REWORDED, 0.0)


@dataclass(frozen=True)
class Weighting:
    """`weights` give a sentence's log-odds of being consistent. `slope` and `intercept` calibrate them.

    If `strict_numbers`, the network cannot speak for a sentence with a number that the source does not bear
    out. It reads 3.5 and 3-5 as much the same.

    `verbatim_weight` is what a copy gains. Only labels tell it: an extractive summariser errs where it
    departs from the source, and an LLM departs from it everywhere.
    """

    weights: dict[str, float] = field(default_factory=lambda: {"network": 1.0})
    slope: float = 1.0
    intercept: float = 0.0
    strict_numbers: bool = False
    verbatim_weight: float = 0.0

    def weighed(self, signals: Signals) -> float:
        if self.strict_numbers and signals.get("wrong_number"):
            signals = {**signals, "network": min(signals["network"], 0.0)}
        odds = sum(weight * signals.get(name, name == "bias") for name, weight in self.weights.items())
        return odds + self.verbatim_weight * verbatim(signals)

    def worst(self, sentences: Sequence[Signals]) -> float:
        """A claim's log-odds before calibration, which are those of its least consistent sentence."""
        return min(map(self.weighed, sentences))

    def score(self, signals: Signals) -> float:
        return float(expit(self.slope * self.weighed(signals) + self.intercept))
