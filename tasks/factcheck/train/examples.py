"""Choose the claims that training will use, and encode them as the network's inputs and targets."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

import pandas as pd
import pyarrow as pa

from silversmith.infra.engine import Device, Row, Shards, drop, step
from silversmith.models.factcheck.factcc.preprocessor import FactCCPreprocessor
from silversmith.models.factcheck.network.classifier import is_nli_model
from silversmith.models.factcheck.network.encoding import Encoded, Preprocessor, Window
from silversmith.models.factcheck.network.factccx import NO_TARGET
from silversmith.models.factcheck.network.segments import CLAIM, SOURCE
from silversmith.models.factcheck.preprocessor import ResponsePreprocessor
from silversmith.models.factcheck.scoring.copy_rates import CopyRates
from silversmith.models.nn.pretrained import Pretrained
from silversmith.models.text.spans import Span
from silversmith.tasks.common.dataset.scan import tally
from silversmith.tasks.common.dataset.selection import select
from silversmith.tasks.common.training.hub_revisions import pin_encoder
from silversmith.tasks.factcheck.config import BackboneSettings, CheckerTraining
from silversmith.tasks.factcheck.transforms.registry import TRANSFORMATIONS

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

# The training target of the head that predicts whether a false claim is contradicted (1) or merely
# unsupported (0), for each error type. NO_TARGET leaves the claim out of that head's loss.
_CONTRADICTED = {"contradicted": 1, "unsupported": 0, "either": NO_TARGET, None: NO_TARGET}
# An upper estimate of training speed on a CPU. With --max-minutes, it caps the number of claims that are
# tokenized. The real speed on two cores is up to 1,800 examples a minute.
_MAX_EXAMPLES_PER_MINUTE = 2000


@dataclass(frozen=True)
class Backbone:
    """The pretrained model that training starts from, with the choice of preprocessing.

    Attributes:
        model: The pretrained encoder or classifier, at a fixed revision.
        window: How much of a source goes into each input.
        reads_responses: Whether to use `ResponsePreprocessor`. Otherwise it is FactCC's preprocessing.
        frozen_share: The share of the model's layers that training leaves as they are.
    """

    model: Pretrained
    window: Window
    reads_responses: bool
    frozen_share: float = 0.0

    @classmethod
    def pinned(cls, settings: BackboneSettings) -> "Backbone":
        """Build a `Backbone` from the settings, pinning its pretrained model to a fixed Hub revision."""
        window = Window(settings.evidence_sentences, settings.max_length)
        model, reads_responses = (
            pin_encoder(settings.encoder, window.max_length),
            settings.reader == ResponsePreprocessor.name,
        )
        if (frozen_share := settings.frozen_share) is None:
            # An NLI model can already compare two texts. Any other encoder still has to learn that.
            frozen_share = 1.0 if reads_responses and is_nli_model(model) else 0.5
        return cls(model, window, reads_responses, frozen_share)

    def preprocessor(self, rates: CopyRates | None = None) -> Preprocessor:
        """Build the preprocessor that turns a source and a claim into this model's input tokens.

        `rates` says how often LLM responses use each word that their source lacks. FactCC's preprocessor
        ignores it.
        """
        if self.reads_responses:
            return ResponsePreprocessor(self.model.tokenizer(), self.window, rates or CopyRates())
        return FactCCPreprocessor(self.model.tokenizer(), self.window)


def equal_shares(sizes: Counter[str], total: float) -> dict[str, float]:
    """Divide a quota of `total` items equally among groups, giving no group more than its size.

    What a small group cannot use goes to the others: sizes of 10, 100 and 100 with a total of 90 give 10, 40
    and 40.
    """
    shares: dict[str, float] = {}
    for kind in sorted(sizes, key=sizes.__getitem__):
        shares[kind] = min(sizes[kind], total / (len(sizes) - len(shares)))
        total -= shares[kind]
    return shares


def _drawn(claims: pd.DataFrame, shares: dict[str, float]) -> pd.Series:
    """Return a boolean mask that selects a stratified random sample of the training claims.

    The column "key" has the stratum: the kind of text that the claim came from, such as "article" or
    "response". `shares` maps each stratum to its sample size. Within a stratum, the claims with the lowest
    random value in the column "draw" are selected.
    """
    wanted = claims["key"].astype(object).map(shares).fillna(0) * (claims["split"] == "train")
    return claims.groupby(["key", "split"])["draw"].rank(method="first") <= wanted.astype(float)


def _training_origin(claim: Row) -> str:
    return claim["origin"] if claim["split"] == "train" else ""


def choose(claims: Shards, settings: CheckerTraining, device: Device) -> Shards:
    """Sample only as many claims as training has time for, so that no others need to be tokenized.

    The sample is divided equally among the kinds of text that claims are made from: articles, LLM responses,
    JSON records, and sentences that restate their own article.
    """
    sizes = tally.named("count origins")(claims, ["origin", "split"], _training_origin)
    del sizes[""]
    claims_per_step = settings.batch_size * settings.accumulation
    limits = [
        sizes.total(),
        settings.max_examples,
        settings.max_steps and settings.max_steps * claims_per_step,
    ]
    if settings.max_minutes and not device.gpus:
        limits.append(max(int(settings.max_minutes * _MAX_EXAMPLES_PER_MINUTE), claims_per_step))
    shares = equal_shares(sizes, min(filter(None, limits), default=0))
    reason = "held out, or more than training will use"
    return select.named("choose")(claims, ("origin", "split", "draw"), _drawn, reason, (shares,))


def make_example(encoded: Encoded, consistent: bool, error: Span | None, evidence: Span | None = None) -> Row:
    """Return a training example: the tokenized input, its label, and its evidence and error spans."""
    pointers = []
    for tokens in (encoded.token_positions(SOURCE, evidence), encoded.token_positions(CLAIM, error)):
        pointers += [tokens[0], tokens[-1]] if tokens else [NO_TARGET, NO_TARGET]
    return encoded.network_input() | {
        "consistent": consistent,
        "pointers": pointers,
        "contradicted": NO_TARGET,
        "gain": 1.0,
        "offset": 0.0,
        "length": len(encoded.input_ids),
    }


def encode_example(preprocessor: Preprocessor, claim: Row) -> Row | None:
    """Tokenize a synthetic claim together with its source text, and return a training example.

    Return None if the claim is too long. Also return None if the network's input omits the evidence, which is
    the source sentence that decides the claim's label.
    """
    encoded = preprocessor.encode_for_training(claim["text"], claim["claim"], claim["evidence_span"])
    if encoded is None:
        return None
    example = make_example(encoded, claim["label"] == "CORRECT", claim["error_span"], claim["evidence_span"])
    if not example["consistent"]:
        example["contradicted"] = _CONTRADICTED[TRANSFORMATIONS[claim["transformation"]].error_type]
    return example


@step.per_shard(EXAMPLE)
def encode(claims: list[Row], backbone: Backbone) -> Iterator[Row]:
    """Tokenize each claim with its evidence, and add the training targets."""
    preprocessor = backbone.preprocessor()
    for claim in claims:
        if example := encode_example(preprocessor, claim):
            yield example
        else:
            drop("evidence not retrieved, or over --max-length")
