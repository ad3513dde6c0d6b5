"""Build the report of `check`, from the counts of its verdicts."""

import re
from itertools import islice

from silversmith.infra.engine.hashing import fingerprint
from silversmith.infra.terminal import counted
from silversmith.tasks.common.registry.names import shown_name
from silversmith.tasks.common.reports.conclusions import Conclusion
from silversmith.tasks.common.reports.report import Report, Table, shortened
from silversmith.tasks.factcheck.review.rates import Breakdown, Rate, Tally

_LISTED_GROUPS, _LISTED_ERRORS = 30, 10


def largest_groups(breakdown: Breakdown) -> dict[str, Rate]:
    """Return the groups that reports list: the thirty largest, or every period."""
    return dict(islice(breakdown.rates.items(), None if breakdown.periods else _LISTED_GROUPS))


def breakdown_table(breakdown: Breakdown) -> Table:
    listed = largest_groups(breakdown)
    rows = [[shortened(group, 60), f"{rate.total:,}", str(rate)] for group, rate in listed.items()]
    if others := [rate for group, rate in breakdown.rates.items() if group not in listed]:
        rest = sum(others, Rate())
        rows.append([counted(len(others), "other"), f"{rest.total:,}", str(rest)])
    return Table(f"By {breakdown.column}", ["Group", "Claims", "Failure rate"], rows)


def repeated_errors(tally: Tally) -> dict[str, int]:
    """Return the commonest errors that several claims have, with their counts."""
    return {error: count for error, count in tally.errors.most_common(_LISTED_ERRORS) if count > 1}


def _in_metric_name(text: str) -> str:
    """Keep to the characters that MLflow allows. A text that has to change gets a hash, to stay distinct."""
    plain = re.sub(r"[^\w-]", "_", text[:60], flags=re.A)
    return (
        text
        if re.fullmatch(r"[\w-]{1,30}(?:[. ][\w-]{1,14}){0,4}", text, re.A)
        else f"{plain}-{fingerprint(text)[:6]}"
    )


def _metrics(tally: Tally) -> dict[str, float]:
    overall, (low, high) = tally.overall, tally.overall.interval
    of_groups = {
        f"failure_rate/{_in_metric_name(breakdown.column)}/{_in_metric_name(group)}": rate.share
        for breakdown in tally.breakdowns
        if not breakdown.periods
        for group, rate in largest_groups(breakdown).items()
    }
    rates = {"failure_rate": overall.share, "failure_rate_low": low, "failure_rate_high": high}
    return {"claims": overall.total, "inconsistent": overall.failed, **rates, **of_groups}


def verdict_report(model: str, tally: Tally) -> Report:
    """Build the report of `check`, which gives the failure rates and names the model's version."""
    overall, lines = tally.overall, [f"Checked by {shown_name(model)}."]
    if overall.total > 1:
        lines.append(f"{overall} of {overall.total:,} claims are INCORRECT. Brackets hold 95% intervals.")
    counts = [["CORRECT", f"{overall.total - overall.failed:,}"], ["INCORRECT", f"{overall.failed:,}"]]
    tables = [Table("Verdicts", ["Label", "Claims"], counts), *map(breakdown_table, tally.breakdowns)]
    if errors := [[shortened(error, 70), f"{count:,}"] for error, count in repeated_errors(tally).items()]:
        tables.append(Table("Commonest errors", ["Words", "Claims"], errors))
    return Report("Fact check", tables, metrics=_metrics(tally), conclusion=Conclusion(lines=lines))
