"""The closing line of an extraction."""

from silversmith.infra.terminal import counted
from silversmith.tasks.common.predict import phrases_report, phrases_summary


def test_one_of_a_thing_is_singular():
    phrases = phrases_report([{"keyphrases": ["tide", "moon"], "blank": False}])
    assert phrases_summary(phrases, "out.jsonl")[1] == "2 keyphrases of 1 document: out.jsonl"
    assert [counted(n, "query", "queries") for n in (0, 1, 1200)] == ["0 queries", "1 query", "1,200 queries"]
