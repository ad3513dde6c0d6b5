"""Numbers as quantities: "twelve" is 12, "about 50" fits 48, and 50 mg is not 50 g."""

import math
import re
from dataclasses import dataclass, field, replace
from decimal import Decimal
from functools import lru_cache
from itertools import pairwise

from text_to_num import text2num

from silversmith.models.factcheck.claims.clauses import is_past_tense
from silversmith.models.factcheck.evidence.terms import FUNCTION_WORDS, content_stems, stem
from silversmith.models.factcheck.quantities.dates import Date, find_dates
from silversmith.models.factcheck.quantities.units import CURRENCY_SIGNS, Unit, unit_at, unit_named
from silversmith.models.text.spans import Span

_SCALES = {"hundred": 1e2, "thousand": 1e3, "k": 1e3, "million": 1e6, "mn": 1e6, "billion": 1e9, "bn": 1e9}
_SCALES |= {"trillion": 1e12, "tn": 1e12, "dozen": 12}
# Joined to the digits, as in 2B or $5m.
_LETTER_SCALES = {"m": 1e6, "b": 1e9}
# Rounding explains no larger error: 510 million is not "1 billion".
_MOST_ROUNDING = 0.05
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
_IN_DIGITS = (
    r"(?<!\d)(?:\d{1,3}(?:,\d{3})++(?!\d)(?:\.\d+)?|\d++(?:\.\d++){2,}|\d++(?:\.\d+)?(?:e[-+]\d\d?\b)?"
    r"|(?<![\w.])\.\d+)"
)
_HUNDREDS = rf"(?a:hundred|thousand|[mb]illion(?=\ {_SPELLED}\b))(?:\ and(?=\ {_SPELLED}))?"
_IN_WORDS = rf"(?:{_SPELLED})(?:[ -](?:{_SPELLED}|{_HUNDREDS})\b){{0,12}}"
_QUANTITY = re.compile(
    rf"""(?=[-{CURRENCY_SIGNS}.\da-z])(?:
      (?<![\w.:])(?P<hour>[012]?\d)(?::(?P<minute>[0-5]?\d)(?::\d\d)?)?\ ?(?P<half>[ap])(?:\.m\.?|m\b)
    | (?<![\w.:])(?P<hour24>[012]?\d):(?P<minute24>[0-5]?\d)(?::\d\d)?(?!\d)
    | \b(?P<named>noon|midday|midnight)\b
    | (?P<sign>(?<![^\s(\[=])(?<!\d\ )-(?=[{CURRENCY_SIGNS}]?\.?\d)|\bminus\ )?
      (?P<currency>[{CURRENCY_SIGNS}]\ ?)?
      (?: (?P<digits>{_IN_DIGITS})(?P<ordinal>st|nd|rd|th)? | \b(?P<spelled>{_IN_WORDS})\b
        | \b(?P<article>a|half\ a)(?=\ (?:hundred|thousand|[mb]illion|trillion|dozen)\b) )
      (?:[ -]?(?P<scale>{"|".join(_SCALES)})\b | (?<=\d)(?(currency)\ ?)(?P<letter>[mb])(?![\w/²]))?
    )""",
    re.I | re.VERBOSE,
)
_HEDGE = re.compile("|".join(rf"(?P<{name}>(?<!\w)(?:{words}) ?$)" for name, words in _HEDGES.items()), re.I)
_RANGE = re.compile(r" ?(?:-|to|and|or) ?")
_NEXT_WORD = re.compile(r"[ -]?([^\W\d_]+)(?![\w'])")
_PLURAL = re.compile(r" (?:\w+s|people)\b")
_NAME_BEFORE = re.compile(r"([^\W\d_]+)(?: | ?[<>=~]= ?)$")
_DENOMINATOR = re.compile(r" ?/ ?([^\W\d_]+)")
_CEILING = re.compile(r"at most|not? ", re.I)
_VERSION_WORDS = frozenset("v version versions release releases section clause rule chapter".split())
_LISTED = re.compile(r",? (?:and |or |to )?| ?[-/] ?")
# Scales whose name stands before the number, as a program's name does before its version.
_SCALE_NAMES = frozenset("ph bmi gpa auc iq cpi pmi magnitude score index average mean rate ratio".split())
# In a rule, "at least 10 days" is the limit itself, and a source that says 30 days does not bear it out.
_RULE_BEFORE = re.compile(
    r"\b(?:must|need|requir|should|allow|permit|eligib|minimum|maximum|(?-i:limit|^Limit)|ha(?:ve|s) to)",
    re.I,
)
_RULE_AFTER = re.compile(
    r"\b(?:is|are|be) (?:needed|required|allowed|permitted|the (?:limit|m..imum))\b", re.I
)
_PERMISSION = re.compile(r"\b(?:can|cannot|may)\b")
_RULE_REACH = 80
_NEARBY = 24


@dataclass(frozen=True)
class Quantity:
    """A number with what it measures.

    Attributes:
        value: The number in the first unit of its `kind`. A time is in minutes, and a date is MMDD.
        written: The number without its unit.
        kind: What its unit measures, `time` or `date`. It is empty if no known unit follows.
        step: How coarsely it may have been rounded: 100,000 for "2.5 million".
        hedge: `about`, `nearly`, `over` or `under`. Its words take `hedge_length` characters before `span`.
        noun: The stem of the word after a number with no known unit: what it counts, or an unknown unit.
        nearby: The stems of the words around it.
        in_rule: Whether it is a requirement or a limit, which only the same number bears out.
        is_ceiling: Whether it is the most that there can be ("at most 5"), and not only above a count.
        per: What follows a slash after its unit, as in mg/dL.
        digits: Its digits, cut at each point.
        is_version: Whether it names a version or a section, so that 3.1 is not 3.10.
        year: A date's year, or 0.
        alternative: Another reading, as of "5m", "5 pounds" and "04/09/2023".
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
        return self.span[0] - self.hedge_length, self.span[1]

    @property
    def is_year(self) -> bool:
        return not self.kind and len(self.digits) == 1 and 1500 <= self.value < 2100

    @property
    def readings(self) -> list["Quantity"]:
        return [self, *(self.alternative.readings if self.alternative else ())]

    @property
    def margin(self) -> float:
        """How far the value of a quantity of its kind may lie from its own, and still bear it out."""
        if self.hedge in _BOUNDS or self.kind == "time":
            return math.inf
        leeway = max(abs(share - 1) for share in _LEEWAY[self.hedge]) * abs(self.value)
        return 1 + self.step + leeway  # A version's later parts add less than 1.

    def fits(self, known: "Quantity") -> bool:
        """Whether a source that gives `known` bears this out, on any reading of the two."""
        return (
            self._fits(known)
            or (self.alternative is not None and self.alternative.fits(known))
            or (known.alternative is not None and self._fits(known.alternative))
        )

    def is_rival(self, known: "Quantity") -> bool:
        """Whether `known` could stand in its place, and differs: another year, length or count of it."""
        if self.kind or known.kind:
            is_alike = self.kind == known.kind or self.written == known.written
        elif self.is_year or known.is_year or self.is_version or known.is_version:
            is_alike = (self.is_year, self.is_version) == (known.is_year, known.is_version)
        else:
            is_alike = self.noun in known.nearby if self.noun else not known.noun
        return is_alike and not self.fits(known)

    def _fits(self, known: "Quantity") -> bool:
        if self.kind != known.kind:
            # "$48" restates a bare "48", and "5 pm" a bare "5". But "5 kg" restates neither "5 km" nor
            # "5 firkins", and a date takes more than its day.
            bare = known if self.kind else self
            return not (bare.kind or bare.noun or self.kind == "date") and is_same(
                self.written, known.written
            )
        if self.kind == "date":
            return self.value == known.value and (self.year == known.year or not (self.year and known.year))
        if not _is_same_denominator(self.per, known.per):
            return False
        if (self.is_version or known.is_version) and not (self.hedge or known.hedge):
            return bool(self.digits) and (*known.digits, "0", "0")[: len(self.digits)] == self.digits
        ours, theirs, hedges = self.value, known.value, {self.hedge, known.hedge}
        if is_same(ours, theirs):
            return hedges != _BOUNDS
        if self.kind == "time":
            return ours % 720 == theirs % 720 and bool(self.step or known.step)
        if hedges <= _BOUNDS or (self.hedge in _BOUNDS and (self.in_rule or known.in_rule)):
            return False  # One limit is not another: "up to 4 tablets" does not allow "up to 5".
        low, high = _LEEWAY[self.hedge]
        is_rounded = abs(ours - theirs) < min(self.step / 2, _MOST_ROUNDING * abs(ours))
        return is_rounded or low <= (theirs / ours if ours else 0) <= high or self._bounds(known)

    def _bounds(self, known: "Quantity") -> bool:
        """However far off it is, "at least 10 seats" is true of 40 seats, though not of 40 anything."""
        if self.hedge not in _BOUNDS or self.is_ceiling or known.is_year:
            return False
        is_same_thing = self.noun in known.nearby if self.noun else bool(self.nearby & known.nearby)
        return is_same_thing and (known.value > self.value) == (self.hedge == "over")


def is_same(first: float, second: float) -> bool:
    """Long order and telephone numbers differ in their last digit."""
    return math.isclose(first, second, rel_tol=1e-15)


def _is_same_denominator(first: str, second: str) -> bool:
    """One that is missing may be spelled out in words, and "mo" is short for "month"."""
    is_short_form = first.startswith(second) or second.startswith(first)
    return is_short_form or (unit_named(first) or first) == unit_named(second)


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


def _noun_at(text: str, start: int) -> str:
    """The word after a number, unless it is a function word, a verb, an adverb, or degrees of any scale."""
    word = found[1].lower() if (found := _NEXT_WORD.match(text, start)) else ""
    is_noun = word and not (
        word in FUNCTION_WORDS or is_past_tense(word) or word.endswith(("ly", "ing", "degrees"))
    )
    return stem(word) if is_noun else ""


def _unit_after(text: str, start: int) -> tuple[Unit, int] | None:
    """A number's unit, and where it ends. One word may stand before a plural, as in "5 working days"."""
    if found := unit_at(text, start + (text[start : start + 1] in (" ", "-"))):
        return found
    word = _NEXT_WORD.match(text, start)
    if word and word[1].lower() not in FUNCTION_WORDS and not word[1].endswith("s"):
        found = unit_at(text, word.end() + 1) if text[word.end() : word.end() + 1] == " " else None
    return (found[0], start) if found and text[found[1] - 1] == "s" else None


def _names_a_version(text: str, start: int, counts_something: bool) -> bool:
    """Whether a number comes soon after a word such as "version", or directly after a program's name."""
    before = text[max(start - _NEARBY, 0) : start]
    if not _VERSION_WORDS.isdisjoint(re.findall(r"[a-z]+", before.lower())[-2:]):
        return True
    if not (name := _NAME_BEFORE.search(before)):
        return False
    word = name[1].lower()
    if word in FUNCTION_WORDS or word in _SCALE_NAMES or is_past_tense(word):
        return False
    return word != name[1] or not (counts_something or word.endswith(("s", "ly", "ing")))


def _in_rule(text: str, span: Span, hedge: str) -> bool:
    """ "May" and "can" make a limit of an upper bound, and not of a lower one."""
    before, after = text[max(span[0] - _RULE_REACH, 0) : span[1]], text[span[1] : span[1] + _RULE_REACH]
    is_limit = hedge == "under" and (
        _PERMISSION.search(before) or text[slice(*span)].lower().startswith("up to")
    )
    return bool(is_limit or _RULE_BEFORE.search(before) or _RULE_AFTER.search(after))


def _number(match: re.Match[str]) -> Quantity:
    """The number with its sign and scale, and without a unit."""
    digits = tuple(match["digits"].replace(",", "").split(".")) if match["digits"] else ()
    decimal = ".".join(digits[:2])
    if digits:
        number = float(decimal)
    else:
        number = _spelled(match["spelled"]) if match["spelled"] else 1 if len(match["article"]) == 1 else 0.5
    scale = _scale(match)
    number *= -scale if match["sign"] else scale
    step = (1 if scale == _SCALES["dozen"] else scale) * 10.0 ** int(
        Decimal(decimal or 1).as_tuple().exponent
    )
    plain_digits = digits if scale == 1 and not match["sign"] else ()
    return Quantity(match.span(), number, number, step=step, digits=plain_digits)


def _in_unit(number: Quantity, unit: Unit, end: int) -> Quantity:
    value, step = (number.written + unit.offset) * unit.size, number.step * unit.size
    return replace(number, span=(number.span[0], end), value=value, step=step, kind=unit.kind, digits=())


def _amount(match: re.Match[str]) -> Quantity:
    text, (start, end), number = match.string, match.span(), _number(match)
    currency = unit_named(match["currency"].strip()) if match["currency"] else None
    unit = (currency, end) if currency else _unit_after(text, end)
    # "Over 2019" and "around 2019" are about a year, not an amount.
    is_year = not unit and bool(re.fullmatch(r"(?:1[5-9]|20)\d\d", match[0]))
    if not is_year and (hedge := _HEDGE.search(text, max(start - 20, 0), start)):
        number = replace(number, hedge=hedge.lastgroup or "", hedge_length=len(hedge[0]))
    first, last = number.hedged_span[0], unit[1] if unit else end
    around = f"{text[max(first - _NEARBY, 0) : first]} {text[last : last + _NEARBY]}"
    number = replace(
        number,
        in_rule=_in_rule(text, (first, last), number.hedge),
        is_ceiling=number.hedge == "under" and bool(_CEILING.match(text, first)),
        per=denominator[1].lower() if (denominator := _DENOMINATOR.match(text, last)) else "",
        nearby=frozenset(content_stems(around)),
    )
    if unit:
        is_pounds = text[end : unit[1]].lower().endswith(("pound", "pounds"))
        money = _in_unit(number, Unit("£"), unit[1]) if is_pounds else None
        return replace(_in_unit(number, *unit), alternative=money)
    if is_year:
        return number
    noun = "" if match["ordinal"] else _noun_at(text, end)
    # A number below 1 is far more often a measurement than a version.
    is_dotted = len(number.digits) == 2 and number.value >= 1 and not number.hedge
    is_version = len(number.digits) > 2 or (is_dotted and _names_a_version(text, start, bool(noun)))
    counted = replace(number, noun=noun, is_version=is_version)
    # "5m" is metres or millions, but "5m users" is millions.
    if match["letter"] == "m" and not (counted.noun and _PLURAL.match(text, end)):
        unscaled = replace(number, written=number.written / 1e6, step=number.step / 1e6)
        return replace(_in_unit(unscaled, Unit("length"), end), alternative=counted)
    return counted


def _date(date: Date) -> Quantity:
    first, *others = (
        Quantity(date.span, 100 * month + day, day, "date", year=date.year) for month, day in date.readings
    )
    return replace(first, alternative=others[0] if others else None)


def _range_start(first: Quantity, last: Quantity, match: re.Match[str]) -> Quantity:
    """In "3-5 million tonnes", the 3 has the scale and the unit of the 5."""
    scale = last.written / (_number(match).written / _scale(match)) if last.written else 0
    if not scale or first.written * scale > last.written:
        return first
    unit = _unit_after(match.string, match.end())
    size = unit[0] if unit and unit[0].kind == last.kind else Unit(last.kind, last.value / last.written)
    return _in_unit(replace(first, written=first.written * scale, noun=last.noun), size, first.span[1])


def find_quantities(text: str) -> list[Quantity]:
    """The quantities of a tidy text, in order. A date's year is one of its own."""
    dates = find_dates(text)
    # A date's day and month are no amounts, so they are hidden from the pattern.
    ends = [0, *(at for date in dates for at in date.span), len(text)]
    parts = (text[start:end] for start, end in pairwise(ends))
    text = "".join("_" * len(part) if number % 2 else part for number, part in enumerate(parts))
    matches: list[re.Match[str]] = []
    found: list[Quantity] = []
    for match in _QUANTITY.finditer(text):
        # The 2 of "km2" belongs to the unit before it.
        if not found or found[-1].span[1] <= match.start():
            is_time = match["hour"] or match["hour24"] or match["named"]
            found.append(_time(match) if is_time else _amount(match))
            matches.append(match)
    for at, (first, last) in enumerate(pairwise(matches)):
        between = text[found[at].span[1] : last.start()]
        if found[at].is_version and len(found[at + 1].digits) > 1 and _LISTED.fullmatch(between):
            found[at + 1] = replace(found[at + 1], is_version=True)
        if first["currency"] and between == "-" and not found[at + 1].kind:
            found[at + 1] = _in_unit(found[at + 1], Unit(found[at].kind), last.end())
        is_bare = (first["currency"] or not found[at].kind) and _scale(first) == 1
        has_more = found[at + 1].kind != "time" and (
            (found[at + 1].kind and not last["currency"]) or _scale(last) > 1
        )
        if is_bare and has_more and _RANGE.fullmatch(between):
            found[at] = _range_start(found[at], found[at + 1], last)
    return sorted([*found, *map(_date, dates)], key=lambda quantity: quantity.span)
