"""Rewriting a sentence so that it can be judged alone. The texts are model-written."""

import pytest

from silversmith.models.factcheck.claims.decontextualization import standalone_statements
from silversmith.models.factcheck.evidence.source_index import index_passages


def reworded(claim, question="", source="Nothing."):
    statements = standalone_statements(claim, question, index_passages((source,)))
    return [one.assertion.text for one in statements if one.assertion]


def test_an_amount_that_an_abstention_takes_for_granted_is_judged_unless_it_was_asked_about():
    answer = "I can't help with the $90 fee that you owe."
    assert reworded(answer) == ["The $90 fee that you owe."]
    assert reworded(answer, "What is this $90 charge?") == []
    assert reworded("The text does not say whether it costs $90.") == []


def test_a_short_answer_in_bold_is_no_heading():
    assert reworded("**Mull**\n\nIt rained.", "Where does it land?")[0] == "It land in Mull."


@pytest.mark.parametrize(
    ("question", "answer", "statement"),
    [
        ("Who painted the mural?", "Edda Roos", "Edda Roos painted the mural."),
        ("When was the pier built?", "1887.", "The pier was built in 1887."),
        ("Where does the choir rehearse?", "At the school", "The choir rehearse At the school."),
        ("What is the largest lake?", "Lough Gar", "The largest lake is Lough Gar."),
        ("How many goats does she keep?", "Nine", "She keep Nine goats."),
        ("How many people attended?", "300", "300 people attended."),
        ("Which team won the cup?", "Kelby", "Kelby team won the cup."),
        ("Can visitors park here?", "No.", "Visitors can not park here."),
        ("Did the bill pass?", "Yes, it did.", "The bill pass."),
        ("Is the museum open on Sundays?", "No, it isn't", "The museum is not open on Sundays."),
        ("Who painted the mural?", "It was Edda Roos.", "Edda Roos painted the mural."),
        ("Who painted the mural?", "The answer is Will Roos", "Will Roos painted the mural."),
        ("I was there in 2019. When was the pier built? Thanks!", "1887", "The pier was built in 1887."),
        ("Was the pier built in 1900?", "It opened in 1887.", "It opened in 1887."),
        ("Was it 1887 or 1900?", "1887", "1887"),
        ("Is parking free?", "Of course!", "Parking is free."),
        ("How do I clean the pan?", "Rinse it well.", "Rinse it well."),
        ("pier length", "40 m", "Pier length: 40 m."),
        ("When was the pier built?", "The pier was built in 1887.", "The pier was built in 1887."),
    ],
)
def test_a_short_answer_is_joined_to_its_question(question, answer, statement):
    assert reworded(answer, question) == [statement]


def test_a_claim_takes_the_sources_spelling():
    source = 'Food was free. A ferry from Oban carried twelve cars.\n{"WiFi": true}'
    assert reworded("the oban ferry carried 12 cars , food and Wi-Fi .", source=source) == [
        "The Oban ferry carried twelve cars, food and Wifi."
    ]


@pytest.mark.parametrize(
    ("said", "read"),
    [
        ("about 60", "57"),
        ("more than 50", "57"),
        ("over fifty-seven", "over 57"),
        ("no more than 50", "no more than 50"),
    ],
)
def test_a_rough_number_gives_way_to_the_sources_with_its_hedge(said, read):
    assert reworded(f"It has {said} boats.", source="It has 57 boats.") == [f"It has {read} boats."]
