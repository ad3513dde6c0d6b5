import numpy as np
import pytest
import torch

from silversmith.models.keyphrases.candidates.finder import SpanCandidates
from silversmith.models.keyphrases.inspect.static_embeddings import TableEncoder
from silversmith.models.keyphrases.ranking.features import Description
from silversmith.models.keyphrases.ranking.ranker import Analysis, Ranker
from silversmith.models.keyphrases.ranking.silver_labels import LABELS, fit_expectations
from silversmith.models.keyphrases.ranking.supervised import Runs, fit_marker, likeliest

SIGN = "document-minus-phrase"


def analysis_of(text, spans, gains, spans_nest=False, **signals):
    phrases = [phrase for phrase, _ in SpanCandidates(text, spans).phrases(range(len(spans)))]
    gains = np.reshape(gains, (len(phrases), -1))
    signals = {name: np.array(values, float) for name, values in signals.items()}
    return Analysis(["a", "b"][: gains.shape[1]], phrases, gains, signals, spans_nest)


def letters(count, **signals):
    spans = [(2 * n, 2 * n + 1) for n in range(count)]
    return analysis_of(",".join("abcdefghij"[:count]), spans, np.arange(float(count)), **signals)


def test_the_paper_selects_by_sign_and_a_phrase_is_found_outside_longer_ones():
    analysis = analysis_of("sea wall, wall, wall", [(0, 8), (10, 14)], [[0.2, 0.3], [-0.1, -0.2]])
    (first,), (second,) = (
        Ranker(sign, {"relevance": 1}).select(analysis) for sign in (SIGN, "phrase-minus-document")
    )
    assert (first.text, first.topic, second.spans) == ("sea wall", "b", [(4, 8), (10, 14), (16, 20)])
    assert Ranker(SIGN, {"relevance": 1}).select(analysis, 2)[1].spans == [(10, 14), (16, 20)]


@pytest.mark.parametrize(("spans_nest", "places"), [(False, [(10, 14)]), (True, [(10, 14), (24, 28)])])
def test_only_the_first_format_finds_a_phrase_inside_a_further_place_of_another(spans_nest, places):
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


def test_only_the_likeness_is_guessed_from_a_phrases_use():
    rng = np.random.default_rng(0)
    use, wording, vectors = rng.normal(size=3000), rng.normal(size=3000), rng.normal(size=(3000, 3, 2))
    phrases = Description({"letters": wording}, {"mentions": use}, vectors)
    labels = np.tile((use + 2 * wording + vectors[:, 1, 0] + 5)[:, None], len(LABELS))
    expected = fit_expectations([phrases], [labels]).of(phrases)
    assert expected["expected likeness"] == pytest.approx(labels[:, 0], abs=0.1)
    assert expected["expected recurrence"] == pytest.approx(labels[:, 0] - use, abs=0.3)


def test_the_marker_learns_from_columns_and_from_vectors():
    rng = np.random.default_rng(0)
    runs = Runs(rng.normal(50, 9, (600, 3)).astype("float32"), rng.normal(size=(600, 5, 4)).astype("float16"))
    gold = np.stack([runs.columns[:, 1] > 50, runs.vectors[:, 3, 0] > 0], axis=1).astype("float32")
    chances = fit_marker([runs], [gold], seed=0).chances(runs)
    assert ((chances > 0.5) == gold).mean(0).min() > 0.9
    assert np.array_equal(chances, fit_marker([runs], [gold], seed=0).chances(runs))


def test_the_likeliest_runs_do_not_overlap_and_a_longer_one_wins_a_tie():
    assert likeliest([(0, 1), (0, 3), (2, 4), (3, 4)], np.array([0.8, 0.8, 0.5, 0.1])) == [1, 3]


def test_a_piece_leans_towards_the_topic_that_uses_it():
    table = TableEncoder(torch.ones(4, 2))
    table.lean_towards(torch.eye(2), [[0, 2], [1, 2]], torch.eye(2))
    first, second, shared, unseen = table.table.weight.detach().numpy()
    assert first[0] > 1 > first[1]
    assert second == pytest.approx(first[::-1])
    assert [*shared, *unseen] == pytest.approx([1] * 4)
