"""Find calendar dates, whether written in words or in digits."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from silversmith.models.text.spans import Span

_MONTHS = "January February March April May June July August September October November December".split()
_NUMBER_OF = {name[:3].lower(): number for number, name in enumerate(_MONTHS, 1)}

_MONTH = rf"\b(?a:{'|'.join(_MONTHS)}|(?:sept|{'|'.join(_NUMBER_OF)})(?:\.(?=\ \d))?)(?!\w)"
_DAY = r"(?:3[01]|[12][0-9]|0?[1-9])(?:st|nd|rd|th)?"
_YEAR = r"[12][0-9]{3}(?!\d)"
_TO = r"(?:\ ?-\ ?|\ (?:to|and|or|through|until)\ )"
_DAY_FIRST = re.compile(
    rf"""(?<![\w.,:$£€])(?:(?P<other>{_DAY}){_TO})?
    (?P<date>(?P<day>{_DAY})(?:\ of)?[ -](?!(?-i:may|march)\ [a-z])(?P<month>{_MONTH}))
    (?:(?:,?\ |-)(?P<year>{_YEAR}))?""",
    re.I | re.VERBOSE,
)
_NOT_AN_AMOUNT = r"(?![\w%]|[.,:]\d|\ (?:percent|per\ cent|thousand|[mb]illion))"
_MONTH_FIRST = re.compile(
    rf"""(?P<date>(?P<month>{_MONTH})\ (?:the\ )?(?P<day>{_DAY})){_NOT_AN_AMOUNT}
    (?:{_TO}(?P<other>{_DAY})(?=[,.;)]|\ {_YEAR}|\ (?:at|in|on|and)\b|$){_NOT_AN_AMOUNT})?
    (?:,?\ (?P<year>{_YEAR}))?""",
    re.I | re.VERBOSE,
)
_YEAR_FIRST = (
    rf"(?P<year>{_YEAR})(?P<mark>[-/.])(?P<date>(?P<first>[0-9]{{1,2}})(?P=mark)(?P<second>[0-9]{{1,2}}))"
)
_YEAR_LAST = (
    rf"(?P<date>(?P<first>[0-9]{{1,2}})(?P<mark>[-/.])(?P<second>[0-9]{{1,2}}))(?P=mark)(?P<year>{_YEAR})"
)
_SHORT_YEAR_LAST = r"(?P<date>(?P<first>[0-9]{1,2})/(?P<second>[0-9]{1,2}))/(?P<year>[0-9]{2})(?!\d)"
_IN_FIGURES = [
    re.compile(rf"(?<![\w./-]){pattern}(?![-/.]?\d)(?P<time>T(?=\d))?")
    for pattern in (_YEAR_FIRST, _YEAR_LAST, _SHORT_YEAR_LAST)
]


@dataclass(frozen=True)
class Date:
    """A date in a text.

    Attributes:
        span: The position of the day and the month, without the year.
        readings: Each (month, day) that the date may mean. 04/09/2023 has two.
        year: The year, or 0 if the text gives none.
    """

    span: Span
    readings: tuple[tuple[int, int], ...]
    year: int


def _readings(match: re.Match[str]) -> tuple[tuple[int, int], ...]:
    """Return each (month, day) that a date in digits may mean: 04/09/2023 gives (4, 9) and (9, 4).

    A date that starts with its year, like 2023-04-09, is always read as year, month, day.
    """
    first, second = int(match["first"]), int(match["second"])
    orders = {(first, second)} if match.start("year") == match.start() else {(first, second), (second, first)}
    return tuple(sorted((month, day) for month, day in orders if 1 <= month <= 12 and 1 <= day <= 31))


def _year(match: re.Match[str]) -> int:
    """Return a date's year. A two-digit year falls between 1969 and 2068, as in POSIX."""
    year = int(match["year"])
    return year if year >= 100 else year + (1900 if year >= 69 else 2000)


def _in_words(match: re.Match[str]) -> Iterator[Date]:
    """Yield the date in a regex match like "3 May", or both dates in a range like "3-5 May"."""
    month, year = _NUMBER_OF[match["month"][:3].lower()], int(match["year"] or 0)
    for span, day in ((match.span("date"), match["day"]), (match.span("other"), match["other"])):
        if day:
            yield Date(span, ((month, int(re.sub(r"\D", "", day))),), year)


def find_dates(text: str) -> list[Date]:
    """Return the dates in a text that have both a day and a month, in order."""
    found = [
        date
        for form in (_DAY_FIRST, _MONTH_FIRST)
        for match in form.finditer(text)
        for date in _in_words(match)
    ]
    for match in (match for form in _IN_FIGURES for match in form.finditer(text)):
        if readings := _readings(match):
            found.append(Date(match.span("date"), readings, _year(match)))
    dates: list[Date] = []
    for date in sorted(found, key=lambda date: date.span):
        if not dates or dates[-1].span[1] <= date.span[0]:
            dates.append(date)
    return dates


def dates_in_words(text: str) -> list[tuple[Span, str]]:
    """Return (span, replacement) edits that rewrite dates like 2023-04-09 as "9 April 2023".

    The network understands dates better in words. An ambiguous date, like 04/09/2023, is left unchanged.
    """
    edits = []
    for match in (match for form in _IN_FIGURES for match in form.finditer(text)):
        if len(readings := _readings(match)) == 1:
            ((month, day),) = readings
            edits.append(
                (match.span(), f"{day} {_MONTHS[month - 1]} {_year(match)}" + " " * bool(match["time"]))
            )
    return sorted(edits)
