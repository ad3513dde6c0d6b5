"""The cards of retrieval models in earlier formats."""

import numpy as np

from silversmith.models.retrieval.encoders.static import StaticEmbeddings
from silversmith.models.retrieval.migrations import upgrade_card, upgrade_stems
from silversmith.models.retrieval.text import analyser


def test_a_format_1_card_gets_the_constants_that_its_model_was_made_with():
    card = {"format_version": 1, "architecture": {"head": "matcher"}, "scoring": {"beta": 0.25}}
    upgrade_card(card)
    assert card["architecture"] == {
        "head": "matcher",
        "token_floor": 0.45,
        "concept_floor": 0.15,
        "slope": 3,
        "context": 3,
        "idf_power": 0.75,
    }
    assert card["scoring"] == {"beta": 0.25, "concept_gain": 0}


def test_a_current_card_is_left_as_it_is():
    card = {"format_version": 2, "dense": {"table_share": 1}, "scoring": {"concept_gain": 0.25}}
    upgrade_card(card)
    assert card == {"format_version": 2, "dense": {"table_share": 1}, "scoring": {"concept_gain": 0.25}}


def test_every_word_finds_the_embedding_that_it_was_stored_under():
    stored = {
        "tumours": "tumour",
        "mice": "mice",
        "fibres": "fibr",
        "randomised": "randomis",
        "electric": "electr",
    }
    embeddings = StaticEmbeddings(list(stored.values()), np.ones(5, np.float32), np.eye(5, dtype=np.float32))
    upgrade_stems(embeddings)
    assert [embeddings.vector(analyser.stems(word)).tolist() for word in stored] == np.eye(5).tolist()
