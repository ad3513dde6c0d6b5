"""Upgrade the settings (`silversmith.json`) of a retrieval model saved in an older format, as it loads."""

from typing import Any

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
