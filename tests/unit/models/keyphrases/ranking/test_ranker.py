"""Selecting, ordering and calibrating by weighted sums."""

import numpy as np
import pytest

from silversmith.models.keyphrases.candidates.finder import SpanCandidates
from silversmith.models.keyphrases.ranking.ranker import Analysis, Ranker

SIGN = "document-minus-phrase"


def analysis_of(text, spans, differences, spans_nest=False, **features):
    phrases = [phrase for phrase, _ in SpanCandidates(text, spans).phrases(range(len(spans)))]
    differences = np.reshape(differences, (len(phrases), -1))
    features = {name: np.array(values, float) for name, values in features.items()}
    return Analysis(["a", "b"][: differences.shape[1]], phrases, differences, features, spans_nest)


def letters(count, **features):
    spans = [(2 * n, 2 * n + 1) for n in range(count)]
    return analysis_of(",".join("abcdefghij"[:count]), spans, np.arange(float(count)), **features)


def test_the_paper_selects_by_sign_and_a_phrase_is_found_outside_longer_ones():
    analysis = analysis_of("sea wall, wall, wall", [(0, 8), (10, 14)], [[0.2, 0.3], [-0.1, -0.2]])
    (first,), (second,) = (
        Ranker(sign, {"relevance": 1}).select(analysis) for sign in (SIGN, "phrase-minus-document")
    )
    assert (first.text, first.topic, second.spans) == ("sea wall", "b", [(4, 8), (10, 14), (16, 20)])
    assert Ranker(SIGN, {"relevance": 1}).select(analysis, 2)[1].spans == [(10, 14), (16, 20)]


@pytest.mark.parametrize(("spans_nest", "places"), [(False, [(10, 14)]), (True, [(10, 14), (24, 28)])])
def test_only_nested_candidates_are_found_inside_an_occurrence_of_another_phrase(spans_nest, places):
    analysis = analysis_of("sea wall, wall, old sea wall", [(0, 8), (10, 14)], [2, 1], spans_nest)
    longer, shorter = Ranker(SIGN, {"relevance": 1}).select(analysis)
    assert (longer.spans, shorter.spans) == ([(0, 8), (20, 28)], places)


def test_an_acronym_is_not_found_in_the_word_that_it_spells():
    (phrase,) = Ranker(SIGN, {"relevance": 1}).select(
        analysis_of("WHO asked who left, WHO said", [(0, 3)], [1])
    )
    assert phrase.spans == [(0, 3), (20, 23)]


def test_calibration_keeps_the_share_that_is_asked_for():
    ranker = Ranker(SIGN, {"relevance": 1}).calibrated([letters(10)], 0.2)
    assert [phrase.text for phrase in ranker.select(letters(10))] == ["j", "i"]


def test_one_sum_selects_and_another_ranks_and_the_most_important_is_never_left_out():
    analysis = letters(6, weight=[9, 2, 1, 5, 3, 4])
    ranker = Ranker(SIGN, {"relevance": 1}, at_least=1, order={"weight": 1}).calibrated([analysis], 0.5)
    everything = ranker.select(analysis, 6)
    assert "".join(phrase.text for phrase in everything) == "adfebc"
    assert [phrase.score > 0.5 for phrase in everything] == [True] * 4 + [False] * 2
    assert ranker.select(analysis) == everything[:4]


def test_a_flag_that_the_corpus_hardly_has_gets_no_huge_weight():
    corpus = [letters(10, flag=[0] * 10)] * 99 + [letters(10, flag=[1] + [0] * 9)]
    assert Ranker(SIGN, {"flag": 1}).calibrated(corpus, 0.5).weights == {"flag": 4}
