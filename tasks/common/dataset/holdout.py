"""Split records into training and validation sets, and sample them, by a hash of each record's key.

A key identifies a record, as an id does. The key's hash, scaled to [0, 1), replaces a random number, and is
called the record's "draw". A draw depends on no seed and no other record, so a record stays on the same side
of the split when the corpus grows.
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
    """Return whether two texts are equal apart from case, spacing and punctuation.

    This agrees with comparing their `text_key` hashes, but stops at the first word that differs.
    """
    words = ((match[0] for match in WORD.finditer(text.casefold())) for text in (first, second))
    return all(starmap(eq, zip_longest(*words)))


@dataclass(frozen=True)
class Split:
    """A deterministic train/validation split, which hashes each record's key, such as its id.

    The hash is a number in [0, 1). A record goes to validation if its hash is at most `cut`, the validation
    fraction. `salt` is mixed into the hash, and is a constant in each pipeline.
    """

    cut: float
    salt: int = 0

    def draw(self, key: str) -> float:
        """Hash a record's key, such as its id, to a number in [0, 1) that stands in for a random number."""
        return draw(self.salt, key)

    def is_held_out(self, key: str) -> bool:
        """Return whether the record with this key is held out for validation."""
        return self.draw(key) <= self.cut

    def side(self, key: str) -> str:
        """Return "train" or "validation" for the record with this key."""
        return "validation" if self.is_held_out(key) else "train"


def plan_split(data: Shards, column: str, share: float, salt: int = 0) -> Split:
    """Return a train/validation split that holds out about the fraction `share` of the rows.

    Rows are assigned by a hash of their value in `column`, so rows with equal values stay together. If either
    side would be empty, only the value with the lowest hash is held out. If all the rows have the same value,
    nothing is held out.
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
    """Return a pseudo-random sample of the rows, which does not depend on their order.

    The argument `most` is the maximum sample size. Each row's value in `column` is hashed, and the rows with
    the lowest hashes are taken.
    """
    return heapq.nsmallest(most, rows, key=lambda row: draw("sample", row[column]))
