"""Phrase keys, and finding phrases by their keys."""

import tracemalloc

import pytest

from silversmith.models.text.noun_phrases import PhraseFinder, phrase_key


@pytest.mark.parametrize(
    "spellings",
    [
        ("non-linear systems", "Nonlinear System"),
        ("case studies", "case study"),
        ("CNNs", "CNN"),
        ("search processes", "search process"),
        ("colour optimisation", "color optimization"),
    ],
)
def test_spellings_share_a_key(spellings):
    assert len(set(map(phrase_key, spellings))) == 1


def test_occurrences_are_whole_words_within_a_clause():
    text = "A macrophage, a phage. Stem, cell; stem\ncells."
    assert [text[slice(*span)] for _, span in PhraseFinder({"phage", "stemcell"}).find(text)] == [
        "phage",
        "stem\ncells",
    ]


def test_a_long_key_takes_no_quadratic_memory():
    tracemalloc.start()
    PhraseFinder({"a" * 20_000})
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1_000_000
