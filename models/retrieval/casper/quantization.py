"""Encode on a CPU with 8-bit matrix products."""

import warnings
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn

from silversmith.models.nn.batching import padded
from silversmith.models.nn.threads import on_free_cores
from silversmith.models.retrieval.casper.network import CasperNetwork

_CHUNK = 4096


def _layer(rows: Tensor) -> nn.Linear:
    layer = nn.Linear(rows.shape[1], len(rows), bias=False, device="meta")
    layer.weight = nn.Parameter(rows.clone())
    return layer


def _reduced(logits: Tensor, how: str) -> Tensor:
    """One text's weights from its logits, which this overwrites."""
    return logits.amax(0).relu_().log1p_() if how == "max" else logits.relu_().log1p_().sum(0)


def in_eight_bits(network: nn.Module) -> Any:
    """A copy."""
    with warnings.catch_warnings(action="ignore"):
        from torch.ao.quantization import per_channel_dynamic_qconfig, quantize_dynamic

        return quantize_dynamic(network, {nn.Linear: per_channel_dynamic_qconfig})


class Quantised:
    """It takes one text at a time, because the rounding depends on everything in a batch."""

    @torch.no_grad()
    def __init__(self, network: CasperNetwork) -> None:
        tables = nn.ModuleList(nn.ModuleList(map(_layer, table.split(_CHUNK))) for table in network.tables())
        self.network, self.tables = in_eight_bits(network), in_eight_bits(tables)

    @torch.no_grad()
    @on_free_cores()
    def __call__(self, ids: Sequence[int]) -> Tensor:
        poolings = ("max", self.network.architecture.phrase_pooling)
        parts = zip(self.network.features(*padded([ids], 0)), self.tables, poolings, strict=True)
        return self.network.finished(
            *(
                torch.cat([_reduced(layer(features[0]), how) for layer in layers])
                for features, layers, how in parts
            )
        )
