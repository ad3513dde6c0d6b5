"""Encode synthesised claims as the network's inputs and targets."""

from collections.abc import Iterator
from dataclasses import dataclass

import pyarrow as pa

from silversmith.infra.engine import Row, drop, step
from silversmith.models.factcheck.encoding import CLAIM, SOURCE, PairEncoder, Window
from silversmith.models.factcheck.evidence import index_source
from silversmith.models.factcheck.network import NO_TARGET
from silversmith.models.runtime import Pretrained
from silversmith.tasks.common.training.pinning import pin_encoder

EXAMPLE = pa.schema(
    {
        "input_ids": pa.list_(pa.int32()),
        "sides": pa.list_(pa.int8()),
        "matches": pa.list_(pa.int8()),
        "consistent": pa.bool_(),
        "pointers": pa.list_(pa.int16()),
        "length": pa.int16(),
    }
)


@dataclass(frozen=True)
class Start:
    """The model that a checker starts from, and how much of a source it reads."""

    model: Pretrained
    window: Window

    @classmethod
    def pinned(cls, name: str, evidence_sentences: int, max_length: int) -> "Start":
        return cls(pin_encoder(name, max_length), Window(evidence_sentences, max_length))

    def encoder(self) -> PairEncoder:
        return PairEncoder(self.model.tokenizer(), self.window)


def encode_example(encoder: PairEncoder, claim: Row) -> Row | None:
    """None if the claim and all of its evidence do not fit, for its label would then be unfounded."""
    source, whole = index_source(claim["text"]), (0, len(claim["claim"]))
    start, end = claim["evidence_span"]
    if not encoder.fits(source, claim["claim"], whole):
        return None
    encoded = encoder.encode(source, claim["claim"], whole, known=(start, end))
    if not all(any(first <= at < last for first, last in encoded.context) for at in (start, end - 1)):
        return None
    pointers = []
    for pieces in (encoded.pieces(SOURCE, (start, end)), encoded.pieces(CLAIM, claim["error_span"])):
        pointers += [pieces[0], pieces[-1]] if pieces else [NO_TARGET, NO_TARGET]
    targets = {"consistent": claim["label"] == "CORRECT", "pointers": pointers}
    return {**encoded.features(), **targets, "length": len(encoded.input_ids)}


@step.per_shard(EXAMPLE)
def encode(claims: list[Row], start: Start) -> Iterator[Row]:
    """Turn the training claims into word pieces and targets."""
    encoder = start.encoder()
    for claim in claims:
        if claim["split"] != "train":
            drop("held back for validation")
        elif example := encode_example(encoder, claim):
            yield example
        else:
            drop("claim and evidence exceed --max-length")
