"""Run a CASPER network in int8, to encode documents on a CPU."""

from collections.abc import Sequence

import torch
from torch import Tensor

from silversmith.models.nn.batching import padded
from silversmith.models.nn.quantization import Int8Linear, int8_copy
from silversmith.models.nn.threads import on_free_cores
from silversmith.models.retrieval.casper.network import CasperNetwork

# Logits are computed for this many vocabulary entries at a time, to keep the length × vocabulary tensor
# small.
_CHUNK = 4096


def _pooled(logits: Tensor, pooling: str) -> Tensor:
    """Pool log(1 + relu(logits)) over a text's positions, by max or by sum. This overwrites `logits`."""
    return logits.amax(0).relu_().log1p_() if pooling == "max" else logits.relu_().log1p_().sum(0)


class Quantised:
    """An int8 copy of a network. Calling it with one text's token ids gives the text's sparse weights."""

    @torch.no_grad()
    def __init__(self, network: CasperNetwork) -> None:
        self.network = int8_copy(network)
        self.tables = [[Int8Linear(rows) for rows in table.split(_CHUNK)] for table in network.tables()]

    @torch.no_grad()
    @on_free_cores()
    def __call__(self, ids: Sequence[int]) -> Tensor:
        poolings = ("max", self.network.architecture.phrase_pooling)
        parts = zip(self.network.features(*padded([ids], 0)), self.tables, poolings, strict=True)
        return self.network.join_weights(
            *(
                torch.cat([_pooled(layer(features[0]), pooling) for layer in layers])
                for features, layers, pooling in parts
            )
        )
