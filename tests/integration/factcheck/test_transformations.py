"""The transformations, and the faults that they had in FactCC's own release."""

import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from silversmith.infra.english import english
from silversmith.tasks.factcheck.transforms import swaps, syntax
from silversmith.tasks.factcheck.transforms.detokenizer import whole_sentence
from silversmith.tasks.factcheck.transforms.mentions import NAME_TYPES, keeps_facts, may_be_same, mentions
from silversmith.tasks.factcheck.transforms.negation import negate
from silversmith.tasks.factcheck.transforms.noise import add_noise


def parse(text):
    return english("lemmatizer")(text)


def outcomes(edit):
    """Every result of an edit over many seeds, with its error span in brackets."""
    results = filter(None, (edit(random.Random(seed)) for seed in range(60)))
    return {f"{text[:start]}[{text[start:end]}]{text[end:]}" for text, (start, end) in results}


def edits(function, sentence, *arguments):
    claim = whole_sentence(parse(sentence))
    return outcomes(lambda rng: function(claim, *arguments, rng))


@pytest.mark.parametrize(
    ("sentence", "expected"),
    [
        ("She can't swim.", {"She [can] swim."}),
        ("She can’t swim.", {"She [can] swim."}),
        ("She cannot swim.", {"She [can] swim."}),
        ("She won't swim.", {"She [will] swim."}),
        ("She did not swim.", {"She [did] swim."}),
        ("She will swim.", {"She [won't] swim.", "She [will not] swim."}),
        ("She had, by then, left.", {"She [hadn't], by then, left.", "She [had not], by then, left."}),
        ("Nobody has left.", set()),
        ("The will surprised them.", set()),
    ],
)
def test_negation(sentence, expected):
    assert edits(negate, sentence) == expected


@pytest.mark.parametrize(
    ("sentence", "expected"),
    [
        ("The lights went out.", set()),
        ("The US agreed.", set()),
        ("The judge thanked her.", {"The judge thanked [him].", "The judge thanked [them]."}),
        ("The judge took her car.", {"The judge took [his] car.", "The judge took [their] car."}),
        ("He is late.", {"[She] is late."}),
        ("The judge hurt himself.", {"The judge hurt [herself].", "The judge hurt [themselves]."}),
    ],
)
def test_a_pronoun_is_swapped_within_its_class(sentence, expected):
    assert edits(swaps.swap_pronoun, sentence) == expected


def test_a_name_is_swapped_for_another_but_never_for_its_alias():
    pool = mentions(parse("Later Maria Lopez met John Baker in Chicago, and Lopez thanked him."))
    sentence, names = "The prize went to Maria Lopez.", NAME_TYPES
    assert edits(swaps.swap_mention, sentence, pool, names, True) == {"The prize went to [John Baker]."}
    assert "The prize went to [Chicago]." in edits(swaps.swap_mention, sentence, pool, names, False)


@pytest.mark.parametrize(
    ("one", "other", "same"),
    [
        ("U.S.", "the United States", True),
        ("FBI", "Federal Bureau of Investigation", True),
        ("Syria", "Syrian", True),
        ("two", "2", True),
        ("1,000", "1000", True),
        ("Monday", "Friday", False),
        ("$4 million", "$9 million", False),
    ],
)
def test_aliases(one, other, same):
    assert may_be_same(one, other) == may_be_same(other, one) == same


@given(
    st.lists(st.sampled_from(["the", "boat,", "(left)", "not", "didn't", "12", "two", "é"]), min_size=1),
    st.data(),
    st.randoms(use_true_random=True),
)
def test_noise_spares_the_error_span_negations_and_numbers(words, data, rng):
    words.insert(data.draw(st.integers(0, len(words))), "WRONG NAME")
    claim = " ".join(words)
    at = claim.index("WRONG")
    noisy, (start, end) = add_noise(claim, (at, at + 10), 0.5, rng)
    assert noisy[start:end] == "WRONG NAME"
    assert all(noisy.count(word) == claim.count(word) for word in ("not", "didn't", "12", "two", "WRONG"))


def test_noise_drops_four_words_for_each_that_it_doubles():
    words = ["".join(chr(97 + int(digit)) for digit in f"{number:05}") for number in range(10_000)]
    noisy = add_noise(" ".join(words), None, 0.05, random.Random(0))[0].split()
    assert len(words) - len(set(noisy)) == pytest.approx(400, abs=60)
    assert len(noisy) - len(set(noisy)) == pytest.approx(100, abs=30)


@pytest.mark.parametrize(
    ("paraphrase", "kept"),
    [
        ("Maria Lopez did not purchase 2 boats.", True),
        ("Maria Lopez did not buy three boats.", False),
        ("Maria Lopez bought two boats.", False),
        ("Mary Lopez did not buy two boats.", False),
    ],
)
def test_a_paraphrase_must_keep_numbers_names_and_negations(paraphrase, kept):
    assert keeps_facts(parse("Maria Lopez did not buy two boats."), parse(paraphrase)) == kept


def shortenings(sentence):
    doc = parse(sentence)
    return {claim.text for seed in range(40) if (claim := syntax.delete_clauses(doc, random.Random(seed)))}


def test_asides_are_deleted_and_conditions_are_not():
    assert shortenings("The mayor, who is 60, opened the new bridge.") == {"The mayor opened the new bridge."}
    assert shortenings("The mayor will close the bridge if the river rises.") == set()


@pytest.mark.parametrize(
    "sentence",
    [
        "Police did not say whether the man was armed that night.",
        "Nobody said that the bridge was safe for trucks.",
        "Ben Nevis is the highest mountain in Scotland.",
    ],
)
def test_nothing_is_deleted_that_the_truth_depends_on(sentence):
    assert shortenings(sentence) == set()


def test_fusion_gives_one_sentence_the_end_of_another():
    first, second = parse("The mayor opened the new bridge."), parse("A storm destroyed the old harbour.")
    fused = outcomes(lambda rng: syntax.fuse(first, [second], rng))
    assert {"[A storm] opened the new bridge.", "The mayor opened [the old harbour]."} <= fused
