"""Long runs of symbols and repeated patterns take time and memory that are linear in their length."""

import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from silversmith.infra.english import english
from silversmith.models.keyphrases.candidates.finder import CandidateFinder, TermCandidates
from silversmith.models.keyphrases.candidates.prose import prose_of
from silversmith.models.keyphrases.candidates.terms import find_terms
from silversmith.models.text.noun_phrases import LONGEST_WORD, noun_phrases
from silversmith.models.text.tokenization import tokenised


@pytest.fixture(scope="module")
def nlp():
    return english(*CandidateFinder("terms", "").unused_components)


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


is_word = {"trans", "former", "water", "proof", "waterproof", "rain", "soaked", "long", "lived"}.__contains__


@pytest.mark.parametrize(
    "piece", ["<!--", "<a b=", "[a", "](", "$a ", "\\[", "\\cite{", "a.", " ", "\n ", "*", "a-\n"]
)
def test_markup_that_never_closes_takes_no_quadratic_time(piece):
    def seconds(count):
        started = time.process_time()
        prose_of(piece * count, is_word)
        return time.process_time() - started

    assert seconds(40_000) < 30 * seconds(4000) + 0.5
