"""A number with its unit, and the rules for whether one such quantity supports or contradicts another.

For example, 48 agrees with "about 50", but 50 mg differs from 50 g.
"""

import math
from dataclasses import dataclass, field

from silversmith.models.factcheck.quantities.units import unit_named
from silversmith.models.text.spans import Span

# The largest relative error that still counts as rounding. Without this limit, a claim's "1 billion" would
# pass as a rounding of the source's 510 million.
_MAX_ROUNDING = 0.05
# How far the true value may be from a hedged number, as the lowest and the highest ratio. For example,
# "about 100" allows 90 to 110.
_HEDGE_RANGES = {"": (1, 1), "about": (0.9, 1.1), "nearly": (0.85, 1), "over": (1, 1.5), "under": (0.67, 1)}
_BOUNDS = {"over", "under"}


@dataclass(frozen=True)
class Quantity:
    """A number in a text, with its unit and its context.

    Attributes:
        span: The position of the number and its unit.
        value: The number in the base unit of its `kind`. A time is in minutes, and a date is MMDD.
        written: The number as written, before any conversion of its unit.
        kind: What the unit measures, such as `mass`, `time` or `date`. It is "" if there is no known unit.
        step: The precision to which the number may have been rounded: 100,000 for "2.5 million".
        hedge: `about`, `nearly`, `over`, `under` or "".
        hedge_length: The number of characters that the hedge takes before `span`.
        noun: If there is no known unit, the stem of the next word: the thing counted, or an unknown unit.
        nearby: The stems of the words around the number.
        in_rule: Whether the number states a requirement or a limit ("must be at least 18"), so that the
            source must give exactly the same number.
        is_ceiling: Whether it states a maximum ("at most 5"), and not just a loose bound ("fewer than 5").
        per: The unit after a slash, as in mg/dL.
        digits: The groups of digits between the points.
        is_version: Whether the number names a version or a section, so that 3.1 differs from 3.10.
        year: The year of a date, or 0.
        alternative: Another reading of an ambiguous quantity such as "5m", "5 pounds" or "04/09/2023".
    """

    span: Span = field(compare=False)
    value: float
    written: float
    kind: str = ""
    step: float = 0.0
    hedge: str = ""
    hedge_length: int = field(default=0, compare=False)
    noun: str = ""
    nearby: frozenset[str] = frozenset()
    in_rule: bool = False
    is_ceiling: bool = False
    per: str = ""
    digits: tuple[str, ...] = ()
    is_version: bool = False
    year: int = 0
    alternative: "Quantity | None" = None

    @property
    def hedged_span(self) -> Span:
        """Return the span of the quantity including any hedge before it: "about 50" and not just "50"."""
        return self.span[0] - self.hedge_length, self.span[1]

    @property
    def is_year(self) -> bool:
        return not self.kind and len(self.digits) == 1 and 1500 <= self.value < 2100

    @property
    def readings(self) -> list["Quantity"]:
        """Return every interpretation of this quantity. For example, "5m" may be 5 metres or 5 million."""
        return [self, *(self.alternative.readings if self.alternative else ())]

    @property
    def margin(self) -> float:
        """Return an upper bound on the difference between this claimed number and a matching source number.

        For example, the margin is a few units for "about 50", and infinite for "over 50". The bound can be
        loose, because it only shortlists the source's numbers for an exact comparison.
        """
        if self.hedge in _BOUNDS or self.kind == "time":
            return math.inf
        leeway = max(abs(share - 1) for share in _HEDGE_RANGES[self.hedge]) * abs(self.value)
        # The extra 1 is for version numbers: a source's "Python 3.10" agrees with a claimed "Python 3".
        return 1 + self.step + leeway

    def is_supported_by(self, known: "Quantity") -> bool:
        """Return whether `known`, a quantity in the source, makes this claimed quantity true.

        For example, 48 makes "about 50" true. If a quantity is ambiguous, like "5m", one matching
        interpretation is enough.
        """
        return (
            self._matches(known)
            or (self.alternative is not None and self.alternative.is_supported_by(known))
            or (known.alternative is not None and self._matches(known.alternative))
        )

    def conflicts_with(self, known: "Quantity") -> bool:
        """Return whether `known`, a quantity in the source, measures the same thing but has another value.

        For example, 1889 conflicts with a claimed 1899, since both are years, but "5 kg" does not.
        """
        if self.kind or known.kind:
            is_alike = self.kind == known.kind or self.written == known.written
        elif self.is_year or known.is_year or self.is_version or known.is_version:
            is_alike = (self.is_year, self.is_version) == (known.is_year, known.is_version)
        else:
            is_alike = self.noun in known.nearby if self.noun else not known.noun
        return is_alike and not self.is_supported_by(known)

    def _matches(self, known: "Quantity") -> bool:
        """Return whether `known`, a quantity in the source, makes this claimed quantity true.

        An ambiguous quantity such as "5m" (metres or million) is taken only in its first meaning.
        `is_supported_by` tries the others.
        """
        if self.kind != known.kind:
            # If only one of the numbers has a unit, equal numbers match: "48" matches "$48", and "5" matches
            # "5 pm". But "5 kg" matches neither "5 km" nor "5 boxes". And a claimed date, like "5 May", needs
            # more than a bare "5".
            bare = known if self.kind else self
            return not (bare.kind or bare.noun or self.kind == "date") and is_same_value(
                self.written, known.written
            )
        if self.kind == "date":
            return self.value == known.value and (self.year == known.year or not (self.year and known.year))
        if not _is_same_denominator(self.per, known.per):
            return False
        if (self.is_version or known.is_version) and not (self.hedge or known.hedge):
            return bool(self.digits) and (*known.digits, "0", "0")[: len(self.digits)] == self.digits
        claimed, actual, hedges = self.value, known.value, {self.hedge, known.hedge}
        if is_same_value(claimed, actual):
            return hedges != _BOUNDS
        if self.kind == "time":
            return claimed % 720 == actual % 720 and bool(self.step or known.step)
        if hedges <= _BOUNDS or (self.hedge in _BOUNDS and (self.in_rule or known.in_rule)):
            return False  # Limits must be equal: "up to 4 tablets" does not support "up to 5".
        low, high = _HEDGE_RANGES[self.hedge]
        is_rounded = abs(claimed - actual) < min(self.step / 2, _MAX_ROUNDING * abs(claimed))
        return is_rounded or low <= (actual / claimed if claimed else 0) <= high or self._bounds(known)

    def _bounds(self, known: "Quantity") -> bool:
        """Return whether this quantity is a bound, like "at least 10 seats", that `known` satisfies.

        `known` is a quantity in the source, and must count the same thing. So "40 seats" satisfies that
        bound, but "40 windows" does not.
        """
        if self.hedge not in _BOUNDS or self.is_ceiling or known.is_year:
            return False
        is_same_thing = self.noun in known.nearby if self.noun else bool(self.nearby & known.nearby)
        return is_same_thing and (known.value > self.value) == (self.hedge == "over")


def is_same_value(first: float, second: float) -> bool:
    """Return whether two floats are equal to 15 digits.

    The tolerance is this tight because two long identifiers, such as order numbers, may differ only in their
    last digit.
    """
    return math.isclose(first, second, rel_tol=1e-15)


def _is_same_denominator(first: str, second: str) -> bool:
    """Return whether two denominators of a rate may be the same unit, as in "$5/mo" and "$5/month".

    An empty string matches any unit, because the text may give its denominator in words ("per month").
    """
    is_short_form = first.startswith(second) or second.startswith(first)
    return is_short_form or (unit_named(first) or first) == unit_named(second)
