"""Read a value as a number or a date, by each of the two conventions that it may be written in."""

import re
from datetime import datetime
from functools import lru_cache
from typing import Any, NamedTuple

# A year, and perhaps its month, day, hour, minute and second.
DateParts = tuple[int, ...]

_LONGEST = 60
_MONTH_NAMES = "january february march april may june july august september october november december".split()
_MONTHS = {name[:end]: month for month, name in enumerate(_MONTH_NAMES, 1) for end in (3, 4, None)}
_DIGIT = re.compile(r"[0-9]")
_HAS_YEAR = re.compile(r"(?<!\d)[12]\d{3}(?!\d)")
_WEEKDAY = re.compile(r"^(?:mon|tues?|wed(?:nes)?|thu(?:rs?)?|fri|sat(?:ur)?|sun)(?:day)?\b")
_SEASON = re.compile(r"\b(?:spring|summer|autumn|fall|winter)\b")
_TIME = re.compile(
    r"(?:t|[ ,]+)(\d\d?):(\d\d)(?::(\d\d)(?:[.,]\d+)?)? ?([ap]m)? ?(?:z|utc|gmt|[-+]\d\d(?::?\d\d)?)?$"
)
# For each shape of a date, where its year, month and day stand. Y is a year, M a month's name and n a number.
# PubMed also writes a range of months or of days, which counts from its start.
_SHAPES = {
    **{"Y": (0,), "Yn": (0, 1), "Ynn": (0, 1, 2), "nY": (1, 0), "nnY": (2, 0, 1)},
    **{"YM": (0, 1), "YMn": (0, 1, 2), "MY": (1, 0), "MnY": (2, 0, 1), "nMY": (2, 1, 0)},
    **{"YMM": (0, 1), "YMnn": (0, 1, 2), "YMnMn": (0, 1, 2), "MMY": (2, 0)},
}


class CellReading(NamedTuple):
    """A value by the `first` convention and by the `second`, or None where that cannot read it.

    For a number, the first has a decimal point and the second a decimal comma. For a date, the first puts the
    month before the day, and the second after it. A date is its first moment, as the number YYYYMMDDhhmmss.
    """

    is_date: bool
    first: float | None
    second: float | None


def _number_pattern(decimal: str, thousands: str) -> re.Pattern[str]:
    # Digits beyond fifteen would be lost in a float, so such an id stays text. India groups digits in twos.
    groups = rf"[1-9]\d{{0,2}}(?P<mark>[{thousands} \u00a0\u2009\u202f'’])(?:\d\d\d?(?P=mark)){{0,3}}\d{{3}}"
    whole = rf"(?P<whole>\d{{1,15}}|{groups}|(?=[{decimal}]\d))"
    return re.compile(
        rf"(?P<sign>[-+−]?){whole}(?:[{decimal}](?P<fraction>\d+))?(?P<power>e[-+]?\d\d?)?", re.A
    )


# Most numbers are of this kind, for which the patterns below would only cost time.
_WHOLE_NUMBER = re.compile(r"[0-9]{1,15}")
_NUMBERS = _number_pattern(".", ","), _number_pattern(",", ".")


def _number(text: str, pattern: re.Pattern[str]) -> float | None:
    if not (match := pattern.fullmatch(text)):
        return None
    sign, whole = match["sign"].replace("−", "-"), match["whole"].replace(match["mark"] or " ", "")
    return float(f"{sign}{whole}.{match['fraction'] or 0}{match['power'] or ''}")


def _shape(word: str) -> str:
    if re.fullmatch(r"[12][0-9]{3}", word):
        return "Y"
    return "M" if word in _MONTHS else "n" if re.fullmatch(r"[0-9]{1,2}", word) else "?"


def _padded(parts: DateParts, rest: DateParts = (0, 1, 1, 0, 0, 0)) -> DateParts:
    return (*parts, *rest[len(parts) :])


def _if_valid(parts: DateParts) -> DateParts | None:
    year, month, day, hour, minute, second = _padded(parts)
    try:
        datetime(year, month, day, hour, minute, second)
    except ValueError:
        return None
    return parts


def _clock(time: re.Match[str]) -> DateParts:
    hour, minute, second, half = time.groups()
    hours = int(hour) % 12 + 12 * (half == "pm") if half else int(hour)
    return (hours, int(minute), int(second)) if second else (hours, int(minute))


def date_parts(text: str) -> tuple[DateParts | None, DateParts | None]:
    """The date with the month first, and with the day first. A year of two digits makes no date."""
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
    parts = (*(_MONTHS.get(words[at]) or int(words[at]) for at in order), *(_clock(time) if time else ()))
    swapped = (parts[0], parts[2], parts[1], *parts[3:]) if shape == "nnY" else parts
    return _if_valid(parts), _if_valid(swapped)


def first_moment(parts: DateParts) -> float:
    return float("".join(f"{part:02}" for part in _padded(parts)))


def last_moment(parts: DateParts) -> float:
    """A number that is after every moment of this year, month or day, and before the next one's first."""
    return first_moment(_padded(parts, (99,) * 6))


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
    return str(value).lower() if isinstance(value, bool) else str(value).strip()


def reading_of(value: Any) -> CellReading | None:
    """None for text. A number that came as a number, as from JSON, is never taken for grouped thousands."""
    text = as_cell_text(value)
    if len(text) > _LONGEST or not _DIGIT.search(text) or not (reading := _text_reading(text)):
        return None
    is_settled = not isinstance(value, str) and not reading.is_date and reading.first != reading.second
    return CellReading(False, reading.first, None) if is_settled else reading
