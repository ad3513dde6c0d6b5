"""Find the value that a source gives in the place of a wrong name, number or date."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from silversmith.models.factcheck.evidence.terms import WORD, stem
from silversmith.models.factcheck.quantities.numbers import find_quantities
from silversmith.models.factcheck.quantities.quantity import Quantity
from silversmith.models.text.function_words import FUNCTION_WORDS
from silversmith.models.text.spans import Span, overlaps

_CAPITALISED = re.compile(r"(?<![\w'])[A-Z][^\W_]*(?:[ '-][A-Z][^\W_]*)*")
_CALENDAR = re.compile(
    r"(?P<day>(?:Mon|Tues|Wednes|Thurs|Fri|Satur|Sun)day)s?"
    r"|(?P<month>January|February|March|April|May|June|July|August|September|October|November|December)"
)
_QUANTIFIERS = frozenset("every few many more most none one only several".split())
_RANGE = re.compile(r" ?- ?")
# How many words on each side of a mention are compared, to tell which mention of the source it stands for.
_REACH = 4
_MAX_RATIO = 10
# Words that mark a number as a sum or a difference, which no single number of the source can correct.
_CALCULATED = re.compile(
    r"\b(?:total|(?:al)?together|combined|difference)\b|\b(?:more|fewer|less)\b(?! than)"
)


@dataclass(frozen=True)
class Mention:
    """A name, a number or a date in a normalised sentence. `quantity` is None for a name."""

    sentence: str
    span: Span
    quantity: Quantity | None = None

    @property
    def text(self) -> str:
        return self.sentence[slice(*self.span)]

    def is_among(self, others: list["Mention"]) -> bool:
        """Return whether one of the other mentions means the same, as "Lee" and "Ann Lee" may."""
        if self.quantity:
            return any(other.quantity and self.quantity.is_supported_by(other.quantity) for other in others)
        known = {stem(word) for other in others[:1] for word in WORD.findall(other.sentence)}
        return all(stem(word) in known for word in WORD.findall(self.text))

    def is_like(self, other: "Mention") -> bool:
        """Return whether another mention could take this one's place: a weekday for a weekday, kg for kg."""
        if self.quantity or other.quantity:
            ours, theirs = self.quantity, other.quantity
            # A bare number of a table may stand for any amount, but a count of the claim does not.
            return bool(ours and theirs and ours.conflicts_with(theirs) and (ours.kind or not theirs.kind))
        own, its = (match and match.lastgroup for match in map(_CALENDAR.fullmatch, (self.text, other.text)))
        return own == its

    def neighbours(self) -> dict[str, float]:
        """Weigh the stems around the mention by their nearness. A function word counts only next to it."""
        before, after = (
            WORD.findall(self.sentence, 0, self.span[0]),
            WORD.findall(self.sentence, self.span[1]),
        )
        weights = {}
        for side, words in (("before", before[::-1]), ("after", after)):
            for distance, word in reversed(list(enumerate(words[:_REACH], 1))):
                if word.lower() not in FUNCTION_WORDS:
                    weights[stem(word)] = 1 / distance
                elif distance == 1:
                    weights[f"{side} {word.lower()}"] = 0.5
        return weights

    def correction(self, evidence: str) -> str | None:
        """Return the mention of a source sentence that stands where this one does, and that differs from it.

        The result is None if the evidence agrees with this mention, or if no one mention is clearly its
        rival.
        """
        theirs, ours = list(find_mentions(evidence)), list(find_mentions(self.sentence))
        is_calculated = self.quantity and {*_CALCULATED.findall(self.sentence)} - {*WORD.findall(evidence)}
        if self.is_among(theirs) or is_calculated:
            return None
        near, fits = self.neighbours(), dict[str, float]()
        for rival in theirs:
            if self.is_like(rival) and not rival.is_among(ours):
                fit = sum(near.get(word, 0) * weight for word, weight in rival.neighbours().items())
                if fit or self._is_comparable(rival):
                    fits[rival.text] = fit
        best = [text for text, fit in fits.items() if fit == max(fits.values())]
        return best[0] if len(best) == 1 else None

    def _is_comparable(self, rival: "Mention") -> bool:
        """Return whether two mentions with no neighbour in common measure the same thing, on a like scale."""
        ours, theirs = self.quantity, rival.quantity
        if not (ours and theirs and (ours.kind or ours.is_year)):
            return False
        small, large = sorted(map(abs, (ours.value, theirs.value)))
        return ours.kind in ("date", "time") or large <= _MAX_RATIO * small


def _between(first: Span, second: Span) -> Span:
    return min(first[1], second[1]), max(first[0], second[0])


def _is_common(word: re.Match[str]) -> bool:
    """Return whether a word such as "The" or "Every" has a capital only because it opens a sentence."""
    return word[0] != "May" and (word[0].lower() in FUNCTION_WORDS or word[0].lower() in _QUANTIFIERS)


def find_mentions(sentence: str) -> Iterator[Mention]:
    """Yield the quantities and the names of a sentence. A name is a run of capitalised words."""
    # The digits of a code such as AB1234 belong to its name.
    quantities = [
        quantity for quantity in find_quantities(sentence) if not sentence[: quantity.span[0]][-1:].isalpha()
    ]
    for quantity in quantities:
        # Either end of a range such as "3-5 days" stands for the whole range.
        ends = [
            other.span
            for other in quantities
            if _RANGE.fullmatch(sentence, *_between(quantity.span, other.span))
        ]
        starts, stops = zip(quantity.span, *ends, strict=True)
        yield Mention(sentence, (min(starts), max(stops)), quantity)
    for run in _CAPITALISED.finditer(sentence):
        words = [
            word
            for word in WORD.finditer(sentence, *run.span())
            if not _is_common(word)
            and not any(overlaps(word.span(), quantity.span) for quantity in quantities)
        ]
        if words:
            yield Mention(sentence, (words[0].start(), words[-1].end()))
