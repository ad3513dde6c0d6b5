"""Estimate how surprising it is for an LLM's response to use a word that is missing from the source text.

A faithful response often adds a word like "overall" or "highlights". It hardly ever adds a name or a specific
word like "valet", so a new word of that kind suggests a hallucination.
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
        """Return the surprisal of a word stem that occurs in an LLM's response but not in the source text.

        The result is -log P(the source lacks the stem | the response uses the stem). The probability is
        smoothed towards a prior, which is lower for names and numbers (`is_name`).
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
