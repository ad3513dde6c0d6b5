"""From the network's log-odds and a sentence's other signals to a probability."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
from scipy.special import expit, logsumexp

Signals = Mapping[str, float]


@dataclass(frozen=True)
class Weighting:
    """`weights` give a sentence's log-odds of being consistent. `slope` and `intercept` calibrate them.

    The worst of many sentences looks bad by chance. If `pooled`, a claim's odds of an error are therefore
    the mean of its sentences', and all of them are raised alike until the worst has just those odds.

    If `strict_numbers`, the network cannot speak for a sentence with a number that the source does not bear
    out. It reads 3.5 and 3-5 as much the same.
    """

    weights: dict[str, float] = field(default_factory=lambda: {"network": 1.0})
    pooled: bool = False
    slope: float = 1.0
    intercept: float = 0.0
    strict_numbers: bool = False

    def weighed(self, signals: Signals) -> float:
        if self.strict_numbers and signals.get("wrong_number"):
            signals = {**signals, "network": min(signals["network"], 0.0)}
        return sum(weight * signals.get(name, name == "bias") for name, weight in self.weights.items())

    def odds(self, sentences: Sequence[Signals]) -> np.ndarray:
        """Each sentence's log-odds, before calibration."""
        odds = np.array([self.weighed(signals) for signals in sentences], float)
        if self.pooled and len(odds) > 1:
            odds += -logsumexp(-odds, b=1 / len(odds)) - odds.min()
        return odds

    def scores(self, sentences: Sequence[Signals]) -> list[float]:
        return expit(self.slope * self.odds(sentences) + self.intercept).tolist()
