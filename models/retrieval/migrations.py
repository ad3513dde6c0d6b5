"""Bring the card of a retrieval model in an earlier format up to date, as the model is opened."""

from typing import Any

# Format 1 had only the CASPER heads. The matcher's constants were in the code, and had these values.
_FORMAT_1_MATCHER = {
    "token_floor": 0.45,
    "concept_floor": 0.15,
    "slope": 3.0,
    "context": 3.0,
    "idf_power": 0.75,
}


def upgrade_card(card: dict[str, Any]) -> None:
    """Add to the card, in place, the fields that its format did not store."""
    if card["format_version"] == 1:
        card["architecture"] = _FORMAT_1_MATCHER | card["architecture"]
        card["scoring"] = {"concept_gain": 0.0} | card["scoring"]
