"""Run the network over encoded sentences, and turn what it points at into spans of text."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import torch
from torch import Tensor

from silversmith.models.batching import by_length, by_width
from silversmith.models.factcheck.encoding import Encoded, Prepared
from silversmith.models.factcheck.network import CheckerNetwork, collate
from silversmith.models.factcheck.quantised import is_quantised
from silversmith.models.factcheck.verdicts import CONTRADICTED, UNSUPPORTED, Assessment
from silversmith.models.spans import Span, overlaps, trim

_WIDTH_STEP, _INT8_BATCH_PIECES = 8, 1024


@dataclass(frozen=True)
class Judgement:
    """The network's answer for one input. The pointers are pairs of word-piece positions."""

    odds: float
    evidence: tuple[int, int] | None
    error: tuple[int, int] | None
    is_contradiction: bool | None


def _best_pairs(starts: Tensor, ends: Tensor) -> list[tuple[int, int]]:
    """For each row, the likeliest start and end that are in order."""
    best_start, start_at = starts.cummax(1)
    end = (best_start + ends).argmax(1, keepdim=True)
    return [(first, last) for first, last in torch.cat([start_at.gather(1, end), end], 1).tolist()]


def _batches(network: CheckerNetwork, lengths: list[int]) -> Iterator[tuple[list[int], int | None]]:
    """The inputs' numbers, and the width to pad them to.

    Rounding to 8 bits magnifies the last digits of a sum, which the padding changes. So there an input's own
    length decides its width, and its score does not depend on the inputs beside it.
    """
    if not is_quantised(network):
        return ((chosen, None) for chosen in by_length(lengths, network.device))
    widths = [length + -length % _WIDTH_STEP for length in lengths]
    return ((chosen, widths[chosen[0]]) for chosen in by_width(widths, _INT8_BATCH_PIECES))


@torch.inference_mode()
def judge(network: CheckerNetwork, inputs: Sequence[Mapping[str, Any]]) -> list[Judgement]:
    network.eval()
    judgements = dict[int, Judgement]()
    for chosen, width in _batches(network, [len(one["input_ids"]) for one in inputs]):
        batch = collate([inputs[i] for i in chosen], width)
        odds, pointers, contradiction = network.score(
            {name: batch[name].to(network.device) for name in batch}
        )
        nothing: list[Any] = [None] * len(chosen)
        evidence = nothing if pointers is None else _best_pairs(*pointers[:, :2].unbind(1))
        error = nothing if pointers is None else _best_pairs(*pointers[:, 2:].unbind(1))
        types = nothing if contradiction is None else (contradiction > 0).tolist()
        judgements.update(zip(chosen, map(Judgement, odds.tolist(), evidence, error, types), strict=True))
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


def _evidence(encoded: Encoded, pieces: tuple[int, int]) -> Span | None:
    """The sentence that holds most of what the pointers enclose."""
    start, end = _characters(encoded, pieces)
    return max(encoded.context, key=lambda span: min(span[1], end) - max(span[0], start), default=None)


def with_judgement(claim: str, prepared: Prepared, judged: Judgement) -> Assessment:
    """The reader's evidence stands, where it chose any. The network's error replaces the reader's guess."""
    known, encoded = prepared.assessment, prepared.encoded
    assert encoded is not None
    evidence, error = known.evidence_span, known.error_span
    if judged.evidence and judged.error:
        evidence = evidence or _evidence(encoded, judged.evidence)
        error = _whole_words(claim, _characters(encoded, judged.error), known.span)
        # A sentence of nothing but characters that the tokenizer drops has no piece to point at.
        error = error if error[0] < error[1] and overlaps(error, known.span) else known.span
    return replace(
        known,
        signals={**(known.signals or {}), "network": judged.odds},
        evidence_span=evidence,
        error_span=error,
        error_type={True: CONTRADICTED, False: UNSUPPORTED, None: None}[judged.is_contradiction],
    )
