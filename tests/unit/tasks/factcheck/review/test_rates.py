"""Failure rates, their periods, the test of a rise, and the correction for which rows were labelled."""

import numpy as np
import pytest
from mlflow.utils.validation import _validate_metric_name
from scipy.special import expit
from scipy.stats import binomtest

from silversmith.tasks.factcheck.review import sampling
from silversmith.tasks.factcheck.review.monitoring import rises
from silversmith.tasks.factcheck.review.periods import periods_of
from silversmith.tasks.factcheck.review.rates import Rate, Tally
from silversmith.tasks.factcheck.review.report import verdict_report


def results(failed, total, **columns):
    wrong = {
        "label": "INCORRECT",
        "error_type": "contradicted",
        "errors": [{"span": (3, 7), "correction": "9"}],
    }
    right = {"label": "CORRECT", "error_type": None, "errors": []}
    return [{"claim": "At Noon.", **columns} | (wrong if at < failed else right) for at in range(total)]


@pytest.mark.parametrize(("failed", "total"), [(0, 1), (3, 10), (10, 10), (120, 1000)])
def test_the_interval_is_wilsons(failed, total):
    expected = binomtest(failed, total).proportion_ci(method="wilson")
    assert Rate(failed, total).interval == pytest.approx(tuple(expected), abs=1e-4)


def test_a_report_has_the_rate_of_each_group_and_day_and_the_commonest_errors():
    rows = [
        *results(1, 4, model="a/b <c>", at="2026-03-02T23:30:00-02:00", input_score=1),
        *results(3, 6, model=None, at="2026-02-27", input_score=2),
    ]
    report = verdict_report("factcheck@built-in", Tally(rows, ["model", "at", "score"]))
    tables = {
        table.title: [[*row[:2], *(cell[:5] for cell in row[2:])] for row in table.rows]
        for table in report.tables[1:]
    }
    assert tables == {
        "By model": [["(blank)", "6", "50.0%"], ["a/b <c>", "4", "25.0%"]],
        "By at": [["2026-02-27", "6", "50.0%"], ["2026-03-03", "4", "25.0%"]],
        "By score": [["2", "6", "50.0%"], ["1", "4", "25.0%"]],
        "Commonest errors": [["“noon” → 9", "4"]],
    }
    assert (report.metrics["failure_rate"], report.metrics["failure_rate/score/1"]) == (0.4, 0.25)


def test_every_group_gets_a_metric_of_its_own_that_mlflow_accepts():
    names = ["gpt-4.1", "a/b", "a@b", "..", ".", "é", "x" * 400, "x" * 401, " a", "a b"]
    rows = [row for name in names for row in results(1, 2, model=name)]
    metrics = [name for name in verdict_report("m", Tally(rows, ["model"])).metrics if "/" in name]
    for name in metrics:
        _validate_metric_name(name)
    assert (len(metrics), "failure_rate/model/gpt-4.1" in metrics) == (len(names), True)


@pytest.mark.parametrize(
    ("values", "periods"),
    [
        (["2026-03-01T09:15:00Z", "2026-03-01 11:59:59.5"], ["2026-03-01 09:00", "2026-03-01 11:00"]),
        (["1772323200", "1772668800000"], ["2026-03-01", "2026-03-05"]),
        (["01/03/2026", "25/03/2026"], ["2026-03-01", "2026-03-25"]),
        (["3/1/2026 9:00", "3/25/2026 10:00"], ["2026-03-01", "2026-03-25"]),
        (["2026/03/01", "2026/03/05"], ["2026-03-01", "2026-03-05"]),
        (["March 1, 2026", "March 5, 2026"], ["2026-03-01", "2026-03-05"]),
        (["2026-03-01 10:00:00,123", "2026-03-05 10:00:00.1 UTC"], ["2026-03-01", "2026-03-05"]),
        (["3/14/26 1:05 PM", "3/15/2026 12:05:00 AM"], ["2026-03-14 13:00", "2026-03-15 00:00"]),
        (["May 30, 2026", "02/Jun/2026:23:00:00 -0200"], ["2026-05-30", "2026-06-03"]),
        (["2026-01-01", "2026-09-01"], ["2025-12-29", "2026-08-31"]),
        *((values, None) for values in (["2020", "2021"], ["May", "June"], ["1.2.3"], ["2026-03-01", "v2"])),
    ],
)
def test_dates_are_grouped_into_periods_and_nothing_else_is(values, periods):
    assert periods_of("at", values) == (periods and dict(zip(values, periods, strict=True)))


def test_dates_with_two_readings_are_not_put_in_order(caplog):
    assert periods_of("day", ["01/03/2026", "02/03/2026"]) is None
    assert "may have the day or the month first" in caplog.text


def test_a_rise_in_one_group_is_found_and_a_change_in_the_mix_of_groups_is_not_blamed_on_one():
    def risen(*now):
        before = Tally([*results(20, 400, app="a"), *results(50, 100, app="b")], ["app"])
        return [
            rise.group for rise in rises(before, Tally([row for rows in now for row in rows], ["app"]), 0.01)
        ]

    assert risen(results(20, 100, app="a"), results(0, 100, app="b")) == ["app = a"]
    assert risen(results(5, 100, app="a"), results(200, 400, app="b")) == ["all answers"]
    assert risen(results(24, 400, app="a"), results(54, 100, app="b"), results(1, 1, app="new")) == []


def test_steady_rates_seldom_raise_an_alarm():
    rng = np.random.default_rng(0)

    def night(size):
        return Tally(
            [row for app in "abcde" for row in results(rng.binomial(size, 0.2), size, app=app)], ["app"]
        )

    assert sum(bool(rises(night(60), night(30), 0.05)) for _ in range(200)) <= 10


def test_any_start_of_the_even_order_covers_all_the_scores():
    scores = np.random.default_rng(0).permutation(1000) / 1000
    orders = sampling.orders(scores, 0.3)
    assert all(sorted(order) == list(range(1000)) for order in orders.values())
    assert (scores[orders["worst"][0]], scores[orders["doubtful"][0]]) == (0, 0.3)
    for size in (20, 50, 100):
        assert np.diff([0, *sorted(scores[orders["even"][:size]]), 1]).max() < 2.5 / size


@pytest.mark.parametrize("order", ["even", "worst", "doubtful"])
def test_the_share_of_consistent_claims_is_estimated_from_labels_in_any_order(order):
    rng = np.random.default_rng(0)
    odds = rng.normal(0, 2, 10_000)
    scores, truth = expit(odds), rng.random(10_000) < expit(odds + 2)
    chosen = sampling.orders(scores, 0.5)[order][:3000]
    share = sampling.consistent_share(scores[chosen], truth[chosen], sampling.score_quantiles(scores))
    assert share == pytest.approx(truth.mean(), abs=0.03)


def test_an_id_is_no_unix_time_and_a_stray_value_does_not_undo_the_dates():
    assert periods_of("account_id", ["1234567890123456789", "1000000001"]) is None
    rows = [row for day in ("2026-03-01", "2026-03-04", "N/A") for row in results(1, 2, day=day)]
    assert list(Tally(rows, ["day"]).breakdowns[0].rates) == ["(blank)", "2026-03-01", "2026-03-04"]


def test_a_column_that_earlier_runs_did_not_read_shows_no_rise():
    now = Tally([*results(20, 20, app=None), *results(0, 60, app="b")], ["app"])
    assert rises(Tally(results(20, 80), ["app"]), now, 0.01) == []
