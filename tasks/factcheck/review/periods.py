"""Recognise a column of dates or times, and group its values into hours, days or weeks."""

import re
import warnings
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta

from dateutil.parser import parse

from silversmith.errors import LOG

# Ten digits from the years 2001 to 2033, and three more for each finer unit. An id can look the same, so the
# column's name must speak of time.
_UNIX_TIME = re.compile(r"1\d{9}(?:\d{3}){0,3}(?:\.\d+)?")
_TIME_NAME = re.compile(r"(?i:time|date|day|created|start|when|(?<![a-z])(?:ts|at)(?![a-z]))|At$")
# A date has a year of four digits, or else slashes. A version such as 1.2.3 has neither.
_HAS_YEAR = re.compile(r"(?:19|20)\d\d|\d/\d+/\d")
_DAY_AND_MONTH = re.compile(r"(\d\d?)[/.-](\d\d?)[/.-]\d")
_DEFAULTS = datetime(2000, 1, 1), datetime(2001, 3, 3)
_MOST_HOURS, _MOST_DAYS = 48, 120


def _time_of(value: str, column: str, is_day_first: bool) -> datetime | None:
    """Return a value's time in UTC, if it names a year, a month and a day."""
    if _UNIX_TIME.fullmatch(value):
        return datetime.fromtimestamp(int(value[:10]), UTC) if _TIME_NAME.search(column) else None
    if _HAS_YEAR.search(value):
        # A web server's log joins the date to the time with a colon.
        text = re.sub(r"(/\d{4}):", r"\1 ", value)
        is_day_first = is_day_first and bool(_DAY_AND_MONTH.match(text))
        with suppress(ValueError, OverflowError), warnings.catch_warnings(action="ignore"):
            time, other = (parse(text, default=default, dayfirst=is_day_first) for default in _DEFAULTS)
            if time == other:
                return time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)
    return None


def _is_day_first(values: Sequence[str]) -> bool | None:
    """Tell the order in dates such as 25/03/2026. Return None if the values show both orders, or neither."""
    pairs = [(int(found[1]), int(found[2])) for value in values if (found := _DAY_AND_MONTH.match(value))]
    shown = {first > 12 for first, second in pairs if max(first, second) > 12}
    if len(shown) == 1:
        return shown.pop()
    return False if all(first == second for first, second in pairs) else None


def periods_of(column: str, values: Sequence[str]) -> dict[str, str] | None:
    """Map each date to the start of its period in UTC, as ISO 8601. Return None unless most values are dates.

    The period is an hour if the times span at most two days, a day up to four months, and otherwise a week.
    """
    is_day_first = _is_day_first([value.strip() for value in values])
    times = {value: time for value in values if (time := _time_of(value.strip(), column, bool(is_day_first)))}
    if 2 * len(times) <= len(values):
        return None
    if is_day_first is None:
        LOG.warning(
            f"The dates in {column}, such as {next(iter(times))}, may have the day or the month first, so "
            "they are not put in order. Write them as year-month-day."
        )
        return None
    span = max(times.values()) - min(times.values())
    if span <= timedelta(hours=_MOST_HOURS) and any(time.hour or time.minute for time in times.values()):
        return {value: f"{time:%Y-%m-%d %H}:00" for value, time in times.items()}
    is_weekly = span > timedelta(days=_MOST_DAYS)
    return {
        value: f"{time - timedelta(time.weekday() * is_weekly):%Y-%m-%d}" for value, time in times.items()
    }
