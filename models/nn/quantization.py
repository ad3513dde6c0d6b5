"""Linear layers with 8-bit matrix products, for inference on an x86 CPU."""

import warnings

import torch
from torch import Tensor, nn

# Without VNNI, the sums of products overflow unless the inputs keep to seven bits.
_INPUT_STEPS, _WEIGHT_STEPS = 63, 127


def has_int8(device: torch.device) -> bool:
    return device.type == "cpu" and "fbgemm" in torch.backends.quantized.supported_engines


class Int8Linear(nn.Module):
    """torch's own layer rounds a whole batch on one scale, so that a text's result would depend on the texts
    beside it. Here each word piece has its own."""

    def __init__(self, layer: nn.Linear) -> None:
        super().__init__()
        weight = layer.weight.detach()
        scales = weight.abs().amax(1).clamp(min=1e-9) / _WEIGHT_STEPS
        zero_points = torch.zeros(len(scales), dtype=torch.long)
        with warnings.catch_warnings(action="ignore"):
            rounded = torch.quantize_per_channel(weight, scales, zero_points, 0, torch.qint8)
        self.packed = torch.ops.quantized.linear_prepack(rounded, None)
        self.bias = torch.zeros(len(weight)) if layer.bias is None else layer.bias.detach()

    def forward(self, states: Tensor) -> Tensor:
        scales = torch.maximum(states.amax(-1, keepdim=True), -states.amin(-1, keepdim=True)).clamp_(min=1e-9)
        products = torch.ops.quantized.linear_with_input_q_dq_qweight_dq_output_fp32(
            states / scales, 1 / _INPUT_STEPS, _INPUT_STEPS + 1, self.packed
        )
        return torch.addcmul(self.bias, products, scales, out=products)


def use_int8(layers: nn.Module) -> None:
    """Replace every linear layer within."""
    for module in list(layers.modules()):
        for name, child in module.named_children():
            if isinstance(child, nn.Linear):
                setattr(module, name, Int8Linear(child))
