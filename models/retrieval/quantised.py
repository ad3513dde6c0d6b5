"""Encode on a CPU with 8-bit matrix products."""

import copy
import warnings
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn

from silversmith.models.batching import padded
from silversmith.models.retrieval.network import CasperNetwork
from silversmith.models.retrieval.pooling import reduced

_CHUNK = 4096


def _layer(rows: Tensor) -> nn.Linear:
    layer = nn.Linear(rows.shape[1], len(rows), bias=False, device="meta")
    layer.weight = nn.Parameter(rows.clone())
    return layer


class Quantised:
    """It takes one text at a time, because the rounding depends on everything in a batch."""

    @torch.no_grad()
    def __init__(self, network: CasperNetwork) -> None:
        self.network = copy.deepcopy(network)
        self.tables: Any = nn.ModuleList(
            nn.ModuleList(map(_layer, table.split(_CHUNK))) for table in network.tables()
        )
        with warnings.catch_warnings(action="ignore"):
            from torch.ao.quantization import per_channel_dynamic_qconfig, quantize_dynamic

            for part in (self.network, self.tables):
                quantize_dynamic(part, {nn.Linear: per_channel_dynamic_qconfig}, inplace=True)

    @torch.no_grad()
    def __call__(self, ids: Sequence[int]) -> Tensor:
        poolings = ("max", self.network.architecture.phrase_pooling)
        parts = zip(self.network.features(*padded([ids], 0)), self.tables, poolings, strict=True)
        return self.network.finished(
            *(
                torch.cat([reduced(layer(features), how) for layer in layers])
                for features, layers, how in parts
            )
        )
