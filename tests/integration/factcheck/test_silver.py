"""Freely worded claims, their false twins, and the weights that are learned from them."""

import json
import random
from collections import Counter

import numpy as np
import pytest

from silversmith.infra.engine import Device
from silversmith.infra.english import english
from silversmith.models.factcheck.evidence.source_index import index_passages
from silversmith.models.factcheck.scoring.features import compare_words
from silversmith.models.factcheck.scoring.weights import Weighting
from silversmith.models.factcheck.verdicts import Assessment
from silversmith.tasks.factcheck.data import consensus, response_claims, restatements
from silversmith.tasks.factcheck.data import teacher as teaching
from silversmith.tasks.factcheck.train import finetune, logistic_regression
from silversmith.tasks.factcheck.train.examples import equal_shares
from silversmith.tasks.factcheck.transforms import insertions

SOURCE = "The mill reopened on Monday. It employs 46 people from Kelby. A storm had wrecked the wheel."
RECORD = json.dumps({"name": "Alder Inn", "sauna": True, "gym": False})


def falsified(name, claim, text=SOURCE, seed=0):
    nlp = english("lemmatizer")
    details = insertions.collect_details(nlp.pipe(["The zoo bought lions and tigers after a long appeal."]))
    return response_claims.falsify(nlp(claim), text, [], details, [name], random.Random(seed))


def supported(*claims):
    rows = [{"id": "a", "text": SOURCE, "claim": claim, "question": None} for claim in claims]
    (row,) = consensus.agree.function("a", list(consensus.compare.function(rows)), 60, 0)
    return set(row["sentences"])


def test_a_new_name_or_number_is_trusted_only_if_other_responses_have_it():
    plain, invented = "The mill is working again.", "The mill employs 90 people."
    assert supported(f"Here is a summary:\n{plain} {invented}") == {plain}
    assert supported(invented, invented) == set()
    assert invented in supported(invented, "In all, 90 people work there.")


@pytest.mark.parametrize("seed", range(4))
def test_removing_evidence_leaves_the_claim_and_takes_its_words_from_the_source(seed):
    claim = "Some 46 people work at the mill, whose wheel a storm ruined."
    _, text, same, error = falsified("evidence_removal", claim, seed=seed)
    lost = [word for word in compare_words(claim, index_passages((text,)), ()) if word.is_new]
    assert (same, len(text) < len(SOURCE)) == (claim, True)
    assert {error[0], error[1]} <= {at for word in lost for at in word.span}


@pytest.mark.parametrize(("name", "value"), [("field_flip", False), ("field_removal", None)])
def test_a_field_that_the_claim_reports_is_changed(name, value):
    _, text, claim, error = falsified(name, "The inn has a sauna.", RECORD)
    assert (json.loads(text), claim[slice(*error)]) == (json.loads(RECORD) | {"sauna": value}, "sauna")


@pytest.mark.parametrize("name", ["added_detail", "word_swap", "quantity_error"])
def test_an_edit_to_the_claim_brings_in_what_the_source_lacks(name):
    edits = list(
        filter(None, (falsified(name, "The mill employs 46 people.", seed=seed) for seed in range(12)))
    )
    assert edits
    for _, text, claim, (start, end) in edits:
        new = [word.span for word in compare_words(claim, index_passages((text,)), ()) if word.is_new]
        assert text == SOURCE
        assert new
        assert all(start <= first and last <= end for first, last in new)


def test_a_sentence_that_an_article_repeats_is_taken_out_of_it_and_a_teacher_judges_it():
    article = (
        "The council closed the old bridge on Monday after the flood. "
        "Shops nearby stayed open all through the long day. "
        "After the flood, the old bridge was shut by the council on Monday."
    )
    rows = list(restatements.find_restatements.function([{"text": article}]))
    assert [row["sentences"][0] in row["text"] or "Shops" in row["sentences"][0] for row in rows] == [
        False
    ] * 2
    teacher = teaching.pin_teacher("cross-encoder/nli-deberta-v3-xsmall")
    rows[0]["sentences"].append("The council never closed any bridge.")
    assert [row["sentences"] for row in teaching.teach.function(rows[:1], teacher, Device())] == [
        rows[0]["sentences"][:1]
    ]


def test_kinds_get_equal_shares_and_a_small_one_leaves_the_rest_to_the_others():
    assert equal_shares(Counter(a=100, b=10, c=50), 90) == {"a": 40, "b": 10, "c": 40}


def test_weights_are_recovered_and_no_signal_counts_in_a_sentences_favour():
    rng = np.random.default_rng(0)
    rows = [
        {"network": rng.normal(), "new_words": rng.random(), "odd": rng.random(), "novelty": 0.5}
        for _ in range(6000)
    ]
    truth = [rng.logistic() < 2 * row["network"] - 3 * row["new_words"] + row["odd"] + 1 for row in rows]
    weights = logistic_regression.fit_weights(rows, truth, {"network": 1, "novelty": -1})
    assert weights == pytest.approx(
        {"network": 2, "new_words": -3, "odd": 0, "novelty": -1, "bias": 2}, abs=0.25
    )


def test_a_network_that_knows_the_labels_does_not_crowd_out_the_signals():
    rng = np.random.default_rng(0)
    odds = 3 - 6 * (new := rng.random(3000)) + rng.normal(size=3000)
    rows = [{"network": one, "new_words": words} for one, words in zip(odds, new, strict=True)]
    truth, prior = rng.logistic(size=3000) < odds, {"network": 1, "novelty": -1}
    assert logistic_regression.fit_weights(rows, truth, prior)["new_words"] > -0.5
    apart = logistic_regression.fit_weights_apart(rows, truth, prior)
    assert (apart["network"], apart["novelty"]) == pytest.approx((0.6, -1), abs=0.05)
    assert apart["new_words"] < -1.6


def test_no_calibration_passes_a_sentence_that_the_network_is_sure_is_false():
    rng = np.random.default_rng(0)
    truth = rng.random(400) < 0.5
    # True sentences have many new words, so the worst of several looks bad, and the fit is lenient.
    rows = [
        {"network": 3 if true else -3, "new_words": rng.exponential(4) + 9 * (not true)} for true in truth
    ]
    scoring = logistic_regression.calibrated_on_sentences(
        Weighting({"network": 0.5, "new_words": -1}), rows, truth
    )
    assert scoring.score({"network": -2.6}) < 0.5 < scoring.score({"network": -2.4})


def test_the_network_cannot_speak_for_a_wrong_number():
    strict = Weighting({"network": 1, "wrong_number": -1}, strict_numbers=True)
    cases = [(3, 0), (3, 1), (-2, 1)]
    assert [strict.weighed({"network": odds, "wrong_number": wrong}) for odds, wrong in cases] == [3, -1, -3]


def test_calibration_makes_scores_probabilities():
    rng = np.random.default_rng(0)
    odds = rng.normal(size=4000)
    claims, truth = [[{"network": 4 * one + 6}] for one in odds], rng.logistic(size=4000) < odds
    calibrated = logistic_regression.calibrated(Weighting(), claims, truth)
    assert calibrated.score({"network": 6}) == pytest.approx(0.5, abs=0.03)


@pytest.mark.parametrize(("copy_gain", "learned"), [(2, 2), (0, 0), (-2, 0)])
def test_labels_tell_what_a_copy_of_the_source_gains(copy_gain, learned):
    rng = np.random.default_rng(0)
    odds, copied = rng.normal(size=4000), rng.random(4000) < 0.5
    claims = [
        [{"network": one, "novelty": 0.0 if copy else 0.6}] for one, copy in zip(odds, copied, strict=True)
    ]
    scoring = logistic_regression.calibrated_on_labels(
        Weighting(), claims, rng.logistic(size=4000) < odds + copy_gain * copied
    )
    assert scoring.verbatim_weight == pytest.approx(learned, abs=0.3)
    assert scoring.weighed({"network": 1, "novelty": 0.3}) == scoring.weighed({"network": 1, "novelty": 1})


@pytest.mark.parametrize(
    ("row", "labels"),
    [
        ({"label": True}, [(0, True, None), (2, True, None)]),
        ({"label": False}, [(2, False, None)]),
        ({"label": False, "error_spans": [[2, 4]]}, [(0, False, (2, 4)), (2, True, None)]),
    ],
)
def test_a_claims_label_becomes_its_sentences(row, labels):
    sentences = [
        Assessment((0, 9), {"network": 1}),
        Assessment((10, 19)),
        Assessment((20, 29), {"network": -1}),
    ]
    assert list(finetune.sentence_labels(row, sentences, Weighting())) == labels


@pytest.mark.parametrize(
    ("said", "wanted"),
    [("3-5", {"3.5", "35"}), ("2.5", {"25", "2-5", "3.5"}), ("48", {"4.8", "49"})],
)
def test_a_quantity_is_misquoted_with_its_own_digits_too(said, wanted):
    claim = f"Refunds take {said} working days."
    source = index_passages((claim,))
    edits = filter(None, (insertions.misquote(claim, source, random.Random(seed)) for seed in range(60)))
    assert wanted <= {edited[slice(*span)] for edited, span in edits}
