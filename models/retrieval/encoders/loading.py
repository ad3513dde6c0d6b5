"""Load a saved retrieval model as a dense encoder or a CASPER encoder, according to its settings."""

from pathlib import Path

from silversmith.models.bundle import read_card
from silversmith.models.retrieval.encoders.base import FORMAT_VERSION, Encoder
from silversmith.models.retrieval.encoders.dense import Blend, DenseEncoder
from silversmith.models.retrieval.encoders.vectors import Scoring
from silversmith.models.retrieval.migrations import upgrade_card, upgrade_dense


def load_encoder(folder: Path, device: str = "auto") -> Encoder:
    """Return the dense encoder or the CASPER encoder that is stored in `folder`."""
    card = read_card(folder, "retrieval", FORMAT_VERSION)
    upgrade_card(card)
    if "dense" in card:
        blend = Blend(**card["dense"])
        encoder = DenseEncoder(folder, blend, card["concepts"], Scoring(**card["scoring"]), device)
        upgrade_dense(encoder, card["format_version"])
        return encoder
    # Imported here because CASPER needs torch, which takes seconds to import. A model that has only static
    # embeddings can then load without torch.
    from silversmith.models.retrieval.casper.encoder import load_casper

    return load_casper(folder, card, device)
