"""Count a checker's verdicts: the share that fail, overall and by column, and the commonest errors."""

import json
import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from silversmith.tasks.factcheck.review.periods import periods_of

# The name of the group of rows that have no value in a column, or no date in a column of dates.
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
        return self.periods.get(value, BLANK) if self.periods else value


def as_group(value: Any) -> str:
    """Return a column's value as text."""
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return BLANK if value is None or not text.strip() else text


def errors_of(result: Mapping[str, Any]) -> list[str]:
    """Return a claim's distinct errors, each as its words in lower case, with any correction."""
    quoted = ((result["claim"][slice(*each["span"])], each["correction"]) for each in result["errors"])
    return list(
        dict.fromkeys(
            f"“{' '.join(words.lower().split())}”" + f" → {fix}" * bool(fix) for words, fix in quoted
        )
    )


class Tally:
    """The counts of the results of `check`, which are read once and not kept.

    Attributes:
        overall: The rate of all the claims.
        breakdowns: The rates for each of the columns in `by`.
        error_types: The number of INCORRECT claims of each `error_type`.
        errors: The number of claims that have each error, as `errors_of` writes it.
    """

    def __init__(self, results: Iterable[Mapping[str, Any]], by: Sequence[str] = ()) -> None:
        self.overall, self.error_types, self.errors = Rate(), Counter[str](), Counter[str]()
        values = {column: dict[str, Rate]() for column in by}
        for result in results:
            self.overall += (rate := Rate(int(result["label"] == "INCORRECT"), 1))
            for column, rates in values.items():
                # An earlier run of `monitor` may not have read the column.
                if name := next((name for name in (f"input_{column}", column) if name in result), None):
                    value = as_group(result[name])
                    rates[value] = rates.get(value, Rate()) + rate
            self.error_types.update(filter(None, [result["error_type"]]))
            self.errors.update(errors_of(result))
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
