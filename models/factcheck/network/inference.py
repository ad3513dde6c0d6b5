"""Run the network over encoded sentences, in batches."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any

import torch
from torch import Tensor

from silversmith.models.factcheck.network.factccx import FactCCX, Scores, collate
from silversmith.models.factcheck.network.quantization import is_quantised
from silversmith.models.interruption import interruption_point
from silversmith.models.nn.batching import by_length
from silversmith.models.nn.inference import half_precision, in_batches
from silversmith.models.nn.threads import on_free_cores

_WIDTH_STEP, _INT8_BATCH_TOKENS = 8, 1024


@dataclass(frozen=True)
class Judgement:
    """The network's output for one sentence. A field is None if the network has no head to predict it.

    Attributes:
        odds: The log-odds that the sentence is consistent.
        entailment: The classifier's own log-odds of that, which differ from `odds` if there is a tagger.
        evidence: The positions of the first and the last token of the evidence.
        error: The positions of the first and the last token of the error.
        is_contradiction: Whether an error would be a contradiction, and not just unsupported.
        blame: Each token's log-odds of being wrong.
    """

    odds: float
    entailment: float
    evidence: tuple[int, int] | None
    error: tuple[int, int] | None
    is_contradiction: bool | None
    blame: list[float] | None


def _best_pairs(starts: Tensor, ends: Tensor) -> list[tuple[int, int]]:
    """Return for each row the start and end positions with the highest summed logits, with start <= end."""
    best_start, start_at = starts.cummax(1)
    end = (best_start + ends).argmax(1, keepdim=True)
    return [(first, last) for first, last in torch.cat([start_at.gather(1, end), end], 1).tolist()]


def _judgements(scores: Scores) -> list[Judgement]:
    odds, entailment, pointers, contradiction, blame = scores
    nothing: list[Any] = [None] * len(odds)
    evidence = nothing if pointers is None else _best_pairs(*pointers[:, :2].unbind(1))
    error = nothing if pointers is None else _best_pairs(*pointers[:, 2:].unbind(1))
    types = nothing if contradiction is None else (contradiction > 0).tolist()
    tokens = nothing if blame is None else blame.tolist()
    return list(map(Judgement, odds.tolist(), entailment.tolist(), evidence, error, types, tokens))


@torch.inference_mode()
def _judged(network: FactCCX, batches: Sequence[Mapping[str, Tensor]]) -> list[Judgement]:
    on_device = [{name: tensor.to(network.device) for name, tensor in batch.items()} for batch in batches]
    with half_precision(network.device):
        each = network.score_each(on_device)
    return [judgement for scores in each for judgement in _judgements(scores)]


def judge(network: FactCCX, inputs: Sequence[Mapping[str, Any]]) -> list[Judgement]:
    """Run the network on encoded sentences, and return its judgements in the same order."""
    network.eval()
    lengths = [len(encoded["input_ids"]) for encoded in inputs]
    if not is_quantised(network):
        return in_batches(
            network, lengths, lambda chosen: _judged(network, [collate([inputs[i] for i in chosen])])
        )
    # A sentence's score must not depend on the other sentences in its batch. But the amount of padding
    # changes floating-point sums slightly, and int8 rounding magnifies the change. So each input is padded to
    # the next multiple of 8 tokens, and not to the longest input of its batch.
    widths, judgements = [length + -length % _WIDTH_STEP for length in lengths], dict[int, Judgement]()
    for chosen in by_length(widths, _INT8_BATCH_TOKENS):
        interruption_point()
        batches = [
            collate([inputs[i] for i in same_width], width)
            for width, same_width in groupby(chosen, widths.__getitem__)
        ]
        with on_free_cores():
            judgements.update(zip(chosen, _judged(network, batches), strict=True))
    return [judgements[i] for i in range(len(inputs))]
