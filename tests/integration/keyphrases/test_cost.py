"""Runs of signs and repeated patterns cost no more than their length."""

import tracemalloc

import pytest
from hypothesis import given
from hypothesis import strategies as st

from silversmith.infra.english import english
from silversmith.models.keyphrases.candidates.finder import Finder, TermCandidates
from silversmith.models.keyphrases.candidates.terms import find_terms
from silversmith.models.text.markup import plain
from silversmith.models.text.noun_phrases import LONGEST_WORD, PhraseFinder, noun_phrases
from silversmith.models.text.tokenization import tokenised


@pytest.fixture(scope="module")
def nlp():
    return english(*Finder("terms", "").unneeded)


@given(st.lists(st.tuples(st.text("=(*_'s.:a1é \n", min_size=1, max_size=4), st.integers(1, 50)), max_size=6))
def test_the_tokens_spell_the_text_whatever_it_repeats(nlp, repeats):
    text = "".join(unit * count for unit, count in repeats)
    assert tokenised(nlp, text).text == text


def test_a_row_of_signs_is_one_token_and_leaves_the_other_tokens_as_they_are(nlp):
    before, after = "We can't see (it).", "It's 5km,\n\naway."
    found = [token for token in tokenised(nlp, f"{before} {'=' * 4000} {after}") if token.text != " "]
    expected = nlp.make_doc(f"{before} = {after}")
    assert [token.norm_[:10] for token in found] == [token.norm_.replace("=", "=" * 10) for token in expected]


@pytest.mark.parametrize("unit", ["=", "(", "'s", "*_", "a:", "$1", "\U0001f600"])
def test_spacy_searches_each_character_for_a_suffix_only_a_few_times(nlp, unit, monkeypatch):
    searched, search = [], nlp.tokenizer.suffix_search
    monkeypatch.setattr(
        nlp.tokenizer, "suffix_search", lambda text: searched.append(len(text)) or search(text)
    )
    tokenised(nlp, text := f"The cat{unit * 2000} sat.")
    assert 0 < sum(searched) < 40 * len(text)


@pytest.mark.parametrize(
    "blob", ["A" * 4500, "ab1-" * 400, "\ufdfa" * 3000], ids=["letters", "compound", "ligatures"]
)
def test_what_is_too_long_for_a_word_is_in_no_phrase(nlp, blob):
    text = f"The harbour wall has {blob} on the gate."
    (terms,) = find_terms(nlp, [text], bool)
    found = TermCandidates(terms, terms.runs).phrases(range(len(terms.runs)))
    assert [phrase.name for phrase, _ in found] == ["harbour wall", "gate"]
    assert all(end - start <= LONGEST_WORD for start, end in noun_phrases(nlp, [text])[0])


def test_a_long_key_takes_no_quadratic_memory():
    tracemalloc.start()
    PhraseFinder({"a" * 20_000})
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1_000_000


def test_a_pile_of_marks_is_cut_before_it_is_normalised_and_real_marks_stay():
    assert plain("a" + "\u0301\u0316" * 5000 + "b") == "a" + "\u0301\u0316" * 15 + "b"
    thai = "\u0e19\u0e49\u0e33" * 40
    assert plain(thai) == thai
