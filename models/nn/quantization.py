"""Dynamic int8 quantization of linear layers for inference on a CPU, shared by all pipelines."""

import platform
import warnings
from copy import deepcopy
from typing import Any

import torch
from torch import Tensor, nn

# The largest quantized magnitude of an input and of a weight. Inputs get only 7 bits, because sums of 8-bit
# products overflow on a CPU without VNNI instructions.
_INPUT_STEPS, _WEIGHT_STEPS = 63, 127


def has_int8(device: torch.device) -> bool:
    """Tell whether `Int8Linear` can run on the device. It needs FBGEMM's kernels, which x86 CPUs have."""
    is_x86 = platform.machine() == "x86_64"
    return device.type == "cpu" and is_x86 and "fbgemm" in torch.backends.quantized.supported_engines


class Int8Linear(nn.Module):
    """A linear layer with int8 weights, whose input is quantized with a separate scale for each token.

    torch's dynamic quantization uses one scale for a whole batch, which would make a text's result depend on
    the other texts in its batch.
    """

    def __init__(self, weight: Tensor, bias: Tensor | None = None) -> None:
        super().__init__()
        weight = weight.detach()
        scales = weight.abs().amax(1).clamp(min=1e-9) / _WEIGHT_STEPS
        zero_points = torch.zeros(len(scales), dtype=torch.long)
        with warnings.catch_warnings(action="ignore"):
            rounded = torch.quantize_per_channel(weight, scales, zero_points, 0, torch.qint8)
        self.packed = torch.ops.quantized.linear_prepack(rounded, None)
        self.bias = torch.zeros(len(weight)) if bias is None else bias.detach()

    def forward(self, states: Tensor) -> Tensor:
        scales = torch.maximum(states.amax(-1, keepdim=True), -states.amin(-1, keepdim=True)).clamp_(min=1e-9)
        products = torch.ops.quantized.linear_with_input_q_dq_qweight_dq_output_fp32(
            states / scales, 1 / _INPUT_STEPS, _INPUT_STEPS + 1, self.packed
        )
        return torch.addcmul(self.bias, products, scales, out=products)


def use_int8(layers: nn.Module) -> None:
    """Replace every linear layer inside the module with an `Int8Linear`, in place."""
    for module in list(layers.modules()):
        for name, child in module.named_children():
            if isinstance(child, nn.Linear):
                setattr(module, name, Int8Linear(child.weight, child.bias))


def int8_copy(network: nn.Module, part: nn.Module | None = None) -> Any:
    """Return a copy of the network in which the linear layers are quantized to int8.

    If the submodule `part` is given, only its layers are quantized. The copy shares all other weights with
    the original.
    """
    shared_weights = {id(weight): weight for weight in network.parameters()}
    copy, copied_part = deepcopy((network, network if part is None else part), shared_weights)
    use_int8(copied_part)
    return copy
