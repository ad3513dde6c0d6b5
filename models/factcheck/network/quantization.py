"""Run a checker's layers with 8-bit matrix products, on an x86 CPU."""

import copy

from silversmith.models.factcheck.network.attention import ShortAttention
from silversmith.models.factcheck.network.factccx import CheckerNetwork, layers_of
from silversmith.models.nn.quantization import Int8Linear, use_int8


def quantised(network: CheckerNetwork) -> CheckerNetwork:
    """A copy for inference. It shares the weights that stay in float32."""
    network = copy.deepcopy(network, {id(weight): weight for weight in network.parameters()})
    for module in layers_of(network.classifier).modules():
        if isinstance(module, ShortAttention):
            module.is_fixed = True
    use_int8(layers_of(network.classifier))
    return network


def is_quantised(network: CheckerNetwork) -> bool:
    return any(isinstance(module, Int8Linear) for module in network.modules())
