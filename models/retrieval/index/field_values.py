"""Parse a metadata value as a number or a date, allowing for regional formats.

Each value is parsed under two conventions: decimal point and decimal comma for a number, or month first and
day first for a date. `fields.py` then chooses one convention for all the values of a field.
"""

import re
from datetime import datetime
from functools import lru_cache
from typing import Any, NamedTuple

# A date as (year, month, day, hour, minute, second), with only the known parts: March 2021 is (2021, 3).
DateParts = tuple[int, ...]

_MAX_CHARACTERS = 60
_MONTH_NAMES = "january february march april may june july august september october november december".split()
_MONTHS = {name[:end]: month for month, name in enumerate(_MONTH_NAMES, 1) for end in (3, 4, None)}
_DIGIT = re.compile(r"[0-9]")
_HAS_YEAR = re.compile(r"(?<!\d)[12]\d{3}(?!\d)")
_WEEKDAY = re.compile(r"^(?:mon|tues?|wed(?:nes)?|thu(?:rs?)?|fri|sat(?:ur)?|sun)(?:day)?\b")
_SEASON = re.compile(r"\b(?:spring|summer|autumn|fall|winter)\b")
_TIME = re.compile(
    r"(?:t|[ ,]+)(\d\d?):(\d\d)(?::(\d\d)(?:[.,]\d+)?)? ?([ap]m)? ?(?:z|utc|gmt|[-+]\d\d(?::?\d\d)?)?$"
)
# Maps a date's layout to the positions of the (year, month, day) among the date's words. In a layout, Y is a
# year, M a month's name, and n a 1- or 2-digit number, so "5 March 2021" is "nMY". The last line covers
# PubMed's date ranges, such as "2019 Mar-Apr". A range is read as its start date.
_SHAPES = {
    **{"Y": (0,), "Yn": (0, 1), "Ynn": (0, 1, 2), "nY": (1, 0), "nnY": (2, 0, 1)},
    **{"YM": (0, 1), "YMn": (0, 1, 2), "MY": (1, 0), "MnY": (2, 0, 1), "nMY": (2, 1, 0)},
    **{"YMM": (0, 1), "YMnn": (0, 1, 2), "YMnMn": (0, 1, 2), "MMY": (2, 0)},
}


class CellReading(NamedTuple):
    """A metadata value parsed as a number or a date, in both of the regional formats that it might use.

    `first` assumes a decimal point, or the month before the day. `second` assumes a decimal comma, or the day
    before the month. So "1,234" gives first=1234 and second=1.234. A parse that fails gives None.

    A date is stored as the number YYYYMMDDhhmmss. For example, "March 2021" is 20210301000000.
    """

    is_date: bool
    first: float | None
    second: float | None


def _number_pattern(decimal: str, thousands: str) -> re.Pattern[str]:
    # The pattern rejects integers of over 15 digits, which are probably ids and would lose precision as
    # floats. Groups of two digits are allowed for Indian numbers, such as 12,34,567.
    groups = rf"[1-9]\d{{0,2}}(?P<mark>[{thousands} \u00a0\u2009\u202f'’])(?:\d\d\d?(?P=mark)){{0,3}}\d{{3}}"
    whole = rf"(?P<whole>\d{{1,15}}|{groups}|(?=[{decimal}]\d))"
    return re.compile(
        rf"(?P<sign>[-+−]?){whole}(?:[{decimal}](?P<fraction>\d+))?(?P<power>e[-+]?\d\d?)?", re.A
    )


# A fast path: most values are plain integers, and need not be tried against the slower patterns below.
_WHOLE_NUMBER = re.compile(r"[0-9]{1,15}")
_NUMBERS = _number_pattern(".", ","), _number_pattern(",", ".")


def _number(text: str, pattern: re.Pattern[str]) -> float | None:
    if not (match := pattern.fullmatch(text)):
        return None
    sign, whole = match["sign"].replace("−", "-"), match["whole"].replace(match["mark"] or " ", "")
    return float(f"{sign}{whole}.{match['fraction'] or 0}{match['power'] or ''}")


def _shape(word: str) -> str:
    """Classify one word of a date: "Y" for a year, "M" for a month's name, "n" for a 1- or 2-digit number.

    Any other word gives "?".
    """
    if re.fullmatch(r"[12][0-9]{3}", word):
        return "Y"
    return "M" if word in _MONTHS else "n" if re.fullmatch(r"[0-9]{1,2}", word) else "?"


def _filled(parts: DateParts, rest: DateParts = (0, 1, 1, 0, 0, 0)) -> DateParts:
    """Complete a partial date to (year, month, day, hour, minute, second), with defaults from `rest`.

    For example, (2021, 3) gives (2021, 3, 1, 0, 0, 0).
    """
    return (*parts, *rest[len(parts) :])


def _if_valid(parts: DateParts) -> DateParts | None:
    year, month, day, hour, minute, second = _filled(parts)
    try:
        datetime(year, month, day, hour, minute, second)
    except ValueError:
        return None
    return parts


def _time_parts(time: re.Match[str]) -> DateParts:
    hour, minute, second, half = time.groups()
    hours = int(hour) % 12 + 12 * (half == "pm") if half else int(hour)
    return (hours, int(minute), int(second)) if second else (hours, int(minute))


def date_parts(text: str) -> tuple[DateParts | None, DateParts | None]:
    """Parse a date twice, with the month first and with the day first. A parse that fails gives None.

    The year must have four digits.
    """
    if not _HAS_YEAR.search(text):
        return None, None
    text = _SEASON.sub("", _WEEKDAY.sub("", text.lower()))
    time = _TIME.search(text)
    text = re.sub(r"(?<=\d)(?:st|nd|rd|th)\b", "", text[: time.start()] if time else text)
    words = re.findall(r"[^-/.,\s]+", text)
    shape = "".join(map(_shape, words))
    if not (order := _SHAPES.get(shape)) or text.startswith("-") or (time and len(order) < 3):
        return None, None
    if "M" not in shape and re.search(r"\d[, ]+\d", text):
        return None, None
    parts = (
        *(_MONTHS.get(words[position]) or int(words[position]) for position in order),
        *(_time_parts(time) if time else ()),
    )
    swapped = (parts[0], parts[2], parts[1], *parts[3:]) if shape == "nnY" else parts
    return _if_valid(parts), _if_valid(swapped)


def first_moment(parts: DateParts) -> float:
    """Return the start of a partial date as the number YYYYMMDDhhmmss: (2021, 3) gives 20210301000000."""
    return float("".join(f"{part:02}" for part in _filled(parts)))


def last_moment(parts: DateParts) -> float:
    """Return an upper bound for a partial date, as YYYYMMDDhhmmss with 99 for each missing part.

    (2021, 3) gives 20210399999999, which is above every time in March 2021 and below 1 April.
    """
    return first_moment(_filled(parts, (99,) * 6))


@lru_cache(maxsize=2**16)
def _text_reading(text: str) -> CellReading | None:
    if _WHOLE_NUMBER.fullmatch(text):
        return CellReading(False, float(text), float(text))
    point, comma = (_number(text.lower(), pattern) for pattern in _NUMBERS)
    if point is not None or comma is not None:
        return CellReading(False, point, comma)
    month_first, day_first = (first_moment(parts) if parts else None for parts in date_parts(text))
    return CellReading(True, month_first, day_first) if month_first or day_first else None


def as_cell_text(value: Any) -> str:
    """Convert a metadata value to the string that the index stores and filters compare. True gives "true"."""
    return str(value).lower() if isinstance(value, bool) else str(value).strip()


def reading_of(value: Any) -> CellReading | None:
    """Parse a metadata value as a number or a date, or return None if it is neither.

    The result holds a parse for each of two regional formats. The string "1.234" may mean 1.234 or 1234, so
    it gets both. The float 1.234 is unambiguous, and gets only one.
    """
    text = as_cell_text(value)
    if len(text) > _MAX_CHARACTERS or not _DIGIT.search(text) or not (reading := _text_reading(text)):
        return None
    is_typed_number = not isinstance(value, str) and not reading.is_date and reading.first != reading.second
    return CellReading(False, reading.first, None) if is_typed_number else reading
