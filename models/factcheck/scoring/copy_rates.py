"""Estimate how surprising it is for a response to use a word that its source lacks.

A faithful response often adds a word like "overall" or "highlights". But it hardly ever adds a name, or a
specific word like "valet", so those suggest a hallucination.
"""

import json
import math
from dataclasses import dataclass, field
from pathlib import Path

from silversmith.models.bundle import read_json

FILE = "copying.json"


@dataclass(frozen=True)
class CopyRates:
    """For each word stem, how often LLM responses use it although their source text does not.

    Attributes:
        counts: Maps a stem to two weighted counts: all its uses, and the uses where the source lacked it.
        prior_uses: The number of pseudo-counts that smooth each stem's rate.
        new_words: The prior probability that an ordinary word of a response is absent from the source.
        new_names: The same prior probability for a name or a number.
    """

    counts: dict[str, tuple[float, float]] = field(default_factory=dict)
    prior_uses: float = 2.0
    new_words: float = 0.15
    new_names: float = 0.03

    def surprise(self, stem: str, is_name: bool) -> float:
        """Return how surprising it is that a response uses this stem although its source does not.

        The result is -log P(the source lacks the stem | the response uses it). The probability is smoothed
        towards a prior, which is lower for names and numbers (`is_name`).
        """
        uses, new = self.counts.get(stem, (0, 0))
        prior = self.new_names if is_name else self.new_words
        return -math.log((new + self.prior_uses * prior) / (uses + self.prior_uses))

    def save(self, folder: Path) -> None:
        """Write these word statistics as a JSON file into a model's folder."""
        (folder / FILE).write_text(json.dumps(vars(self), sort_keys=True))

    @classmethod
    def load(cls, folder: Path) -> "CopyRates":
        """Read the word statistics that `save` wrote into a model's folder."""
        return read_json(folder / FILE, cls)
