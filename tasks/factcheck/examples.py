"""Encode synthesised claims as the network's inputs and targets."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

import pyarrow as pa

from silversmith.models.factcheck.encoding import CLAIM, SOURCE, Encoder, Reading
from silversmith.models.factcheck.evidence import index_source
from silversmith.models.factcheck.network import NO_TARGET
from silversmith.tasks.loading import Pretrained
from silversmith.tasks.shards import Row
from silversmith.tasks.stages import RowStage


@dataclass(frozen=True)
class Encoding:
    encoder: Pretrained
    reading: Reading


def load_encoder(encoding: Encoding) -> Encoder:
    return Encoder(encoding.encoder.tokenizer(), encoding.reading)


def encode_example(encoder: Encoder, claim: Row) -> Row | None:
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


def encode_examples(claims: list[Row], encoding: Encoding, dropped: Counter[str]) -> Iterator[Row]:
    encoder = load_encoder(encoding)
    for claim in claims:
        if claim["split"] != "train":
            dropped["held back for validation"] += 1
        elif example := encode_example(encoder, claim):
            yield example
        else:
            dropped["claim and evidence exceed --max-length"] += 1


ENCODE = RowStage(
    "encode",
    1,
    encode_examples,
    pa.schema(
        {
            "input_ids": pa.list_(pa.int32()),
            "sides": pa.list_(pa.int8()),
            "matches": pa.list_(pa.int8()),
            "consistent": pa.bool_(),
            "pointers": pa.list_(pa.int16()),
            "length": pa.int16(),
        }
    ),
)
