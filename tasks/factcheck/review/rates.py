"""Count a checker's verdicts: the share that fail, overall and by column, and the commonest errors."""

import json
import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from silversmith.tasks.factcheck.review.periods import periods_of

# The name of the group of rows that have no value in a column.
BLANK = "(blank)"
_Z = 1.96


@dataclass(frozen=True)
class Rate:
    """How many of some claims are INCORRECT."""

    failed: int = 0
    total: int = 0

    def __add__(self, other: "Rate") -> "Rate":
        return Rate(self.failed + other.failed, self.total + other.total)

    @property
    def share(self) -> float:
        return self.failed / self.total

    @property
    def interval(self) -> tuple[float, float]:
        """Wilson's 95% score interval."""
        centre, count = self.failed + _Z**2 / 2, self.total + _Z**2
        margin = _Z * math.sqrt(self.failed * (1 - self.share) + _Z**2 / 4)
        return max((centre - margin) / count, 0.0), min((centre + margin) / count, 1.0)

    def __str__(self) -> str:
        low, high = self.interval
        return f"{self.share:.1%} ({100 * low:.1f}–{high:.1%})"


@dataclass(frozen=True)
class Breakdown:
    """The failure rates of the groups of one column.

    Attributes:
        column: The column's name.
        rates: Each group's rate. Periods are in order of time, and other groups have the largest first.
        periods: For a column of dates, each value's group, which is the start of its hour, day or week.
    """

    column: str
    rates: dict[str, Rate]
    periods: dict[str, str] | None

    def group_of(self, value: str) -> str:
        return (self.periods or {}).get(value, value)


def value_in(result: Mapping[str, Any], column: str) -> str:
    """Return, as text, an input column that was copied into a result."""
    value = result.get(f"input_{column}", result.get(column))
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return BLANK if value is None or not text.strip() else text


class Tally:
    """The counts of the results of `check`, which are read once and not kept.

    Attributes:
        overall: The rate of all the claims.
        breakdowns: The rates for each of the columns in `by`.
        error_types: The number of INCORRECT claims of each `error_type`.
        errors: The number of claims that have each pair of wrong words, in lower case, and correction.
    """

    def __init__(self, results: Iterable[Mapping[str, Any]], by: Sequence[str] = ()) -> None:
        self.overall, self.error_types, self.errors = Rate(), Counter[str](), Counter[tuple[str, str]]()
        values = {column: dict[str, Rate]() for column in by}
        for result in results:
            self.overall += (rate := Rate(int(result["label"] == "INCORRECT"), 1))
            for column, rates in values.items():
                value = value_in(result, column)
                rates[value] = rates.get(value, Rate()) + rate
            self.error_types.update(filter(None, [result["error_type"]]))
            quoted = (
                (result["claim"][slice(*each["span"])], each["correction"]) for each in result["errors"]
            )
            self.errors.update({(" ".join(words.lower().split()), fix or ""): 1 for words, fix in quoted})
        self.breakdowns = [_breakdown(column, rates) for column, rates in values.items()]


def _breakdown(column: str, values: dict[str, Rate]) -> Breakdown:
    if not (periods := periods_of(column, [value for value in values if value != BLANK])):
        return Breakdown(
            column, dict(sorted(values.items(), key=lambda item: (-item[1].total, item[0]))), None
        )
    rates = dict[str, Rate]()
    for value, rate in values.items():
        rates[periods.get(value, BLANK)] = rates.get(periods.get(value, BLANK), Rate()) + rate
    return Breakdown(column, dict(sorted(rates.items())), periods)
