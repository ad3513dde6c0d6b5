"""Inverse document frequencies of words."""

import json
import math
from dataclasses import asdict, dataclass
from pathlib import Path

from silversmith.errors import SilversmithError
from silversmith.models.phrases import word_keys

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
        try:
            return cls(**json.loads((folder / FILE).read_bytes()))
        except (OSError, ValueError, TypeError) as error:
            raise SilversmithError(
                f"{folder / FILE} is missing or damaged. Export the model again."
            ) from error
