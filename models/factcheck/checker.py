"""The predictor: judge a summary or an answer against its source, sentence by sentence."""

import copy
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import asdict, dataclass, field
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any

from safetensors import SafetensorError
from safetensors.torch import load_file, save_file, save_model
from torch import Tensor
from transformers import AutoModelForSequenceClassification, AutoTokenizer

from silversmith.errors import SilversmithError
from silversmith.models.bundle import read_card, write_card
from silversmith.models.factcheck.factcc.preprocessor import FactccReader
from silversmith.models.factcheck.inputs import Pair
from silversmith.models.factcheck.network.encoding import Prepared, Reader, Window
from silversmith.models.factcheck.network.factccx import Additions, CheckerNetwork
from silversmith.models.factcheck.network.inference import Judgement, judge
from silversmith.models.factcheck.network.quantization import quantised
from silversmith.models.factcheck.network.span_decoding import with_judgement
from silversmith.models.factcheck.preprocessor import ResponseReader
from silversmith.models.factcheck.scoring.copy_rates import CopyRates
from silversmith.models.factcheck.scoring.weights import Weighting
from silversmith.models.factcheck.verdicts import Assessment, Verdict, verdict_of
from silversmith.models.nn.inference import overlapped
from silversmith.models.nn.pretrained import empty_network, load_weights, pick_device, pretrained
from silversmith.models.nn.quantization import has_int8

FORMAT_VERSION = 2

_START = "start.safetensors"
_PAIRS_AT_ONCE = 256


@dataclass(eq=False, repr=False)
class Checker:
    """A trained fact checker. A claim whose score is at least `threshold` is CORRECT.

    `start` holds the weights that training changed, as they were before it. With `int8`, an x86 CPU runs a
    copy of the network in 8 bits. That is made once, so it must be off while the network is trained.
    """

    network: CheckerNetwork
    reader: Reader
    scoring: Weighting = field(default_factory=Weighting)
    threshold: float = 0.5
    baseline_threshold: float = 0.5
    start: Mapping[str, Tensor] | None = None
    int8: bool = False

    @cached_property
    def _quantised(self) -> CheckerNetwork:
        return quantised(self.network)

    def check(
        self, text: Any, claim: str, question: str | None = None, *, threshold: float | None = None
    ) -> Verdict:
        """Judge a claim of any length against its source: a text, a list of passages, or JSON."""
        return self.check_many([(text, claim, question)], threshold=threshold)[0]

    def check_many(self, pairs: Iterable[Any], *, threshold: float | None = None) -> list[Verdict]:
        """A verdict for each `(text, claim)`, `(text, claim, question)` or mapping, in order.

        This is faster than `check` in a loop.
        """
        if threshold is not None and not 0 <= threshold <= 1:
            raise SilversmithError(f"The threshold is {threshold}. Give a probability, from 0 to 1.")
        cut = self.threshold if threshold is None else threshold
        return [verdict_of(pair, sentences, self.scoring, cut) for pair, sentences in self.assess(pairs)]

    def assess(self, pairs: Iterable[Any]) -> Iterator[tuple[Pair, list[Assessment]]]:
        """The costly half of checking, which no weight and no threshold changes."""
        numbered = (Pair.of(given, number) for number, given in enumerate(pairs, 1))
        network = self._quantised if self.int8 and has_int8(self.network.device) else self.network
        chunks = iter(
            lambda: [(one, list(self.reader.read(one))) for one in islice(numbered, _PAIRS_AT_ONCE)], []
        )

        def run(chunk: list[tuple[Pair, list[Prepared]]]) -> Iterator[Judgement]:
            sentences = (one for _, own in chunk for one in own)
            return iter(judge(network, [one.encoded.features() for one in sentences if one.encoded]))

        for chunk, judged in overlapped(chunks, run, network.device):
            for pair, sentences in chunk:
                yield (
                    pair,
                    [
                        with_judgement(pair.claim, one, next(judged)) if one.encoded else one.assessment
                        for one in sentences
                    ],
                )

    def untrained(self) -> "Checker | None":
        """The pretrained model alone, with the same evidence. Format 1 did not keep it."""
        if self.start is None:
            return None
        classifier = copy.deepcopy(self.network.classifier)
        classifier.load_state_dict(self.start, strict=False)
        return Checker(CheckerNetwork(classifier, Additions()), self.reader, start={}, int8=self.int8)

    def card_fields(self) -> dict[str, Any]:
        """What tuning and calibration change."""
        thresholds = {"threshold": self.threshold, "baseline_threshold": self.baseline_threshold}
        return {"scoring": asdict(self.scoring), **thresholds, "int8": self.int8}

    def apply_card(self, card: Mapping[str, Any]) -> None:
        self.scoring, self.int8 = Weighting(**card["scoring"]), card["int8"]
        self.threshold, self.baseline_threshold = card["threshold"], card["baseline_threshold"]


def save_checker(checker: Checker, folder: Path) -> None:
    network, reader = checker.network, checker.reader
    folder.mkdir(parents=True, exist_ok=True)
    network.classifier.config.save_pretrained(folder)
    reader.tokenizer.save_pretrained(folder)
    save_model(network, str(folder / "network.safetensors"))
    if checker.start is not None:
        save_file(dict(checker.start), folder / _START)
    if isinstance(reader, ResponseReader):
        reader.rates.save(folder)
    design = {"reader": reader.name, "reading": asdict(reader.window), "additions": asdict(network.additions)}
    write_card(folder, "factcheck", FORMAT_VERSION, **design, **checker.card_fields(), untrained=False)


def _load_start(file: Path) -> dict[str, Tensor] | None:
    try:
        return load_file(file) if file.exists() else None
    except SafetensorError as error:
        raise SilversmithError(f"The weights in {file} are damaged. Export the model again.") from error


def upgraded_card(folder: Path) -> dict[str, Any]:
    """The card in the present format. Format 1 always read as FactCC does, and had one fixed weight."""
    card = read_card(folder, "factcheck", FORMAT_VERSION)
    if card["format_version"] == 1:
        card.update(
            format_version=FORMAT_VERSION,
            reader=FactccReader.name,
            additions={"pointer_weight": card["pointer_weight"], "match_features": card["match_features"]},
            scoring={"weights": {"network": 1.0, "novelty": -card["novelty_penalty"]}},
            untrained=False,
            int8=False,
        )
    # Release 0.2.0 could average a claim's sentences, which hid a false one among true ones.
    card["scoring"].pop("pooled", None)
    return card


def load_checker(folder: Path, device: str = "auto") -> Checker:
    card = upgraded_card(folder)
    classifier = empty_network(AutoModelForSequenceClassification, folder)
    network = CheckerNetwork(classifier, Additions(**card["additions"]))
    load_weights(network, folder / "network.safetensors")
    parts = pretrained(AutoTokenizer, str(folder)), Window(**card["reading"])
    reader = (
        FactccReader(*parts)
        if card["reader"] == FactccReader.name
        else ResponseReader(*parts, CopyRates.load(folder))
    )
    checker = Checker(network.to(pick_device(device)).eval(), reader, start=_load_start(folder / _START))
    if card["untrained"]:
        if not (start := checker.untrained()):
            raise SilversmithError(f"{folder / _START} is missing. Export the model again.")
        checker = start
    checker.apply_card(card)
    return checker
