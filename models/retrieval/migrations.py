"""Upgrade the settings (`silversmith.json`) of a retrieval model saved in an older format, as it loads."""

from typing import Any

# Models saved in format 1 were all CASPER models. They did not store the hyperparameters of the `Matcher`
# head, which were hard-coded to these values.
_FORMAT_1_MATCHER = {
    "token_floor": 0.45,
    "concept_floor": 0.15,
    "slope": 3.0,
    "context": 3.0,
    "idf_power": 0.75,
}


def upgrade_card(card: dict[str, Any]) -> None:
    """Fill in, in place, the settings that a model saved in an older format lacks."""
    if card["format_version"] == 1:
        card["architecture"] = _FORMAT_1_MATCHER | card["architecture"]
        card["scoring"] = {"concept_gain": 0.0} | card["scoring"]
