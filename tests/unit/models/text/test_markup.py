"""The markup stripper. The texts are model-written."""

import pytest

from silversmith.models.text.markup import plain, without_markup


def test_a_pile_of_marks_is_cut_before_it_is_normalised_and_real_marks_stay():
    assert plain("a" + "\u0301\u0316" * 5000 + "b") == "a" + "\u0301\u0316" * 15 + "b"
    thai = "\u0e19\u0e49\u0e33" * 40
    assert plain(thai) == thai


@pytest.mark.parametrize(
    "text",
    [
        "<i>sea</i> wall",
        "<jats:bold>sea</jats:bold> wall",
        "&#115;ea wall",
        r"\emph{sea} wall",
        "se\u00ada wall",
    ],
)
def test_both_entry_points_strip_a_papers_markup(text):
    assert plain(text) == without_markup(text).text == "sea wall"


def test_only_web_text_loses_the_tags_that_papers_use_as_words():
    text = "the <s> token"
    assert (plain(text), without_markup(text).text) == (text, "the  token")


def test_stripped_text_is_traced_to_the_original():
    text = "A <a href=x>sea</a>&nbsp;**wall**."
    stripped = without_markup(text)
    assert stripped.text == "A sea\xa0wall."
    assert [text[slice(*stripped.origin(span))] for span in [(2, 5), (5, 6), (6, 10)]] == [
        "sea",
        "&nbsp;",
        "wall",
    ]
