"""Hold records back by a hash of the record alone, so that no seed and no other record changes its side."""

import heapq
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import starmap, zip_longest
from operator import eq

from silversmith.infra.engine import Row, Shards
from silversmith.infra.engine.hashing import draw, fingerprint
from silversmith.models.text.noun_phrases import WORD


def text_key(text: str) -> str:
    """The same for texts that differ only in case, spacing and punctuation."""
    return fingerprint(WORD.findall(text.casefold()))


def is_same_text(one: str, other: str) -> bool:
    """Whether they have one `text_key`. This stops at the first word that differs."""
    words = ((match[0] for match in WORD.finditer(text.casefold())) for text in (one, other))
    return all(starmap(eq, zip_longest(*words)))


@dataclass(frozen=True)
class Split:
    """A record is held back if its draw is at most `cut`. A pipeline's `salt` is a constant."""

    cut: float
    salt: int = 0

    def draw(self, key: str) -> float:
        return draw(self.salt, key)

    def holds_back(self, key: str) -> bool:
        return self.draw(key) <= self.cut

    def side(self, key: str) -> str:
        return "validation" if self.holds_back(key) else "train"


def plan_split(data: Shards, column: str, share: float, salt: int = 0) -> Split:
    """The cut is the share. Only where that would leave a side empty does it hold back the lowest draw."""
    lowest, highest = 1.0, 0.0
    for row in data.rows([column]):
        value = draw(salt, row[column])
        lowest, highest = min(lowest, value), max(highest, value)
        if lowest <= share < highest:
            return Split(share, salt)
    return Split(lowest if lowest < highest else -1.0, salt)


def on_side(data: Shards, side: str) -> Iterable[Row]:
    return (row for row in data.rows() if row["split"] == side)


def sample(rows: Iterable[Row], most: int, column: str = "key") -> list[Row]:
    """A bounded sample, which does not depend on the rows' order."""
    return heapq.nsmallest(most, rows, key=lambda row: draw("sample", row[column]))
