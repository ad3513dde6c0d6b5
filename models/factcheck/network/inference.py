"""Run the network over encoded sentences."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any

import torch
from torch import Tensor

from silversmith.models.factcheck.network.factccx import CheckerNetwork, Scores, collate
from silversmith.models.factcheck.network.quantization import is_quantised
from silversmith.models.interruption import interruption_point
from silversmith.models.nn.batching import by_length
from silversmith.models.nn.inference import halved, in_batches
from silversmith.models.nn.threads import on_free_cores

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


def _judgements(scores: Scores) -> list[Judgement]:
    odds, pointers, contradiction = scores
    nothing: list[Any] = [None] * len(odds)
    evidence = nothing if pointers is None else _best_pairs(*pointers[:, :2].unbind(1))
    error = nothing if pointers is None else _best_pairs(*pointers[:, 2:].unbind(1))
    types = nothing if contradiction is None else (contradiction > 0).tolist()
    return list(map(Judgement, odds.tolist(), evidence, error, types))


@torch.inference_mode()
def _judged(network: CheckerNetwork, batches: Sequence[Mapping[str, Tensor]]) -> list[Judgement]:
    placed = [{name: tensor.to(network.device) for name, tensor in one.items()} for one in batches]
    with halved(network.device):
        each = network.score_each(placed)
    return [judgement for scores in each for judgement in _judgements(scores)]


def judge(network: CheckerNetwork, inputs: Sequence[Mapping[str, Any]]) -> list[Judgement]:
    network.eval()
    lengths = [len(one["input_ids"]) for one in inputs]
    if not is_quantised(network):
        return in_batches(
            network, lengths, lambda chosen: _judged(network, [collate([inputs[i] for i in chosen])])
        )
    # Rounding to 8 bits magnifies the last digits of a sum, which the padding changes. So an input's own
    # length decides its width, and its score does not depend on the inputs beside it.
    widths, judgements = [length + -length % _WIDTH_STEP for length in lengths], dict[int, Judgement]()
    for chosen in by_length(widths, _INT8_BATCH_PIECES):
        interruption_point()
        batches = [
            collate([inputs[i] for i in own], width) for width, own in groupby(chosen, widths.__getitem__)
        ]
        with on_free_cores():
            judgements.update(zip(chosen, _judged(network, batches), strict=True))
    return [judgements[i] for i in range(len(inputs))]
