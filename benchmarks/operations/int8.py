"""Time our int8 linear layer beside torchao's and ONNX Runtime's, in the checker and in the search encoder.

    python -m benchmarks.operations.int8 DATA [--model factcheck]

Only the linear layers are replaced. Each quantizes every token with its own scale, as the product requires so
that a result does not depend on its batch. Run this with nothing else running.
"""

import argparse
import os
import statistics
from itertools import islice
from pathlib import Path
from unittest.mock import patch

import numpy as np
import torch
from onnx import TensorProto, helper, numpy_helper
from torch import nn
from torchao.quantization import Int8DynamicActivationInt8WeightConfig, quantize_
from transformers import AutoModel, AutoTokenizer

import silversmith
from benchmarks.harness import show, timed
from silversmith.models.factcheck.evidence.source_index import index_passages
from silversmith.models.nn import quantization
from silversmith.models.nn.inference import embed
from silversmith.models.nn.pretrained import pretrained
from silversmith.tasks.factcheck.data.pairs import read_labelled
from silversmith.tasks.retrieval.config import MINILM

os.environ["ORT_DISABLE_TELEMETRY"] = "1"


class Torchao(quantization.Int8Linear):
    def __init__(self, weight, bias):
        nn.Module.__init__(self)
        self.layers = nn.Sequential(nn.Linear(weight.shape[1], len(weight)))
        self.layers[0].weight, self.layers[0].bias = nn.Parameter(weight.detach().clone()), bias
        quantize_(self.layers, Int8DynamicActivationInt8WeightConfig())

    def forward(self, states):
        return self.layers(states)


class OnnxRuntime(quantization.Int8Linear):
    """The arithmetic of `Int8Linear`, with the matrix product in an ONNX Runtime session."""

    def __init__(self, weight, bias):
        import onnxruntime

        nn.Module.__init__(self)
        scales = weight.detach().abs().amax(1) / 127
        constants = {
            "weight": (weight.detach() / scales[:, None]).round().to(torch.int8).T.contiguous().numpy(),
            "scales": scales.numpy(),
            "step": np.array(1 / 63, np.float32),
            "zero": np.array(64, np.uint8),
        }
        product_inputs = ["rounded", "weight", "step", "scales", "zero"]
        graph = helper.make_graph(
            [
                helper.make_node("QuantizeLinear", ["input", "step", "zero"], ["rounded"]),
                helper.make_node("MatMulIntegerToFloat", product_inputs, ["output"], domain="com.microsoft"),
            ],
            "linear",
            [helper.make_tensor_value_info("input", TensorProto.FLOAT, None)],
            [helper.make_tensor_value_info("output", TensorProto.FLOAT, None)],
            [numpy_helper.from_array(value, name) for name, value in constants.items()],
        )
        opsets = [helper.make_opsetid("", 17), helper.make_opsetid("com.microsoft", 1)]
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = torch.get_num_threads()
        # Every layer has its own threads, which must not spin while another layer runs.
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        model = helper.make_model(graph, ir_version=9, opset_imports=opsets)
        self.session, self.bias = onnxruntime.InferenceSession(model.SerializeToString(), options), bias

    def forward(self, states):
        scales = torch.maximum(states.amax(-1, keepdim=True), -states.amin(-1, keepdim=True)).clamp_(min=1e-9)
        products = torch.from_numpy(self.session.run(None, {"input": (states / scales).numpy()})[0])
        return torch.addcmul(self.bias, products, scales, out=products)


def workloads(layer, model, rows):
    """Return two functions that run with this class of layer: one checks the rows, and one encodes them."""
    tokenizer = pretrained(AutoTokenizer, MINILM)
    texts = tokenizer([row["text"] for row in islice(rows, 100)], truncation=True, max_length=256)[
        "input_ids"
    ]
    with patch.object(quantization, "Int8Linear", layer):
        checker = silversmith.load(model, device="cpu")
        checker.check("It rained.", "It snowed.")
        encoder = quantization.int8_copy(pretrained(AutoModel, MINILM).eval())

    def check():
        index_passages.cache_clear()
        return checker.check_many((row["text"], row["claim"]) for row in rows)

    return check, lambda: [embed(encoder, [ids]) for ids in texts]


def rate(work):
    results, seconds = timed(work)
    return len(results) / seconds


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--model", default="factcheck")
    arguments = parser.parse_args()

    rows = read_labelled(str(arguments.data / "factcheck" / "factcc_val.jsonl.gz")).rows[:250]
    layers, table = (quantization.Int8Linear, Torchao, OnnxRuntime), []
    for threads in (1, 2):
        torch.set_num_threads(threads)
        each = [workloads(layer, arguments.model, rows) for layer in layers]
        for title, works in zip(("Claims checked", "Texts encoded"), zip(*each, strict=True), strict=True):
            # The machine's speed varies, so the layers take turns, and each one's median is shown.
            rounds = [list(map(rate, works)) for _ in range(3)]
            medians = [f"{statistics.median(rates):.1f}" for rates in zip(*rounds, strict=True)]
            table.append([title, threads, *medians])
    show("A second", ["", "Threads", "Ours", "torchao", "ONNX Runtime"], table)
