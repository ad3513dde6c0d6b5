"""Upgrade the metadata (the card) of a checker saved by an earlier release to the current format."""

from pathlib import Path
from typing import Any

from silversmith.models.bundle import read_card

FORMAT_VERSION = 3


def read_current_card(folder: Path) -> dict[str, Any]:
    """Read a saved fact checker's metadata (its card), and upgrade the card in memory to the current format.

    A format 1 checker (release 0.1.0) always uses FactCC's preprocessing. It has no zero-shot baseline,
    because the pretrained weights were not saved. Its score subtracted a fixed penalty for words missing from
    the source. That penalty becomes the weight of the feature "novelty", which release 0.2.0 supports too.
    Format 3 adds the tagger, and features for which an earlier checker has no weights.
    """
    card = read_card(folder, "factcheck", FORMAT_VERSION)
    if card["format_version"] == 1:
        card.update(
            reader="factcc",
            additions={"pointer_weight": card["pointer_weight"], "match_features": card["match_features"]},
            scoring={"weights": {"network": 1.0, "novelty": -card["novelty_penalty"]}},
            untrained=False,
            int8=False,
        )
    # Drop the option `pooled` of release 0.2.0. It averaged the scores of a claim's sentences, which hid a
    # false sentence among true ones.
    card["scoring"].pop("pooled", None)
    card["format_version"] = FORMAT_VERSION
    return card
