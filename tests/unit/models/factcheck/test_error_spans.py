"""The wrong spans of a false statement, and their corrections. The texts are model-written."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from silversmith.models.factcheck.error_spans import find_errors, guess_error_type
from silversmith.models.factcheck.evidence.refutation import ComparedSentence
from silversmith.models.factcheck.evidence.source_index import index_passages
from silversmith.models.factcheck.scoring.features import compare_words
from silversmith.models.text.offsets import TracedText

SOURCE = (
    "Edda Roos opened the Kelby mill on 3 May with a grant of $1,250.50. "
    "Repairs take 3-5 days. The Ivel mill employs 40 people and shuts on Mondays."
)


def compared(claim, source=SOURCE):
    indexed = index_passages((source,))
    lines = range(len(indexed.lines))
    return ComparedSentence(TracedText.of(claim), compare_words(claim, indexed, lines), indexed, lines)


def errors(claim, blamed=None, source=SOURCE):
    sentence = compared(claim, source)
    blame = blamed and [3.0 if claim[slice(*word.span)] in blamed else -8.0 for word in sentence.words]
    return [(claim[slice(*error.span)], error.correction) for error in find_errors(sentence, blame)]


@pytest.mark.parametrize(
    ("claim", "found"),
    [
        ("Tom Hale opened the Kelby mill.", [("Tom Hale", "Edda Roos")]),
        (
            "The mill opened on 9 June with a grant of $1,520.50.",
            [("9 June", "3 May"), ("$1,520.50", "$1,250.50")],
        ),
        ("Repairs take 8 days.", [("8 days", "3-5 days")]),
        ("The Ivel mill shuts on Fridays.", [("Fridays", "Mondays")]),
        ("The Ivel mill employs 40 people and sells organic flour.", [("sells organic flour", None)]),
        ("Repairs cost £90.", [("£90", None)]),
        ("Tourists love its tearoom.", [("Tourists love its tearoom.", None)]),
    ],
)
def test_every_error_is_a_whole_name_number_or_phrase_with_the_sources_value(claim, found):
    assert errors(claim) == found


@pytest.mark.parametrize(
    ("source", "claim", "found"),
    [
        ("The booking is QX7741.", "The booking is AB1234.", [("AB1234", "QX7741")]),
        ("Each sack costs $15.", "Sales reached $6,000.", [("$6,000", None)]),
        ("The mill has 120 oak beams.", "The mill has 220 beams in total.", [("220", None)]),
        ("The guest stayed for 4.", "Its rating is 5.", [("5", None)]),
    ],
)
def test_a_correction_is_a_whole_value_that_is_about_the_same_thing(source, claim, found):
    assert errors(claim, source=source) == found


def test_a_value_of_another_row_is_corrected_and_the_rows_name_is_not():
    table = "mill,staff\nKelby,14\nIvel,9"
    assert errors("The Ivel mill has 14 staff.", source=table) == [("14", "9")]


def test_the_networks_blame_picks_the_words_and_may_pick_several_spans():
    claim = "Edda Roos proudly opened the Kelby mill on 3 May with a small grant."
    assert errors(claim, ["proudly", "small"]) == [("proudly", None), ("small", None)]
    assert errors("The Ivel mill does not employ 40 people.", ["does", "not"]) == [("does not", None)]


def test_a_statement_is_contradicted_if_the_source_has_a_rival_or_all_its_words():
    claims = ["Repairs take 8 days.", "The Kelby mill opened Edda Roos.", "The mill sells flour."]
    types = [guess_error_type(each, find_errors(each, None)) for each in map(compared, claims)]
    assert types == ["contradicted", "contradicted", "unsupported"]


@given(
    st.lists(st.sampled_from([*SOURCE.split(), "Tom", "7", "-", "not", "9%", "June"]), min_size=1),
    st.randoms(),
)
def test_errors_lie_in_the_statement_and_never_cut_a_word(words, rng):
    sentence = compared(claim := " ".join(words))
    for blame in (None, [rng.uniform(-4, 2) for _ in sentence.words]):
        found = find_errors(sentence, blame)
        assert found
        for start, end in (error.span for error in found):
            assert 0 <= start < end <= len(claim)
            assert not any(0 < at < len(claim) and claim[at - 1 : at + 1].isalnum() for at in (start, end))
