"""Find the numbers in a text, such as "twelve", "about $5m" or "50 mg", and parse each into a `Quantity`."""

import re
from dataclasses import replace
from decimal import Decimal
from functools import lru_cache
from itertools import pairwise

from text_to_num import text2num

from silversmith.models.factcheck.claims.clauses import is_past_tense
from silversmith.models.factcheck.evidence.terms import content_stems, stem
from silversmith.models.factcheck.quantities.dates import Date, find_dates
from silversmith.models.factcheck.quantities.quantity import Quantity
from silversmith.models.factcheck.quantities.units import CURRENCY_SIGNS, Unit, unit_at, unit_named
from silversmith.models.text.function_words import FUNCTION_WORDS
from silversmith.models.text.spans import Span

_SCALES = {"hundred": 1e2, "thousand": 1e3, "k": 1e3, "million": 1e6, "mn": 1e6, "billion": 1e9, "bn": 1e9}
_SCALES |= {"trillion": 1e12, "tn": 1e12, "dozen": 12}
# The abbreviations of million and billion that are attached to the digits, as in "$5m" or "2B".
_LETTER_SCALES = {"m": 1e6, "b": 1e9}
_DENOMINATORS = {"half": 2, "third": 3, "quarter": 4, "fifth": 5, "sixth": 6, "eighth": 8, "tenth": 10}
_HEDGES = {
    "about": "about|around|approximately|roughly|some|circa|estimated|close to|~",
    "nearly": "nearly|almost|just under",
    "over": "over|more than|at least|above|upwards of|exceeding|not? (?:less than|fewer than|under|below)",
    "under": "under|less than|fewer than|below|up to|at most|not? (?:more than|over|above|exceeding)",
}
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
    | (?<!the\ )(?<!first\ )(?<!second\ )(?<!\ a\ )\b
      (?:half|(?P<numerator>an?|{_SPELLED})[ -](?P<denominator>{"|".join(_DENOMINATORS)})s?)
      (?P<fraction>)(?=\ of\b)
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
# Names of measures that are written before their value. After one of these, a decimal is a measurement ("pH
# 7.4"), and not a software version ("Python 3.11").
_SCALE_NAMES = frozenset("ph bmi gpa auc iq cpi pmi magnitude score index average mean rate ratio".split())
# Words that show that the next number is a requirement or a limit, which must match the source exactly. For
# example, a source's "30 days" normally supports the claim "at least 10 days". But it does not support "must
# give at least 10 days' notice".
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


def _time(match: re.Match[str]) -> Quantity:
    """Parse a time of day into a quantity whose value is the minutes after midnight.

    A time like "7:30" may be either a.m. or p.m. The result marks that by setting its attribute `step` to 1.
    """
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
        # The words are not one number, as in "two five-star hotels", so only the first is read.
        return _spelled(re.split("[ -]", words)[0])


def _scale(match: re.Match[str]) -> float:
    return (_SCALES | _LETTER_SCALES).get((match["scale"] or match["letter"] or "").lower(), 1)


def _noun_at(text: str, start: int) -> str:
    """Return the stem of the noun that a number counts, such as "seat" in "40 seats", or "" if none.

    `start` is the offset just after the number. A function word, a verb, an adverb or "degrees" gives "".
    """
    word = found[1].lower() if (found := _NEXT_WORD.match(text, start)) else ""
    is_noun = word and not (
        word in FUNCTION_WORDS or is_past_tense(word) or word.endswith(("ly", "ing", "degrees"))
    )
    return stem(word) if is_noun else ""


def _unit_after(text: str, start: int) -> tuple[Unit, int] | None:
    """Find the unit after a number that ends at offset `start`.

    Return the unit and the offset where the quantity ends, or None if there is no unit. One word may come
    between the number and a plural unit, as in "5 working days".
    """
    if found := unit_at(text, start + (text[start : start + 1] in (" ", "-"))):
        return found
    word = _NEXT_WORD.match(text, start)
    if word and word[1].lower() not in FUNCTION_WORDS and not word[1].endswith("s"):
        found = unit_at(text, word.end() + 1) if text[word.end() : word.end() + 1] == " " else None
    return (found[0], start) if found and text[found[1] - 1] == "s" else None


def _names_a_version(text: str, start: int, counts_something: bool) -> bool:
    """Return whether the number at offset `start` is a version, as in "release 2.1" or "Python 3.11"."""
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
    """Return whether the quantity at `span` states a requirement or a limit, as in "must be at least 18".

    The verbs "may" and "can" signal a limit only before an upper bound, as in "may take at most 4 tablets".
    """
    before, after = text[max(span[0] - _RULE_REACH, 0) : span[1]], text[span[1] : span[1] + _RULE_REACH]
    is_limit = hedge == "under" and (
        _PERMISSION.search(before) or text[slice(*span)].lower().startswith("up to")
    )
    return bool(is_limit or _RULE_BEFORE.search(before) or _RULE_AFTER.search(after))


def _number(match: re.Match[str]) -> Quantity:
    """Parse a regex match like "-2.5 million" into a quantity. Any unit after it is not read here."""
    if match["fraction"] is not None:
        numerator = 1 if (match["numerator"] or "a").lower() in ("a", "an") else _spelled(match["numerator"])
        share = 100 * numerator / _DENOMINATORS[(match["denominator"] or "half").lower()]
        # A fraction is a rough figure: "a third" stands for anything from 32% to 34%.
        return Quantity(match.span(), share, share, "share", step=3.0)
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
    """Convert a bare number into a quantity with this unit, whose span ends at `end`."""
    value, step = (number.written + unit.offset) * unit.size, number.step * unit.size
    return replace(number, span=(number.span[0], end), value=value, step=step, kind=unit.kind, digits=())


def _amount(match: re.Match[str]) -> Quantity:
    """Parse a regex match of a number into a `Quantity`, using the surrounding words too.

    The surrounding words may give a hedge such as "about", and a unit or a counted noun. Times of day are
    parsed by `_time` instead.
    """
    text, (start, end), number = match.string, match.span(), _number(match)
    currency = unit_named(match["currency"].strip()) if match["currency"] else None
    known = currency or (Unit(number.kind) if number.kind else None)
    unit = (known, end) if known else _unit_after(text, end)
    # In "over 2019" and "around 2019" the number is a year, so "over" and "around" do not make it
    # approximate.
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
    # A decimal may be a version, as in "Python 3.11". But one below 1 is far more often a measurement.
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
    """Give the first number of a range the scale and unit of the last.

    In "3-5 million kg", the 3 becomes 3 million kg. `match` is the regex match of the last number.
    """
    scale = last.written / (_number(match).written / _scale(match)) if last.written else 0
    if not scale or first.written * scale > last.written:
        return first
    unit = _unit_after(match.string, match.end())
    size = unit[0] if unit and unit[0].kind == last.kind else Unit(last.kind, last.value / last.written)
    return _in_unit(replace(first, written=first.written * scale, noun=last.noun), size, first.span[1])


def find_quantities(text: str) -> list[Quantity]:
    """Return the numbers, dates and times in a normalised text, in order.

    A date like "3 May 2020" gives two quantities: one for "3 May", and one for the year.
    """
    dates = find_dates(text)
    # The day and month of a date are masked, so that they are not also matched as amounts.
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
    # Adjacent numbers in a range or a list share what is written only once: the currency in "$3-5", the scale
    # and unit in "3-5 million kg", and the word "versions" in "versions 3.1 and 3.2".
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
