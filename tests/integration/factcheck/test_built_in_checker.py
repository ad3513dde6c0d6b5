"""The real built-in checker, on each kind of answer that it must read. The texts are model-written."""

import pytest

import silversmith
from silversmith.tasks.factcheck.built_in import write_checker
from silversmith.tasks.factcheck.data.pairs import Labelled
from silversmith.tasks.factcheck.evaluate.evaluation import evaluate

SOURCE = [
    "The Tern sleeps 4 guests and costs $90 a night. The Gull sleeps 6 guests and costs $140 a night.",
    "Both boats belong to Edda Roos, who bought them from Tom Hale. Dogs are not allowed on board.",
]
# A question, a faithful answer and a wrong one.
ANSWERS = [
    ("", "Tom Hale sold the boats to Edda Roos.", "Tom Hale bought the boats from Edda Roos."),
    (
        "",
        "<think>Maybe 5?</think>Hi! The Tern sleeps four. Enjoy!",
        "<think>Maybe 4?</think>Hi! The Tern sleeps five.",
    ),
    ("", "| Boat | Price |\n|-|-|\n| Tern | $90 |", "| Boat | Price |\n|-|-|\n| Tern | $140 |"),
    (
        "",
        '{"boat": "Gull", "guests": 6, "confidence": 0.7}',
        '{"boat": "Gull", "guests": 4, "confidence": 0.7}',
    ),
    ("Are dogs allowed?", "No.", "Yes."),
    ("True or false: the Gull sleeps 6 guests.", "True", "False"),
    ("Who owns the boats? A) Ann Lee B) Edda Roos", "B", "A"),
    (
        "What do 3 nights on the Tern cost?",
        "3 nights on the Tern cost $270.",
        "3 nights on the Tern cost $310.",
    ),
    ("", "The text does not say how old the Tern is.", "The text does not say who owns the boats."),
]


@pytest.fixture(scope="module")
def checker(tmp_path_factory):
    write_checker(folder := tmp_path_factory.mktemp("built-in"))
    return silversmith.load(folder)


@pytest.mark.parametrize(("question", "faithful", "wrong"), ANSWERS)
def test_a_faithful_answer_passes_and_its_wrong_twin_fails(checker, question, faithful, wrong):
    verdicts = checker.check_many((SOURCE, answer, question) for answer in (faithful, wrong))
    assert [verdict.label for verdict in verdicts] == ["CORRECT", "INCORRECT"]


def test_a_verdict_lists_every_error_and_evaluation_scores_their_characters(checker):
    claim = "The Tern costs $95 a night. The boats belong to Ann Lee."
    verdict = checker.check(SOURCE, claim)
    found = [(claim[slice(*error.span)], error.correction) for error in verdict.errors]
    assert found == [("$95", "$90"), ("Ann Lee", "Edda Roos")]
    assert (claim[slice(*verdict.error_span)], verdict.correction) in found
    rows = [
        {"text": SOURCE, "claim": claim, "label": False, "error_spans": [verdict.errors[0].span]},
        {"text": SOURCE, "claim": "The Tern sleeps 4 guests.", "label": True},
    ]
    assert evaluate(checker, Labelled(rows)).model["span_f1"] == pytest.approx(2 * 3 / (3 + 10))
