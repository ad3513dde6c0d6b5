"""Inverse document frequencies of words."""

import json
import math
from dataclasses import asdict, dataclass
from pathlib import Path

from silversmith.models.bundle import read_json
from silversmith.models.text.noun_phrases import word_keys

FILE = "idf.json"


@dataclass(frozen=True)
class Idf:
    """`counts` says how many of the `documents` have each word. A word that it lacks is in one."""

    documents: int
    counts: dict[str, int]

    def of(self, phrase: str) -> float:
        """The sum over the phrase's words."""
        return sum(math.log((self.documents + 1) / self.counts.get(key, 1)) for key in word_keys(phrase))

    def save(self, folder: Path) -> None:
        (folder / FILE).write_text(json.dumps(asdict(self), sort_keys=True))

    @classmethod
    def load(cls, folder: Path) -> "Idf":
        return read_json(folder / FILE, cls)
