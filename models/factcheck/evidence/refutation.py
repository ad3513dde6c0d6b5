"""Find the sentence or JSON field of a source that refutes a false claim.

It is often not the one that is most similar to the claim.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from silversmith.models.factcheck.evidence.source_index import IndexedSource
from silversmith.models.factcheck.quantities.numbers import find_quantities
from silversmith.models.factcheck.scoring.features import ComparedWord
from silversmith.models.text.offsets import TracedText
from silversmith.models.text.spans import Span, overlaps


def _agreement(words: Sequence[ComparedWord], wrong: Span, source: IndexedSource, line: int) -> float:
    """Score how well a source sentence matches the context of an error in the claim.

    The sentence is `source.lines[line]`, and `wrong` is the span of the error. Each of the claim's content
    `words` that the sentence also has adds idf / d² to the score. Here d is the word's distance from the
    error, counted in content words. Rare words next to the error therefore count the most.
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
    """Extend the retrieved evidence with nearby source sentences that contradict a number in the claim.

    `lines` and the result are indices into `source.lines`. Suppose that the claim says "completed in 1899"
    and the source has no 1899. A neighbouring sentence "It opened in 1889" is then added, so that the network
    can see the conflict.
    """
    for quantity in find_quantities(claim):
        if source.quantities.supports(quantity) or source.quantities.conflicting_lines(quantity, lines):
            continue
        # Search only the two lines before and the two after the most relevant line. A number further away is
        # probably about something else.
        nearby = (line for step in (1, -1, 2, -2) if 0 <= (line := lines[0] + step) < len(source.lines))
        lines = [*lines, *source.quantities.conflicting_lines(quantity, nearby)[:1]]
    return lines


@dataclass(frozen=True)
class ComparedSentence:
    """A sentence of a claim, with the data needed to find the source text that contradicts the sentence.

    `assertion` is the sentence's text. `words` records whether each word occurs in the source. `lines`
    indexes the source sentences or JSON fields that were retrieved as evidence, most relevant first.
    """

    assertion: TracedText
    words: Sequence[ComparedWord]
    source: IndexedSource
    lines: Sequence[int]

    def refuting_line(self, wrong: Span) -> int:
        """Return the index of the retrieved line that best contradicts the span `wrong` of `assertion`."""
        numbers = (number for number in find_quantities(self.assertion.text) if overlaps(number.span, wrong))
        rivals = {
            line
            for number in numbers
            for line in self.source.quantities.conflicting_lines(number, self.lines)
        }
        # A line that has the number itself may still be the right one, if the number is not the error.
        candidates = (
            [line for line in self.lines if line in rivals or self._has(line, wrong)]
            if rivals
            else self.lines
        )
        return max(candidates, key=lambda line: _agreement(self.words, wrong, self.source, line))

    def _has(self, line: int, span: Span) -> bool:
        return all(word.stem in self.source.terms[line] for word in self.words if overlaps(word.span, span))

    def refuting_span(self, error: Span) -> Span:
        """Return the span of the source that best contradicts `error`, a span of the whole claim."""
        wrong = [word for word in self.words if overlaps(self.assertion.origin(word.span), error)]
        disputed = [word for word in wrong if word.field in ("opposed", "unknown")]
        if disputed:
            return self.source.lines[self.source.boolean_fields[disputed[0].stem][0]].span
        line = self.refuting_line((wrong[0].span[0], wrong[-1].span[1])) if wrong else self.lines[0]
        return self.source.lines[line].span
