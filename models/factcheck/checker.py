"""The predictor: judge a summary against its source, sentence by sentence."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from itertools import islice
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import save_model
from torch import Tensor
from transformers import AutoConfig, AutoModelForSequenceClassification, AutoTokenizer
from transformers.initialization import no_init_weights

from silversmith.errors import SilversmithError
from silversmith.models.bundle import read_card, write_card
from silversmith.models.factcheck.encoding import Encoded, PairEncoder, Window
from silversmith.models.factcheck.evidence import Source, index_source
from silversmith.models.factcheck.network import CheckerNetwork, collate
from silversmith.models.runtime import load_weights, pick_device, pretrained
from silversmith.models.spans import Span, overlaps, trim

FORMAT_VERSION = 1
CORRECT, INCORRECT = "CORRECT", "INCORRECT"

_PAIRS_AT_ONCE = 256
_BATCH_PIECES = {"cpu": 1024, "cuda": 16384}


@dataclass(frozen=True)
class SentenceVerdict:
    """`span` and `error_span` index the claim. `context` is all of the source that was read."""

    span: Span
    label: str
    score: float
    evidence_span: Span | None
    error_span: Span | None
    context: list[Span]


@dataclass(frozen=True)
class Verdict:
    """A claim is as consistent as its least consistent sentence, whose spans these are."""

    label: str
    score: float
    evidence_span: Span | None
    error_span: Span | None
    sentences: list[SentenceVerdict]


def _whole(sentences: list[SentenceVerdict]) -> Verdict:
    worst = min(sentences, key=lambda sentence: sentence.score)
    return Verdict(worst.label, worst.score, worst.evidence_span, worst.error_span, sentences)


def relaxed(verdict: Verdict, threshold: float) -> Verdict:
    """The verdict under a lower threshold."""
    return _whole(
        [replace(s, label=CORRECT, error_span=None) if s.score >= threshold else s for s in verdict.sentences]
    )


@dataclass(frozen=True)
class Judgement:
    """The network's answer for one input. The pointers are pairs of word-piece positions."""

    odds: float
    evidence: tuple[int, int] | None
    error: tuple[int, int] | None


def _best_pairs(starts: Tensor, ends: Tensor) -> list[tuple[int, int]]:
    """For each row, the likeliest start and end that are in order."""
    best_start, start_at = starts.cummax(1)
    end = (best_start + ends).argmax(1, keepdim=True)
    return [(first, last) for first, last in torch.cat([start_at.gather(1, end), end], 1).tolist()]


@torch.inference_mode()
def judge(network: CheckerNetwork, inputs: Sequence[Mapping[str, Any]]) -> list[Judgement]:
    """Run the network over encoded inputs, batched by length."""
    network.eval()
    device = next(network.parameters()).device
    order = sorted(range(len(inputs)), key=lambda i: len(inputs[i]["input_ids"]))
    judgements: dict[int, Judgement] = {}
    while order:
        size = max(_BATCH_PIECES[device.type] // len(inputs[order[-1]]["input_ids"]), 1)
        order, chosen = order[:-size], order[-size:]
        batch = {name: values.to(device) for name, values in collate([inputs[i] for i in chosen]).items()}
        odds, pointers = network.score(batch)
        evidence: Sequence[tuple[int, int] | None] = [None] * len(chosen)
        error = evidence
        if pointers is not None:
            evidence, error = _best_pairs(*pointers[:, :2].unbind(1)), _best_pairs(*pointers[:, 2:].unbind(1))
        judgements.update(zip(chosen, map(Judgement, odds.tolist(), evidence, error), strict=True))
    return [judgements[i] for i in range(len(inputs))]


def _characters(encoded: Encoded, pieces: tuple[int, int]) -> Span:
    return encoded.offsets[pieces[0]][0], encoded.offsets[pieces[1]][1]


def _whole_words(text: str, span: Span, within: Span) -> Span:
    start, end = trim(text, span)
    while start > within[0] and text[start - 1 : start + 1].isalnum():
        start -= 1
    while end < within[1] and text[end - 1 : end + 1].isalnum():
        end += 1
    return start, end


def _evidence(encoded: Encoded, pieces: tuple[int, int] | None) -> Span | None:
    """The sentence that holds most of what the pointers enclose."""
    if pieces is None:
        return None
    start, end = _characters(encoded, pieces)
    return max(encoded.context, key=lambda span: min(span[1], end) - max(span[0], start), default=None)


class Checker:
    """A trained fact checker. A claim whose score is at least `threshold` is CORRECT.

    Synthetic claims all reuse their source's words, so the network learns little about those that
    do not. `novelty_penalty` lowers its log-odds by the share of a claim that is new.
    """

    def __init__(
        self,
        network: CheckerNetwork,
        encoder: PairEncoder,
        novelty_penalty: float = 0.0,
        threshold: float = 0.5,
        baseline_threshold: float = 0.5,
    ) -> None:
        self.network, self.encoder, self.novelty_penalty = network, encoder, novelty_penalty
        self.threshold, self.baseline_threshold = threshold, baseline_threshold

    def check(self, text: str, claim: str) -> Verdict:
        """Judge a claim, or a summary of several sentences, against the source `text`."""
        return self.check_many([(text, claim)])[0]

    def check_many(self, pairs: Iterable[tuple[str, str]]) -> list[Verdict]:
        """A verdict for each `(text, claim)`, in order. This is faster than `check` in a loop."""
        numbered, verdicts = enumerate(pairs, 1), list[Verdict]()
        while chunk := list(islice(numbered, _PAIRS_AT_ONCE)):
            verdicts += self._check_chunk(chunk)
        return verdicts

    def _check_chunk(self, chunk: list[tuple[int, tuple[str, str]]]) -> Iterator[Verdict]:
        encoded = []
        for number, (text, claim) in chunk:
            for name, value in (("source text", text), ("claim", claim)):
                if not isinstance(value, str) or not value.strip():
                    raise SilversmithError(f"The {name} of pair {number} is empty. Give both as text.")
            source = index_source(text)
            spans = self.encoder.claim_sentences(source, claim)
            encoded.append(
                (source, claim, {span: self.encoder.encode(source, claim, span) for span in spans})
            )
        judged = iter(judge(self.network, [one.features() for *_, each in encoded for one in each.values()]))
        for source, claim, each in encoded:
            yield _whole(
                [self._verdict(source, claim, span, one, next(judged)) for span, one in each.items()]
            )

    def _verdict(
        self, source: Source, claim: str, span: Span, encoded: Encoded, judged: Judgement
    ) -> SentenceVerdict:
        odds = judged.odds - self.novelty_penalty * source.novelty(claim[span[0] : span[1]])
        score = 1 / (1 + math.exp(min(-odds, 700)))
        label, error = CORRECT if score >= self.threshold else INCORRECT, None
        if label == INCORRECT and judged.error is not None:
            error = _whole_words(claim, _characters(encoded, judged.error), span)
            # A sentence of nothing but characters that the tokenizer drops has no piece to point at.
            error = error if error[0] < error[1] and overlaps(error, span) else span
        return SentenceVerdict(
            span, label, score, _evidence(encoded, judged.evidence), error, encoded.context
        )


def save_checker(checker: Checker, folder: Path) -> None:
    network, encoder = checker.network, checker.encoder
    folder.mkdir(parents=True, exist_ok=True)
    network.classifier.config.save_pretrained(folder)
    encoder.tokenizer.save_pretrained(folder)
    save_model(network, str(folder / "network.safetensors"))
    write_card(
        folder,
        "factcheck",
        FORMAT_VERSION,
        reading=asdict(encoder.window),
        pointer_weight=network.pointer_weight,
        match_features=network.matches is not None,
        novelty_penalty=checker.novelty_penalty,
        threshold=checker.threshold,
        baseline_threshold=checker.baseline_threshold,
    )


def load_checker(folder: Path, device: str = "auto") -> Checker:
    card = read_card(folder, "factcheck", FORMAT_VERSION)
    with no_init_weights():
        classifier = AutoModelForSequenceClassification.from_config(pretrained(AutoConfig, str(folder)))
    network = CheckerNetwork(classifier, card["pointer_weight"], card["match_features"])
    load_weights(network, folder / "network.safetensors")
    encoder = PairEncoder(pretrained(AutoTokenizer, str(folder)), Window(**card["reading"]))
    return Checker(
        network.to(pick_device(device)).eval(),
        encoder,
        card["novelty_penalty"],
        card["threshold"],
        card["baseline_threshold"],
    )
