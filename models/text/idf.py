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
    """A corpus's number of documents, and for each word the number of documents that contain it.

    Words are normalised by `word_key`, so "Colours" counts as "color". A word that is missing from `counts`
    has a count of 1.
    """

    documents: int
    counts: dict[str, int]

    def of(self, phrase: str) -> float:
        """Return a phrase's IDF: the sum of log((documents + 1) / count) over its words."""
        return sum(math.log((self.documents + 1) / self.counts.get(key, 1)) for key in word_keys(phrase))

    def save(self, folder: Path) -> None:
        """Write idf.json into a model's folder."""
        (folder / FILE).write_text(json.dumps(asdict(self), sort_keys=True))

    @classmethod
    def load(cls, folder: Path) -> "Idf":
        """Read idf.json from a model's folder."""
        return read_json(folder / FILE, cls)
