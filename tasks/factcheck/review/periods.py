"""Recognise a column of dates or times, and group its values into hours, days or weeks."""

import warnings
from collections.abc import Sequence

import pandas as pd
from pandas.tseries.api import guess_datetime_format

from silversmith.errors import LOG

# Unix times in these ten digits are the years 2001 to 2033. Milliseconds and finer units add threes of
# digits.
_UNIX_TIME = r"1\d{9}(?:\d{3}){0,3}(?:\.\d+)?"
_MOST_HOURS, _MOST_DAYS = 48, 120


def _parsed(values: pd.Series, is_day_first: bool) -> pd.Series | None:
    """Parse the values in the format of the first, which must name a year, a month and a day."""
    with warnings.catch_warnings(action="ignore"):
        layout = guess_datetime_format(values.iat[0], dayfirst=is_day_first) or ""
    if not ("%Y" in layout and "%d" in layout and any(month in layout for month in ("%m", "%b", "%B"))):
        return None
    # No convention puts the day between the year and the month.
    if layout.startswith("%Y") and is_day_first:
        return None
    times = pd.to_datetime(values, format=layout, utc=True, errors="coerce")
    return times if times.notna().all() else None


def _times(column: str, values: pd.Series) -> pd.Series | None:
    if values.str.fullmatch(_UNIX_TIME).all():
        return pd.to_datetime(values.str[:10].astype(int), unit="s", utc=True)
    if values.str.match(r"\d{4}-\d\d-\d\d").all():
        times = pd.to_datetime(values, format="ISO8601", utc=True, errors="coerce")
        if times.notna().all():
            return times
    readings = [times for order in (False, True) if (times := _parsed(values, order)) is not None]
    if readings[1:] and not readings[0].equals(readings[1]):
        LOG.warning(
            f"The dates in {column}, such as {values.iat[0]}, may have the day or the month first, so they "
            "are not put in order. Write them as year-month-day."
        )
        return None
    return next(iter(readings), None)


def periods_of(column: str, values: Sequence[str]) -> dict[str, str] | None:
    """Map each value to the start of its period in UTC, as ISO 8601, or return None if any is not a date.

    The period is an hour if the times span at most two days, a day up to four months, and otherwise a week.
    """
    if not values or (times := _times(column, pd.Series(values).str.strip())) is None:
        return None
    span, days = times.max() - times.min(), times.dt.floor("D")
    if span <= pd.Timedelta(hours=_MOST_HOURS) and not times.equals(days):
        return dict(zip(values, times.dt.strftime("%Y-%m-%d %H:00"), strict=True))
    if span > pd.Timedelta(days=_MOST_DAYS):
        days -= pd.to_timedelta(days.dt.weekday, unit="D")
    return dict(zip(values, days.dt.strftime("%Y-%m-%d"), strict=True))
