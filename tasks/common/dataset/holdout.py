"""Split records into training and validation sets, and sample them, by a hash of each record's key.

A record's "draw" is that hash as a number in [0, 1). It depends on no seed and no other record, so a record
stays on the same side of the split when the corpus grows.
"""

import heapq
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import starmap, zip_longest
from operator import eq

from silversmith.infra.engine import Row, Shards
from silversmith.infra.engine.hashing import draw, fingerprint
from silversmith.models.text.noun_phrases import WORD


def text_key(text: str) -> str:
    """Return a hash that is equal for texts that differ only in case, spacing and punctuation."""
    return fingerprint(WORD.findall(text.casefold()))


def is_same_text(first: str, second: str) -> bool:
    """Return whether two texts have the same `text_key`, stopping at the first word that differs."""
    words = ((match[0] for match in WORD.finditer(text.casefold())) for text in (first, second))
    return all(starmap(eq, zip_longest(*words)))


@dataclass(frozen=True)
class Split:
    """A train/validation split: a record is held out if the hash of its key, in [0, 1), is at most `cut`.

    `salt` is mixed into the hash. Each pipeline uses a constant salt.
    """

    cut: float
    salt: int = 0

    def draw(self, key: str) -> float:
        """Return the hash of a record's key as a number in [0, 1)."""
        return draw(self.salt, key)

    def is_held_out(self, key: str) -> bool:
        """Return whether the record with this key is held out for validation."""
        return self.draw(key) <= self.cut

    def side(self, key: str) -> str:
        """Return "train" or "validation" for the record with this key."""
        return "validation" if self.is_held_out(key) else "train"


def plan_split(data: Shards, column: str, share: float, salt: int = 0) -> Split:
    """Return a split that holds out about `share` of the rows, by the keys in `column`.

    If that would leave either side empty, only the key with the lowest hash is held out. If all the rows have
    one key, nothing is held out.
    """
    lowest, highest = 1.0, 0.0
    for row in data.rows([column]):
        value = draw(salt, row[column])
        lowest, highest = min(lowest, value), max(highest, value)
        if lowest <= share < highest:
            return Split(share, salt)
    return Split(lowest if lowest < highest else -1.0, salt)


def rows_of_split(data: Shards, side: str) -> Iterable[Row]:
    """Yield the rows whose `split` column is `side`, which is "train" or "validation"."""
    return (row for row in data.rows() if row["split"] == side)


def sample(rows: Iterable[Row], most: int, column: str = "key") -> list[Row]:
    """Return the `most` rows with the lowest hashes of `column`: a sample that ignores the rows' order."""
    return heapq.nsmallest(most, rows, key=lambda row: draw("sample", row[column]))
