"""Numbers as quantities: "twelve" is 12, "about 50" fits 48, and 50 mg is not 50 g."""

import math
import re
from dataclasses import dataclass, field, replace
from decimal import Decimal
from functools import lru_cache
from itertools import pairwise

from text_to_num import text2num

from silversmith.models.spans import Span

_SCALES = {"hundred": 1e2, "thousand": 1e3, "k": 1e3, "million": 1e6, "mn": 1e6, "billion": 1e9, "bn": 1e9}
_SCALES |= {"trillion": 1e12, "tn": 1e12, "dozen": 12}
# Joined to the digits, as in 2B or $5m. A small m with no currency is metres.
_LETTER_SCALES = {"m": 1e6, "b": 1e9}
# Rounding explains no larger error: 510 million is not "1 billion".
_MOST_ROUNDING = 0.05
# Each unit's spellings, and its size in the first unit of its kind.
_KINDS: dict[str, dict[str, float]] = {
    "share": {"%|percent|per cent|pct": 1},
    "mass": {
        "g|gram|grams": 1,
        "mg|milligram|milligrams": 1e-3,
        "mcg|µg|μg|microgram|micrograms": 1e-6,
        "kg|kilo|kilos|kilogram|kilograms": 1e3,
        "ton|tons|tonne|tonnes": 1e6,
        "lb|lbs": 453.592,
        "oz|ounce|ounces": 28.3495,
    },
    "length": {
        "m|metre|metres|meter|meters": 1,
        "mm|millimetre|millimetres|millimeter|millimeters": 1e-3,
        "cm|centimetre|centimetres|centimeter|centimeters": 1e-2,
        "km|kilometre|kilometres|kilometer|kilometers": 1e3,
        "mile|miles": 1609.344,
        "ft|foot|feet": 0.3048,
        "inch|inches": 0.0254,
    },
    "volume": {"l|litre|litres|liter|liters": 1, "ml|millilitre|millilitres|milliliter|milliliters": 1e-3},
    "data": {"kb": 1, "mb": 1e3, "gb": 1e6, "tb": 1e9},
    "duration": {
        "second|seconds|sec|secs": 1,
        "minute|minutes|min|mins": 60,
        "hour|hours|hr|hrs": 3600,
        "day|days": 86_400,
        "week|weeks": 7 * 86_400,
        "month|months": 365.25 / 12 * 86_400,
        "year|years": 365.25 * 86_400,
        "decade|decades": 3652.5 * 86_400,
    },
    "$": {"$|dollar|dollars|usd": 1},
    "£": {"£|gbp": 1},
    "€": {"€|euro|euros|eur": 1},
}
_UNITS = {
    name: (kind, size)
    for kind, units in _KINDS.items()
    for names, size in units.items()
    for name in names.split("|")
}
_HEDGES = {
    "about": "about|around|approximately|roughly|some|circa|estimated|close to|~",
    "nearly": "nearly|almost|just under",
    "over": "over|more than|at least|above|upwards of|exceeding|not? (?:less than|fewer than|under|below)",
    "under": "under|less than|fewer than|below|up to|at most|not? (?:more than|over|above|exceeding)",
}
# What the true value may be, as a share of the hedged one.
_LEEWAY = {"": (1, 1), "about": (0.9, 1.1), "nearly": (0.85, 1), "over": (1, 1.5), "under": (0.67, 1)}
_BOUNDS = {"over", "under"}
_SPELLED = (
    "(?a:zero|one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|thirteen|fourteen|fifteen|sixteen"
    "|seventeen|eighteen|nineteen|twenty|thirty|forty|fifty|sixty|seventy|eighty|ninety)"
)
_IN_DIGITS = r"(?<!\d)(?:\d{1,3}(?:,\d{3})++(?!\d)(?:\.\d+)?|\d++(?:\.\d+)?(?:e[-+]\d\d?\b)?|(?<![\w.])\.\d+)"
_HUNDREDS = rf"(?a:hundred|thousand|[mb]illion(?=\ {_SPELLED}\b))(?:\ and(?=\ {_SPELLED}))?"
_IN_WORDS = rf"(?:{_SPELLED})(?:[ -](?:{_SPELLED}|{_HUNDREDS})\b){{0,12}}"
_QUANTITY = re.compile(
    rf"""(?=[-$£€.\da-z])(?:
      (?<![\w.:])(?P<hour>[012]?\d)(?::(?P<minute>[0-5]?\d)(?::\d\d)?)?\ ?(?P<half>[ap])(?:\.m\.?|m\b)
    | (?<![\w.:])(?P<hour24>[012]?\d):(?P<minute24>[0-5]?\d)(?::\d\d)?(?!\d)
    | \b(?P<named>noon|midday|midnight)\b
    | (?P<sign>(?<![^\s(\[=])(?<!\d\ )-(?=[$£€]?\.?\d)|\bminus\ )?(?P<currency>[$£€]\ ?)?
      (?: (?P<digits>{_IN_DIGITS})(?:st|nd|rd|th)? | \b(?P<spelled>{_IN_WORDS})\b
        | \b(?P<article>a|half\ a)(?=\ (?:hundred|thousand|[mb]illion|trillion|dozen)\b) )
      (?:[ -]?(?P<scale>{"|".join(_SCALES)})\b | (?<=\d)(?P<letter>(?-i:[MBb]))\b)?
      (?:[ -]?(?P<unit>{"|".join(map(re.escape, sorted(_UNITS, key=len, reverse=True)))})(?![\w']))?
    )""",
    re.I | re.VERBOSE,
)
_HEDGE = re.compile("|".join(rf"(?P<{name}>(?<!\w)(?:{words}) ?$)" for name, words in _HEDGES.items()), re.I)
_RANGE = re.compile(r" ?(?:-|to|and|or) ?")


@dataclass(frozen=True)
class Quantity:
    """`value` is in the first unit of its `kind`, and `written` without its unit.

    `step` is how coarsely it may have been rounded: 100,000 for "2.5 million". The words of its `hedge` take
    the `hedge_length` characters before its span.
    """

    span: Span = field(compare=False)
    value: float
    written: float
    kind: str = ""
    step: float = 0.0
    hedge: str = ""
    hedge_length: int = field(default=0, compare=False)

    @property
    def hedged_span(self) -> Span:
        return self.span[0] - self.hedge_length, self.span[1]

    def fits(self, known: "Quantity") -> bool:
        """Whether a source that gives `known` bears this out."""
        if self.kind != known.kind:
            # "$48" restates "48", and "5 pm" restates "5", but no length restates a mass.
            return not (self.kind and known.kind) and is_same(self.written, known.written)
        ours, theirs, hedges = self.value, known.value, {self.hedge, known.hedge}
        if is_same(ours, theirs):
            return hedges != _BOUNDS
        if self.kind == "time":
            return ours % 720 == theirs % 720 and bool(self.step or known.step)
        if hedges <= _BOUNDS:
            return False  # One limit is not another: "up to 4 tablets" does not allow "up to 5".
        low, high = _LEEWAY[self.hedge]
        is_rounded = abs(ours - theirs) < min(self.step / 2, _MOST_ROUNDING * abs(ours))
        return is_rounded or low <= (theirs / ours if ours else 0) <= high


def is_same(first: float, second: float) -> bool:
    """Long order and telephone numbers differ in their last digit."""
    return math.isclose(first, second, rel_tol=1e-15)


def _time(match: re.Match[str]) -> Quantity:
    """In minutes. A time that may be of either half of the day has a `step`."""
    if named := match["named"]:
        return Quantity(match.span(), 0 if named.lower() == "midnight" else 720, 12, "time")
    hour, minute = int(match["hour"] or match["hour24"]), int(match["minute"] or match["minute24"] or 0)
    full = hour % 12 + 12 * (match["half"].lower() == "p") if match["half"] else hour % 24
    either = not match["half"] and 0 < hour <= 12 and not match["hour24"].startswith("0")
    return Quantity(match.span(), 60 * full + minute, hour + minute / 100, "time", float(either))


@lru_cache(maxsize=1024)
def _spelled(words: str) -> int:
    try:
        return text2num(words.lower(), "en")
    except ValueError:
        # "Two five-star hotels" is no single number.
        return _spelled(re.split("[ -]", words)[0])


def _scale(match: re.Match[str]) -> float:
    return (_SCALES | _LETTER_SCALES).get((match["scale"] or match["letter"] or "").lower(), 1)


def _amount(match: re.Match[str]) -> Quantity:
    digits, unit = (match["digits"] or "").replace(",", ""), (match["unit"] or "").lower()
    if digits:
        number = float(digits)
    else:
        number = _spelled(match["spelled"]) if match["spelled"] else 1 if len(match["article"]) == 1 else 0.5
    scale = _scale(match)
    if currency := match["currency"]:
        scale, unit = scale * _LETTER_SCALES.get(unit, 1), currency.strip()
    kind, size = _UNITS.get(unit, ("", 1))
    number *= -scale if match["sign"] else scale
    last_place = int(Decimal(digits or 1).as_tuple().exponent)
    step = (1 if scale == _SCALES["dozen"] else scale) * 10.0**last_place
    hedge = _HEDGE.search(match.string, max(match.start() - 20, 0), match.start())
    # "Over 2019" and "around 2019" are about a year, not an amount.
    is_year = not kind and bool(re.fullmatch(r"(?:1[5-9]|20)\d\d", match[0]))
    exact = Quantity(match.span(), number * size, number, kind, step * size)
    return (
        exact
        if is_year or not hedge
        else replace(exact, hedge=hedge.lastgroup or "", hedge_length=len(hedge[0]))
    )


def _range_start(first: Quantity, last: Quantity, match: re.Match[str]) -> Quantity:
    """In "3-5 million tonnes", the 3 has the scale and the unit of the 5."""
    scale = _scale(match)
    if last.kind == "time" or not last.written or first.written * scale > last.written:
        return first
    written = first.written * scale
    return replace(first, value=written * last.value / last.written, written=written, kind=last.kind)


def find_quantities(text: str) -> list[Quantity]:
    """The quantities of a tidy text, in order."""
    matches = list(_QUANTITY.finditer(text))
    found = [_time(m) if m["hour"] or m["hour24"] or m["named"] else _amount(m) for m in matches]
    for at, (first, last) in enumerate(pairwise(matches)):
        is_bare = not (first["unit"] or _scale(first) > 1 or found[at].kind == "time")
        if (
            is_bare
            and (last["unit"] or _scale(last) > 1)
            and _RANGE.fullmatch(text, first.end(), last.start())
        ):
            found[at] = _range_start(found[at], found[at + 1], last)
    return found
