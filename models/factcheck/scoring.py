"""From the network's log-odds and a sentence's other signals to a probability."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
from scipy.special import expit, logsumexp

Signals = Mapping[str, float]

# With this much `novelty`, about one changed word in a sentence, nothing is left of being a copy.
_REWORDED = 0.15


def verbatim(signals: Signals) -> float:
    """1 for a sentence that copies its source, and 0 for any that rewords it, however freely."""
    return max(1 - signals.get("novelty", _REWORDED) / _REWORDED, 0.0)


@dataclass(frozen=True)
class Weighting:
    """`weights` give a sentence's log-odds of being consistent. `slope` and `intercept` calibrate them.

    The worst of many sentences looks bad by chance. If `pooled`, a claim's odds of an error are therefore
    the mean of its sentences', and all of them are raised alike until the worst has just those odds.

    If `strict_numbers`, the network cannot speak for a sentence with a number that the source does not bear
    out. It reads 3.5 and 3-5 as much the same.

    `verbatim_weight` is what a copy gains. Only labels tell it: an extractive summariser errs where it
    departs from the source, and an LLM departs from it everywhere.
    """

    weights: dict[str, float] = field(default_factory=lambda: {"network": 1.0})
    pooled: bool = False
    slope: float = 1.0
    intercept: float = 0.0
    strict_numbers: bool = False
    verbatim_weight: float = 0.0

    def weighed(self, signals: Signals) -> float:
        if self.strict_numbers and signals.get("wrong_number"):
            signals = {**signals, "network": min(signals["network"], 0.0)}
        odds = sum(weight * signals.get(name, name == "bias") for name, weight in self.weights.items())
        return odds + self.verbatim_weight * verbatim(signals)

    def odds(self, sentences: Sequence[Signals]) -> np.ndarray:
        """Each sentence's log-odds, before calibration."""
        odds = np.array([self.weighed(signals) for signals in sentences], float)
        if self.pooled and len(odds) > 1:
            odds += -logsumexp(-odds, b=1 / len(odds)) - odds.min()
        return odds

    def scores(self, sentences: Sequence[Signals]) -> list[float]:
        return expit(self.slope * self.odds(sentences) + self.intercept).tolist()
