"""Build the HTML page on which a person reviews a checker's verdicts, and exports labels."""

from collections.abc import Mapping
from datetime import datetime
from itertools import chain
from pathlib import Path
from typing import Any

from silversmith.infra.engine import Row
from silversmith.infra.engine.hashing import fingerprint
from silversmith.tasks.common.readers.columns import kept_columns
from silversmith.tasks.common.registry.names import shown_name
from silversmith.tasks.common.reports.report import render
from silversmith.tasks.factcheck.review import sampling
from silversmith.tasks.factcheck.review.rates import BLANK, Breakdown, Tally, as_group, errors_of
from silversmith.tasks.factcheck.review.report import largest_groups, repeated_errors

# The page lists no more than this many verdicts, nor characters of their texts. Its rates are of them all.
MOST_VERDICTS, MOST_CHARACTERS = 20_000, 100_000_000
_CHART_WIDTH, _CHART_HEIGHT = 340, 110


def _exact(value: Any) -> Any:
    """Turn an integer that JavaScript would round into its digits."""
    return str(value) if isinstance(value, int) and abs(value) >= 2**53 else value


def _chart(breakdown: Breakdown) -> dict[str, Any]:
    """Return each period's rate and interval in SVG coordinates, with the top of the y-axis."""
    rates = {period: rate for period, rate in breakdown.rates.items() if period != BLANK}
    times = [
        datetime.fromisoformat(f"{period[:10]}T{period[11:] or '00:00'}Z").timestamp() for period in rates
    ]
    top = max(rate.interval[1] for rate in rates.values())
    points = []
    for time, (period, rate) in zip(times, rates.items(), strict=True):
        y, low, high = (round(_CHART_HEIGHT * (1 - share / top), 1) for share in (rate.share, *rate.interval))
        x = round(_CHART_WIDTH * (time - times[0]) / (times[-1] - times[0]), 1)
        points.append({"x": x, "y": y, "low": low, "high": high, "period": period, "rate": rate})
    return {"points": points, "top": top, "width": _CHART_WIDTH, "height": _CHART_HEIGHT}


class ReviewPage:
    """Collects verdicts with their sources, and renders the page. A source that recurs is held once."""

    def __init__(self) -> None:
        self.verdicts, self.sources = list[Row](), dict[str, Any]()

    def add(self, pair: Mapping[str, Any], result: Mapping[str, Any]) -> None:
        """Add an input row of `check` and its output row."""
        self.sources.setdefault(source := fingerprint(pair["text"])[:16], pair["text"])
        sentences = [
            [each["span"], round(each["score"], 3), each["label"] == "INCORRECT", each["evidence_span"]]
            for each in result["sentences"]
            if not each["skipped"]
        ]
        self.verdicts.append(
            {name: result[name] for name in ("claim", "label", "error_type", "errors")}
            | {
                "id": str(result["id"]),
                "score": round(result["score"], 6),
                "source": source,
                "question": pair.get("question"),
                # The browser keeps a label under this key, so that it outlasts the page and the model.
                "key": fingerprint(source, result["claim"], pair.get("question"))[:20],
                "sentences": sentences,
                "columns": {column: _exact(value) for column, value in kept_columns(pair).items()},
                "wrong_words": errors_of(result),
            }
        )

    def _listed(self, orders: Mapping[str, list[int]]) -> list[int]:
        """Return the indices of the verdicts that fit in the page, taken in turn from each order."""
        chosen, sources, characters = set[int](), set[str](), 0
        for at in dict.fromkeys(chain(*zip(*orders.values(), strict=True))):
            source = self.verdicts[at]["source"]
            characters += len(self.verdicts[at]["claim"])
            characters += 0 if source in sources else len(str(self.sources[source]))
            if len(chosen) == MOST_VERDICTS or characters > MOST_CHARACTERS:
                break
            chosen.add(at)
            sources.add(source)
        return sorted(chosen)

    def html(self, model: str, threshold: float, tally: Tally) -> str:
        """Return the page. `tally` must have counted the same verdicts."""
        scores = [verdict["score"] for verdict in self.verdicts]
        listed = self._listed(orders := sampling.orders(scores, threshold))
        positions, verdicts = (
            {at: place for place, at in enumerate(listed)},
            [self.verdicts[at] for at in listed],
        )
        for verdict in verdicts:
            verdict["groups"] = [
                each.group_of(as_group(verdict["columns"][each.column])) for each in tally.breakdowns
            ]
        data = {
            "checker": shown_name(model),
            "threshold": threshold,
            "score_quantiles": sampling.score_quantiles(scores),
            "orders": {
                name: [positions[at] for at in order if at in positions] for name, order in orders.items()
            },
            "verdicts": verdicts,
            "sources": {verdict["source"]: self.sources[verdict["source"]] for verdict in verdicts},
        }
        breakdowns = [
            {
                "column": each.column,
                "groups": each.rates,
                "listed": largest_groups(each),
                "chart": _chart(each) if len(set((each.periods or {}).values())) > 1 else None,
            }
            for each in tally.breakdowns
        ]
        template = Path(__file__).with_name("templates") / "verdicts.html"
        return render(template, data=data, tally=tally, breakdowns=breakdowns, errors=repeated_errors(tally))
