"""Numbers that come from the question or from arithmetic. The texts are model-written."""

import pytest

from silversmith.models.factcheck.evidence.given import find_given
from silversmith.models.factcheck.evidence.source_index import index_passages


def notes(source, claim, question=""):
    indexed = index_passages((source,))
    return find_given(claim, question, indexed, indexed.select_evidence(claim, 4)).notes


@pytest.mark.parametrize(
    ("source", "claim", "question", "note"),
    [
        ("The choir has 12 men and 18 women.", "The choir has 30 singers.", "", "12 plus 18 is 30 in total."),
        (
            "Rent rose from £800 to £950.",
            "Rent rose by £150.",
            "",
            "The difference between £950 and £800 is £150.",
        ),
        ("A berth costs $14 a night.", "A berth is $42.", "How much for 3 nights?", "3 times $14 is $42."),
        ("Of 80 boats, 20 sank.", "Of the boats 25% sank.", "", "20 is 25% of 80."),
        (
            "Work ran from 1794 to 1803.",
            "Work took nine years.",
            "",
            "The difference between 1803 and 1794 is nine years.",
        ),
        (
            "The walk is 2 km and then 500 m.",
            "The walk is 2.5 km.",
            "",
            "2 km plus 500 m is 2.5 km in total.",
        ),
    ],
)
def test_a_simple_calculation_is_spelled_out(source, claim, question, note):
    assert notes(source, claim, question) == (note,)


@pytest.mark.parametrize(
    ("source", "claim"),
    [
        ("The choir has 12 men and 18 women.", "The choir has 31 singers."),
        ("The crate weighs 12 kg and costs $18.", "The crate costs $30."),
        ("The mill opened in 1900 with 12 looms.", "The mill opened in 1912."),
    ],
)
def test_a_wrong_sum_or_one_of_unlike_things_is_not_explained(source, claim):
    assert notes(source, claim) == ()


def test_what_users_say_of_themselves_is_evidence_and_what_they_ask_is_not():
    source, claim = "Bags under 20 kg fly free.", "Your 15 kg bag flies free."
    assert notes(source, claim, "My bag weighs 15 kg. Is it free?") == ("My bag weighs 15 kg.",)
    assert notes(source, "The limit is 15 kg.", "Is the limit 15 kg?") == ()
