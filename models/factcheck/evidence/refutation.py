"""Find the source line that refutes a claim, which is often not the line most similar to the claim."""

from collections.abc import Sequence
from dataclasses import dataclass

from silversmith.models.factcheck.evidence.source_index import IndexedSource
from silversmith.models.factcheck.quantities.numbers import find_quantities
from silversmith.models.factcheck.scoring.features import ComparedWord
from silversmith.models.text.offsets import TracedText
from silversmith.models.text.spans import Span, overlaps


def _agreement(words: Sequence[ComparedWord], wrong: Span, source: IndexedSource, line: int) -> float:
    """Score how well a line matches the words around a claim's `wrong` span.

    The score is the sum, over the shared content words, of idf / (distance in words from the span)².
    """
    words = [word for word in words if word.is_content or overlaps(word.span, wrong)]
    places = [place for place, word in enumerate(words) if overlaps(word.span, wrong)]
    shared: dict[str, float] = {}
    for place, word in enumerate(words):
        if place not in places and word.stem in source.terms[line]:
            distance = min(abs(place - places[0]), abs(place - places[-1]))
            shared[word.stem] = max(shared.get(word.stem, 0), source.idf(word.stem) / distance**2)
    return sum(shared.values())


def add_conflicting_lines(claim: str, source: IndexedSource, lines: list[int]) -> list[int]:
    """Extend the retrieved `lines` with a nearby line that conflicts with each unsupported number.

    For "completed in 1899", that may be the neighbouring sentence "It opened in 1889".
    """
    for quantity in find_quantities(claim):
        if source.quantities.supports(quantity) or source.quantities.conflicting_lines(quantity, lines):
            continue
        # Only the two lines on each side of the best line are tried. Lines further away are about other
        # things.
        nearby = (line for step in (1, -1, 2, -2) if 0 <= (line := lines[0] + step) < len(source.lines))
        lines = [*lines, *source.quantities.conflicting_lines(quantity, nearby)[:1]]
    return lines


@dataclass(frozen=True)
class ComparedSentence:
    """A sentence of a claim, with its compared `words` and its retrieved `lines`, most relevant first."""

    assertion: TracedText
    words: Sequence[ComparedWord]
    source: IndexedSource
    lines: Sequence[int]

    def refuting_span(self, error: Span) -> Span:
        """Return the span of the retrieved line that best contradicts the `error` span of the original claim.

        If the sentence has an unsupported number, that number is taken as the error, whatever `error` says.
        """
        wrong = [word for word in self.words if word.is_number and not word.in_source][:1] or [
            word for word in self.words if overlaps(self.assertion.origin(word.span), error)
        ]
        if not wrong:
            return self.source.lines[self.lines[0]].span
        span = wrong[0].span[0], wrong[-1].span[1]
        numbers = (number for number in find_quantities(self.assertion.text) if overlaps(number.span, span))
        rivals = {
            line
            for number in numbers
            for line in self.source.quantities.conflicting_lines(number, self.lines)
        }
        candidates = [line for line in self.lines if line in rivals] or self.lines
        best = max(candidates, key=lambda line: _agreement(self.words, span, self.source, line))
        return self.source.lines[best].span
