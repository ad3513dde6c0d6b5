"""Find the line of a source that speaks against a claim, which need not be the one that is most like it."""

from collections.abc import Sequence
from dataclasses import dataclass

from silversmith.models.factcheck.evidence.source_index import IndexedSource
from silversmith.models.factcheck.quantities.numbers import find_quantities
from silversmith.models.factcheck.scoring.features import ComparedWord
from silversmith.models.text.offsets import Traced
from silversmith.models.text.spans import Span, overlaps


def _agreement(words: Sequence[ComparedWord], wrong: Span, source: IndexedSource, line: int) -> float:
    """How well a line matches the claim around its wrong part: rare words count more, and near ones."""
    words = [word for word in words if word.is_content or overlaps(word.span, wrong)]
    places = [place for place, word in enumerate(words) if overlaps(word.span, wrong)]
    shared: dict[str, float] = {}
    for place, word in enumerate(words):
        if place not in places and word.stem in source.terms[line]:
            distance = min(abs(place - places[0]), abs(place - places[-1]))
            shared[word.stem] = max(shared.get(word.stem, 0), source.rarity(word.stem) / distance**2)
    return sum(shared.values())


def with_rivals(claim: str, source: IndexedSource, lines: list[int]) -> list[int]:
    """The lines to read, and the nearest with a rival for each number that the source does not bear out."""
    for quantity in find_quantities(claim):
        if source.quantities.bears_out(quantity) or source.quantities.with_rivals(quantity, lines):
            continue
        # A line further away, which shares no word with the claim, is about something else.
        nearby = (line for step in (1, -1, 2, -2) if 0 <= (line := lines[0] + step) < len(source.lines))
        lines = [*lines, *source.quantities.with_rivals(quantity, nearby)[:1]]
    return lines


@dataclass(frozen=True)
class ComparedSentence:
    """A sentence of a claim, with the `lines` of the source that were read for it, most needed first."""

    claimed: Traced
    words: Sequence[ComparedWord]
    source: IndexedSource
    lines: Sequence[int]

    def refuting_span(self, error: Span) -> Span:
        """The line that says otherwise than the claim does at `error`, a span of the claim as it was given.

        A number that the source does not bear out is the error, wherever the network points.
        """
        wrong = [word for word in self.words if word.is_number and not word.in_source][:1] or [
            word for word in self.words if overlaps(self.claimed.origin(word.span), error)
        ]
        if not wrong:
            return self.source.lines[self.lines[0]].span
        span = wrong[0].span[0], wrong[-1].span[1]
        numbers = (number for number in find_quantities(self.claimed.text) if overlaps(number.span, span))
        rivals = {
            line for number in numbers for line in self.source.quantities.with_rivals(number, self.lines)
        }
        candidates = [line for line in self.lines if line in rivals] or self.lines
        best = max(candidates, key=lambda line: _agreement(self.words, span, self.source, line))
        return self.source.lines[best].span
