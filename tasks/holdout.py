"""Hold records back by a hash of their text, so that each stays on its side as the corpus grows."""

import heapq
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from silversmith.models.phrases import WORD
from silversmith.tasks.seeds import draw, fingerprint
from silversmith.tasks.shards import Output, Row, Shard


def text_key(text: str) -> str:
    """The same for texts that differ only in case, spacing and punctuation."""
    return fingerprint(WORD.findall(text.casefold()))


@dataclass(frozen=True)
class Split:
    """A record is held back if its draw is at most `cut`."""

    cut: float
    seed: int

    def side(self, key: str) -> str:
        return "validation" if draw(self.seed, key) <= self.cut else "train"


def plan_split(data: Output, column: str, share: float, seed: int) -> Split:
    """The share by hash, moved just enough to leave a small corpus a record on each side."""
    lowest, highest = 1.0, 0.0
    for row in data.rows([column]):
        value = draw(seed, row[column])
        lowest, highest = min(lowest, value), max(highest, value)
        if lowest <= share < highest:
            return Split(share, seed)
    return Split(lowest if lowest < highest else -1.0, seed)


def rows_of(shards: Sequence[Shard], side: str | None = None) -> Iterable[Row]:
    """All rows, or those whose `split` is one side."""
    return (row for shard in shards for row in shard.table().to_pylist() if not side or row["split"] == side)


def sample(rows: Iterable[Row], most: int, column: str = "key") -> list[Row]:
    """A bounded sample, which does not depend on the rows' order."""
    return heapq.nsmallest(most, rows, key=lambda row: draw("sample", row[column]))
