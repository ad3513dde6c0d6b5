"""Upgrade a saved model's metadata (its model card) from an older format when the model is loaded."""

from typing import Any

# The feature weights of the error score for models saved in format 1 (release 0.1.0). That release hard-coded
# the weights and did not save them. There is no weight for violating a Universal Dependencies validation
# rule, so format 1 models skip those checks.
_FORMAT_1_WEIGHTS = {
    "place_rarity": [0.28, 0.23, 0.26],
    "use_rarity": [0.18, 0.26, 0.19],
    "label_doubt": [0.3, 0.36, 0.15],
    "head_doubt": [0.12, 0.03, 0.15],
    "doubt_below": [0.12, 0.16, 0.14],
    "doubt_above": [0.07, 0.07, 0.1],
    "length": [0.33, 0.13, 0.44],
    "punctuation": [-2, -2, -2],
    "bias": [-1.2, -1.2, -2],
}


def upgrade_card(card: dict[str, Any]) -> dict[str, Any]:
    """If a model was saved in format 1, add the missing keys to its metadata (`card`), in place.

    Every model of format 1 audits dependency trees, and has no neural parser.
    """
    if card["format_version"] == 1:
        card.update(reader=None, rules=card["rules"] | {"weights": _FORMAT_1_WEIGHTS, "column": "tree"})
    return card
