from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from silversmith.models.text.sentences import MAX_CHARACTERS, split_sentences


@pytest.mark.parametrize(
    "sentences",
    [
        ["Dr. Lee met Gov. Ames in the U.S. on Jan. 5.", "They paid $3.50 each."],
        ['"Why?" she asked.', '"It is late."', "He left."],
        ["It opens on Mar. 3 in Boston, Mass. and lasts a week.", "Lee et al. agree."],
        ["the ferry left at noon .", "it was full ."],
        ["A line that was\nwrapped by hand.", "Another one."],
    ],
)
def test_sentences_end_where_a_reader_would_end_them(sentences):
    text = " ".join(sentences)
    assert [text[start:end] for start, end in split_sentences(text)] == sentences


@given(st.lists(st.sampled_from([*"aB .!?\n\r\"'”…é", "Mr", "word " * 70, "x" * 700])).map("".join))
def test_sentences_cover_the_text_in_order(text):
    spans = split_sentences(text)
    assert "".join("".join(text[start:end] for start, end in spans).split()) == "".join(text.split())
    assert all(0 < end - start <= MAX_CHARACTERS for start, end in spans)
    assert all(first[1] <= second[0] for first, second in pairwise(spans))
