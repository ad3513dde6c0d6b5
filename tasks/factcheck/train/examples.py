"""Choose the claims that training will use, and encode them as the network's inputs and targets."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

import pandas as pd
import pyarrow as pa

from silversmith.infra.engine import Device, Row, Shards, drop, step
from silversmith.models.factcheck.claims.decontextualization import as_in_source
from silversmith.models.factcheck.evidence.source_index import index_passages
from silversmith.models.factcheck.evidence.terms import tidy_traced
from silversmith.models.factcheck.factcc.evidence import index_source
from silversmith.models.factcheck.factcc.preprocessor import FactccReader
from silversmith.models.factcheck.network.encoding import Encoded, Reader, Window
from silversmith.models.factcheck.network.factccx import NO_TARGET
from silversmith.models.factcheck.network.segments import CLAIM, SOURCE
from silversmith.models.factcheck.preprocessor import ResponseReader
from silversmith.models.factcheck.scoring.copy_rates import CopyRates
from silversmith.models.nn.pretrained import Pretrained
from silversmith.models.text.offsets import Traced
from silversmith.models.text.spans import Span, overlaps
from silversmith.tasks.common.dataset.scan import tally
from silversmith.tasks.common.dataset.selection import select
from silversmith.tasks.common.training.revisions import pin_encoder
from silversmith.tasks.factcheck.config import CheckerTraining, Reading

EXAMPLE = pa.schema(
    {
        "input_ids": pa.list_(pa.int32()),
        "sides": pa.list_(pa.int8()),
        "matches": pa.list_(pa.int16()),
        "consistent": pa.bool_(),
        "pointers": pa.list_(pa.int16()),
        "contradicted": pa.int8(),
        "gain": pa.float32(),
        "offset": pa.float32(),
        "length": pa.int16(),
    }
)

# The other edits contradict the source, except that a swapped word may do either.
_LACKING = ("field_removal", "evidence_removal", "added_detail")
# Two cores train on about 600 a minute.
_MOST_EXAMPLES_A_MINUTE = 700


@dataclass(frozen=True)
class Start:
    """The model that a checker starts from, and how it reads."""

    model: Pretrained
    window: Window
    reads_responses: bool

    @classmethod
    def pinned(cls, settings: Reading) -> "Start":
        window = Window(settings.evidence_sentences, settings.max_length)
        return cls(
            pin_encoder(settings.encoder, window.max_length), window, settings.reader == ResponseReader.name
        )

    def reader(self, rates: CopyRates | None = None) -> Reader:
        parts = self.model.tokenizer(), self.window
        return ResponseReader(*parts, rates) if self.reads_responses else FactccReader(*parts)


def equal_shares(sizes: Counter[str], total: float) -> dict[str, float]:
    """How many to take of each kind: the same number, or all of a kind that has fewer."""
    shares = {}
    for left, (kind, size) in zip(
        range(len(sizes), 0, -1), sorted(sizes.items(), key=lambda one: one[1]), strict=True
    ):
        shares[kind] = min(size, total / left)
        total -= shares[kind]
    return shares


def _drawn(claims: pd.DataFrame, shares: dict[str, float]) -> pd.Series:
    wanted = claims["key"].astype(object).map(shares).fillna(0) * (claims["split"] == "train")
    return claims.groupby(["key", "split"])["draw"].rank(method="first") <= wanted.astype(float)


def _training_origin(claim: Row) -> str:
    return claim["origin"] if claim["split"] == "train" else ""


def choose(claims: Shards, settings: CheckerTraining, device: Device) -> Shards:
    """The training claims that the limits leave time for, alike from articles, responses and records."""
    sizes = tally.named("count origins")(claims, ["origin", "split"], _training_origin)
    del sizes[""]
    a_step = settings.batch_size * settings.accumulation
    limits = [sizes.total(), settings.max_examples, settings.max_steps and settings.max_steps * a_step]
    if settings.max_minutes and not device.gpus:
        limits.append(max(int(settings.max_minutes * _MOST_EXAMPLES_A_MINUTE), a_step))
    shares = equal_shares(sizes, min(filter(None, limits), default=0))
    reason = "held back, or more than training will use"
    return select.named("choose")(claims, ("origin", "split", "draw"), _drawn, reason, (shares,))


def example_of(encoded: Encoded, consistent: bool, error: Span | None, evidence: Span | None = None) -> Row:
    pointers = []
    for pieces in (encoded.pieces(SOURCE, evidence), encoded.pieces(CLAIM, error)):
        pointers += [pieces[0], pieces[-1]] if pieces else [NO_TARGET, NO_TARGET]
    targets = {
        "consistent": consistent,
        "pointers": pointers,
        "contradicted": NO_TARGET,
        "gain": 1.0,
        "offset": 0.0,
    }
    return {**encoded.features(), **targets, "length": len(encoded.input_ids)}


def _as_factcc(reader: FactccReader, claim: Row) -> Encoded | None:
    source, whole = index_source(claim["text"]), (0, len(claim["claim"]))
    if not (reader.fits(source, claim["claim"], whole) and source.sentences):
        return None
    if not claim["evidence_span"]:
        return reader.encode(source, claim["claim"], whole)
    start, end = claim["evidence_span"]
    encoded = reader.encode(source, claim["claim"], whole, known=(start, end))
    is_read = all(any(first <= at < last for first, last in encoded.context) for at in (start, end - 1))
    return encoded if is_read else None


def _as_response(reader: ResponseReader, claim: Row) -> Encoded | None:
    source = index_passages((claim["text"],))
    claimed = as_in_source(tidy_traced(Traced.of(claim["claim"])), source)
    if not (reader.fits(claimed.text) and source.lines):
        return None
    encoded = reader.prepare(source, claimed, (0, len(claim["claim"]))).encoded
    assert encoded is not None
    evidence = claim["evidence_span"]
    return encoded if not evidence or any(overlaps(evidence, span) for span in encoded.context) else None


def encode_example(reader: Reader, claim: Row) -> Row | None:
    """None if the claim does not fit, or its evidence is not read, for its label would then be unfounded."""
    encoded = _as_response(reader, claim) if isinstance(reader, ResponseReader) else _as_factcc(reader, claim)  # type: ignore[arg-type]
    if encoded is None:
        return None
    example = example_of(encoded, claim["label"] == "CORRECT", claim["error_span"], claim["evidence_span"])
    if not example["consistent"] and claim["transformation"] != "word_swap":
        example["contradicted"] = int(claim["transformation"] not in _LACKING)
    return example


@step.per_shard(EXAMPLE)
def encode(claims: list[Row], start: Start) -> Iterator[Row]:
    """Turn claims into word pieces and targets."""
    reader = start.reader()
    for claim in claims:
        if example := encode_example(reader, claim):
            yield example
        else:
            drop("claim and evidence exceed --max-length")
