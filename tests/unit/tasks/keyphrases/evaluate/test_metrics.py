"""Span F1 and F1@k."""

import pytest

from silversmith.tasks.keyphrases.data.documents import Gold
from silversmith.tasks.keyphrases.evaluate.metrics import phrase_f1, span_f1


def test_the_measures_by_hand():
    gold = [Gold(1, "old sea wall and tide", None, ["sea walls", "tide", "absent"], [(4, 12), (17, 21)])]
    ours = [[("old sea wall", [(0, 12)]), ("tides", [(17, 21)])]]
    assert span_f1(gold, ours) == pytest.approx({"exact_f1": 0.5, "partial_f1": 6 / 7, "mean_f1": 19 / 28})
    assert phrase_f1(gold, ours)["f1_at_5"] == pytest.approx(0.4)


def test_a_phrase_past_the_cut_does_not_count():
    ranking = [(word, []) for word in "one two three four five tide".split()]
    measured = phrase_f1([Gold(1, "tide", None, ["tide"], None)], [ranking])
    assert (measured["f1_at_5"], measured["f1_at_10"]) == (0, pytest.approx(2 / 7))
