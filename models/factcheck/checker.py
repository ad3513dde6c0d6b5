"""The predictor, which judges a summary or an answer against its source, sentence by sentence."""

import copy
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import asdict, dataclass, field
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any

from safetensors import SafetensorError
from safetensors.torch import load_file, save_file
from torch import Tensor
from transformers import AutoModelForSequenceClassification, AutoTokenizer

from silversmith.errors import SilversmithError
from silversmith.models.bundle import damaged, write_card
from silversmith.models.factcheck.factcc.preprocessor import FactCCPreprocessor
from silversmith.models.factcheck.inputs import Pair
from silversmith.models.factcheck.migrations import FORMAT_VERSION, read_current_card
from silversmith.models.factcheck.network.encoding import Prepared, Preprocessor, Window
from silversmith.models.factcheck.network.factccx import Additions, FactCCX
from silversmith.models.factcheck.network.inference import Judgement, judge
from silversmith.models.factcheck.network.quantization import quantised
from silversmith.models.factcheck.network.span_decoding import apply_judgement
from silversmith.models.factcheck.preprocessor import ResponsePreprocessor
from silversmith.models.factcheck.scoring.copy_rates import CopyRates
from silversmith.models.factcheck.scoring.weights import ScoreWeights
from silversmith.models.factcheck.verdicts import Assessment, Verdict, make_verdict
from silversmith.models.nn.inference import overlapped
from silversmith.models.nn.pretrained import empty_network, load_weights, pick_device, pretrained
from silversmith.models.nn.quantization import has_int8

_PRETRAINED_FILE = "start.safetensors"
_PAIRS_AT_ONCE = 256


@dataclass(eq=False, repr=False)
class Checker:
    """A fact checker, as `silversmith.load("factcheck")` returns it.

    Attributes:
        network: The FactCCX network.
        preprocessor: Splits a claim into sentences, and retrieves and encodes the evidence for each.
        scoring: The weights that turn the network's log-odds and the lexical features into a probability.
        threshold: The lowest score that is CORRECT.
        baseline_threshold: The threshold of the bigram-overlap baseline, which reports show for comparison.
        pretrained_weights: The weights that training changed, as they were before training, if known.
        int8: Whether a CPU runs a quantised copy of the network. The copy is made only once, so this must be
            off while the classifier is being trained.

    Example:
        >>> import silversmith
        >>> checker = silversmith.load("my-checker")
        >>> 0 <= checker.threshold <= 1
        True
    """

    network: FactCCX
    preprocessor: Preprocessor
    scoring: ScoreWeights = field(default_factory=ScoreWeights)
    threshold: float = 0.5
    baseline_threshold: float = 0.5
    pretrained_weights: Mapping[str, Tensor] | None = None
    int8: bool = False

    @cached_property
    def _quantised(self) -> FactCCX:
        return quantised(self.network)

    def check(
        self, text: Any, claim: str, question: str | None = None, *, threshold: float | None = None
    ) -> Verdict:
        """Judge one claim against its source.

        Args:
            text: The source: a string, a list of passages, or a dict or list of JSON data.
            claim: A sentence, a summary or an answer, in English.
            question: The question that the claim answers. It gives meaning to a short answer such as "1901".
            threshold: The lowest score that is CORRECT, in place of the model's own threshold.

        Returns:
            The verdict on the claim, which includes a verdict on each of its sentences.

        Example:
            >>> import silversmith
            >>> checker = silversmith.load("my-checker")
            >>> verdict = checker.check("The ferry left Oban at noon.", "The ferry left Mull at noon.")
            >>> verdict.evidence
            'The ferry left Oban at noon.'
        """
        return self.check_many([(text, claim, question)], threshold=threshold)[0]

    def check_many(self, pairs: Iterable[Any], *, threshold: float | None = None) -> list[Verdict]:
        """Judge many claims in batches, which is faster than calling `check` in a loop.

        Args:
            pairs: Each is `(text, claim)`, `(text, claim, question)`, or a mapping with those keys. A mapping
                may also use the names of ragas or DeepEval, such as `retrieved_contexts` and `response`.
            threshold: The lowest score that is CORRECT, in place of the model's own threshold.

        Returns:
            A verdict for each pair, in order.

        Example:
            >>> import silversmith
            >>> row = {"retrieved_contexts": ["It rained.", "The inn opened."], "response": "It opened."}
            >>> verdicts = silversmith.load("my-checker").check_many([row, ("It rained.", "It snowed.")])
            >>> [verdict.passage for verdict in verdicts]
            [1, None]
        """
        if threshold is not None and not 0 <= threshold <= 1:
            raise SilversmithError(f"The threshold is {threshold}. Give a probability, from 0 to 1.")
        cut = self.threshold if threshold is None else threshold
        return [make_verdict(pair, sentences, self.scoring, cut) for pair, sentences in self.assess(pairs)]

    def assess(self, pairs: Iterable[Any]) -> Iterator[tuple[Pair, list[Assessment]]]:
        """Run the network, and yield each (source, claim) pair with an `Assessment` of each claim sentence.

        An assessment holds the network's log-odds, the lexical features, and the evidence and error
        spans. It has no score or label yet. This is the costly part of checking, so calibration runs it only
        once and then tries different weights and thresholds on the result.
        """
        numbered = (Pair.of(given, number) for number, given in enumerate(pairs, 1))
        network = self._quantised if self.int8 and has_int8(self.network.device) else self.network

        def next_chunk() -> list[tuple[Pair, list[Prepared]]]:
            pairs = islice(numbered, _PAIRS_AT_ONCE)
            return [(pair, list(self.preprocessor.prepare_pair(pair))) for pair in pairs]

        def run_network(chunk: list[tuple[Pair, list[Prepared]]]) -> Iterator[Judgement]:
            encoded = (sentence.encoded for _, sentences in chunk for sentence in sentences)
            return iter(judge(network, [sentence.network_input() for sentence in encoded if sentence]))

        for chunk, judgements in overlapped(iter(next_chunk, []), run_network, network.device):
            for pair, sentences in chunk:
                assessments = [
                    apply_judgement(pair.claim, sentence, next(judgements))
                    if sentence.encoded
                    else sentence.assessment
                    for sentence in sentences
                ]
                yield pair, assessments

    def zero_shot(self) -> "Checker | None":
        """Return a baseline: this checker with its network reset to the pretrained weights.

        The baseline shares this checker's preprocessor, so both see the same evidence. Return None if the
        pretrained weights were not saved.
        """
        if self.pretrained_weights is None:
            return None
        classifier = copy.deepcopy(self.network.classifier)
        classifier.load_state_dict(self.pretrained_weights, strict=False)
        return Checker(
            FactCCX(classifier, Additions()), self.preprocessor, pretrained_weights={}, int8=self.int8
        )

    def card_fields(self) -> dict[str, Any]:
        """Return the settings to store in the model's metadata file, which is called its card.

        They are the weights of the scoring formula, the decision thresholds, and whether to use int8
        inference. Calibration can change these settings without retraining the network.
        """
        thresholds = {"threshold": self.threshold, "baseline_threshold": self.baseline_threshold}
        return {"scoring": asdict(self.scoring), **thresholds, "int8": self.int8}

    def apply_card(self, card: Mapping[str, Any]) -> None:
        """Take the scoring weights, the thresholds and the int8 setting from `card`, a model's metadata."""
        self.scoring, self.int8 = ScoreWeights(**card["scoring"]), card["int8"]
        self.threshold, self.baseline_threshold = card["threshold"], card["baseline_threshold"]


def save_checker(checker: Checker, folder: Path) -> None:
    """Write a checker to a folder: its weights, tokenizer, word statistics and metadata file."""
    network, preprocessor = checker.network, checker.preprocessor
    folder.mkdir(parents=True, exist_ok=True)
    network.classifier.config.save_pretrained(folder)
    preprocessor.tokenizer.save_pretrained(folder)
    # Pretrained weights are often published in half precision. Those that training left alone lose nothing in
    # it.
    weights = {
        name: half
        if (half := value.half()).to(value.dtype).equal(value) and value.is_floating_point()
        else value
        for name, value in network.state_dict().items()
    }
    save_file({name: value.contiguous() for name, value in weights.items()}, folder / "network.safetensors")
    if checker.pretrained_weights is not None:
        save_file(dict(checker.pretrained_weights), folder / _PRETRAINED_FILE)
    if isinstance(preprocessor, ResponsePreprocessor):
        preprocessor.rates.save(folder)
    design = {
        "reader": preprocessor.name,
        "reading": asdict(preprocessor.window),
        "additions": asdict(network.additions),
    }
    write_card(folder, "factcheck", FORMAT_VERSION, **design, **checker.card_fields(), untrained=False)


def _load_pretrained_weights(file: Path) -> dict[str, Tensor] | None:
    try:
        return load_file(file) if file.exists() else None
    except SafetensorError as error:
        raise damaged(file) from error


def load_checker(folder: Path, device: str = "auto") -> Checker:
    """Load a saved checker from a folder.

    If training made the checker worse, the saved metadata has the flag `untrained`. In that case the network
    gets its original pretrained weights back.
    """
    card = read_current_card(folder)
    classifier = empty_network(AutoModelForSequenceClassification, folder)
    network = FactCCX(classifier, Additions(**card["additions"]))
    load_weights(network, folder / "network.safetensors")
    parts = pretrained(AutoTokenizer, str(folder)), Window(**card["reading"])
    preprocessor = (
        FactCCPreprocessor(*parts)
        if card["reader"] == FactCCPreprocessor.name
        else ResponsePreprocessor(*parts, CopyRates.load(folder))
    )
    checker = Checker(
        network.to(pick_device(device)).eval(),
        preprocessor,
        pretrained_weights=_load_pretrained_weights(folder / _PRETRAINED_FILE),
    )
    if card["untrained"]:
        if not (zero_shot := checker.zero_shot()):
            raise damaged(folder / _PRETRAINED_FILE)
        checker = zero_shot
    checker.apply_card(card)
    return checker
