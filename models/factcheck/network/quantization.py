"""Quantize a checker's transformer layers to int8, for inference on a CPU."""

from silversmith.models.factcheck.network.attention import ShortAttention
from silversmith.models.factcheck.network.factccx import FactCCX, layers_of
from silversmith.models.nn.quantization import Int8Linear, int8_copy


def quantised(network: FactCCX) -> FactCCX:
    """Return a copy of the network for inference only, with int8 transformer layers and float32 heads."""
    network = int8_copy(network, layers_of(network.classifier))
    for module in layers_of(network.classifier).modules():
        if isinstance(module, ShortAttention):
            module.is_fixed = True
    return network


def is_quantised(network: FactCCX) -> bool:
    return any(isinstance(module, Int8Linear) for module in network.modules())
