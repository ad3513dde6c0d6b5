"""Freely worded claims and their false counterparts. The texts are model-written."""

import json
import random

import pytest

from silversmith.infra.engine import Device
from silversmith.infra.english import english
from silversmith.models.factcheck.evidence.source_index import index_passages
from silversmith.models.factcheck.scoring.features import compare_words
from silversmith.tasks.common.training.hub_revisions import pin
from silversmith.tasks.factcheck.data import response_claims, restatements
from silversmith.tasks.factcheck.transforms import insertions
from silversmith.tasks.factcheck.transforms.context import Context
from silversmith.tasks.factcheck.transforms.detokenizer import whole_sentence

SOURCE = "The mill reopened on Monday. It employs 46 people from Kelby. A storm had wrecked the wheel."


RECORD = json.dumps({"name": "Alder Inn", "sauna": True, "gym": False})


def falsified(name, claim, text=SOURCE, seed=0):
    nlp = english("lemmatizer")
    details = insertions.collect_details(nlp.pipe(["The zoo bought lions and tigers after a long appeal."]))
    context = Context(doc := nlp(claim), whole_sentence(doc), text, details=details)
    if not (changes := response_claims.falsify(context, [name], random.Random(seed))):
        return None
    row = {"text": text, "claim": claim} | changes
    return row["transformation"], row["text"], row["claim"], row["error_span"]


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


def test_a_sentence_that_an_article_repeats_is_taken_out_of_it_and_an_nli_model_confirms_it():
    article = (
        "The council closed the old bridge on Monday after the flood. "
        "Shops nearby stayed open all through the long day. "
        "After the flood, the old bridge was shut by the council on Monday."
    )
    rows = list(restatements.find_restatements.function([{"text": article}]))
    assert [row["sentences"][0] in row["text"] or "Shops" in row["sentences"][0] for row in rows] == [
        False
    ] * 2
    false, model = (
        rows[0] | {"sentences": ["The council never closed any bridge."]},
        pin("cross-encoder/nli-deberta-v3-xsmall"),
    )
    assert list(restatements.keep_entailed.function([false, rows[0]], model, Device())) == rows[:1]


@pytest.mark.parametrize(
    ("said", "wanted"),
    [("3-5", {"3.5", "35"}), ("2.5", {"25", "2-5", "3.5"}), ("48", {"4.8", "49"})],
)
def test_a_quantity_is_misquoted_with_its_own_digits_too(said, wanted):
    claim = f"Refunds take {said} working days."
    source = index_passages((claim,))
    edits = filter(None, (insertions.misquote(claim, source, random.Random(seed)) for seed in range(60)))
    assert wanted <= {edited[slice(*span)] for edited, span in edits}
