"""Upgrade a retrieval model that an earlier release saved, as it loads."""

from typing import Any

import numpy as np

from silversmith.models.retrieval.encoders.dense import DenseEncoder
from silversmith.models.retrieval.encoders.static import StaticEmbeddings
from silversmith.models.retrieval.text import analyser
from silversmith.models.retrieval.text.word_forms import normal_form

# The hyperparameters of CASPER's `Matcher` network for a model saved in format 1. That format had only CASPER
# models, and did not store these values because they were hard-coded.
_FORMAT_1_MATCHER = {
    "token_floor": 0.45,
    "concept_floor": 0.15,
    "slope": 3.0,
    "context": 3.0,
    "idf_power": 0.75,
}


def upgrade_card(card: dict[str, Any]) -> None:
    """Add the settings that a model saved in an older format lacks.

    `card` is the content of the model's `silversmith.json`, and is changed in place.
    """
    if card["format_version"] == 1:
        card["architecture"] = _FORMAT_1_MATCHER | card["architecture"]
        card["scoring"] = {"concept_gain": 0.0} | card["scoring"]


def upgrade_dense(encoder: DenseEncoder, format_version: int) -> None:
    """Complete a dense encoder of format 2, which had an earlier analyser, and did not centre its vectors."""
    if format_version == 2:
        encoder.centre = np.zeros(1, np.float32)
        upgrade_stems(encoder.static_embeddings)


def upgrade_stems(embeddings: StaticEmbeddings) -> None:
    """Let today's stems find the embeddings that release 0.2.0 stored under "tumour", "mice" and so on."""
    for stem, row in list(embeddings.row_of.items()):
        # Snowball has taken the last letter off words such as "fibre" and "randomise".
        for word in (stem, f"{stem}e"):
            if (form := normal_form(word)) != word:
                embeddings.row_of.setdefault(analyser.snowball_stem(form), row)
