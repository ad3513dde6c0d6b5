"""A report's charts."""

from silversmith.tasks.common.reports.report import Curve, Report


def test_one_point_makes_no_chart():
    one, two = Curve("One", {"a": [(1, 0.5)], "b": [(1, 0.6)]}), Curve("Two", [(0, 0.1), (1, 0.5)])
    assert "Charts" not in Report("A", curves=[one]).html()
    assert Report("A", curves=[one, two]).html().count("<svg") == 1
