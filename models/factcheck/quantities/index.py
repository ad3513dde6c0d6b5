"""Index the numbers in a source by value.

A number in a claim can then be looked up without comparing it with every cell of a large table.
"""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from silversmith.models.factcheck.quantities.quantity import Quantity


class QuantityIndex:
    """The numbers, dates and times of a source, searchable by value or by the sentence that has them."""

    def __init__(self, by_line: Sequence[Sequence[Quantity]]) -> None:
        self._by_line = [list(dict.fromkeys(quantities)) for quantities in by_line]
        self._all = [(line, known) for line, quantities in enumerate(self._by_line) for known in quantities]
        self.nouns = {known.noun for _, known in self._all if known.noun}
        readings = [(row, reading) for row, (_, known) in enumerate(self._all) for reading in known.readings]
        self._rows = np.array([row for row, _ in readings], int)
        self._values = np.array([reading.value for _, reading in readings], float)
        self._written = np.array([reading.written for _, reading in readings], float)
        self._kinds = np.array([reading.kind for _, reading in readings], str)

    def supporting(self, claimed: Quantity) -> Iterator[tuple[int, Quantity]]:
        """Yield each quantity in the source that agrees with the `claimed` one, as (line index, quantity).

        For example, both 50 and 48 agree with "about 50". A line is a sentence, a JSON field or a table row.
        """
        is_near = np.zeros(len(self._rows), bool)
        for reading in claimed.readings:
            low, high = reading.value - reading.margin, reading.value + reading.margin
            is_near |= (self._kinds == reading.kind) & ~((self._values < low) | (self._values > high))
            is_near |= np.isclose(self._written, reading.written, rtol=1e-14, atol=0)
        candidates = map(self._all.__getitem__, np.unique(self._rows[is_near]))
        return ((line, known) for line, known in candidates if claimed.is_supported_by(known))

    def supports(self, claimed: Quantity, lines: Iterable[int] | None = None) -> bool:
        """Return whether the source has a quantity that agrees with the `claimed` one.

        For example, 48 agrees with "about 50". `lines` can limit the search to some of the source's
        sentences, given by index.
        """
        if lines is None:
            return any(self.supporting(claimed))
        return any(claimed.is_supported_by(known) for line in lines for known in self._by_line[line])

    def conflicting_lines(self, claimed: Quantity, lines: Iterable[int]) -> list[int]:
        """Return those of the source sentences that contradict a claimed quantity, as 1889 does 1899.

        `lines` and the result hold the sentences' indices.
        """
        return [line for line in lines if any(map(claimed.conflicts_with, self._by_line[line]))]
