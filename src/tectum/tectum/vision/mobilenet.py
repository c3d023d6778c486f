"""MobileNetV3-small as an ONNX graph, assembled from its published weights."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from onnx import TensorProto, helper, numpy_helper

from tectum.records import Array

BLOCKS = (1, 2, 3, 2, 3)
"""In each stage."""
HALVING = ("0.0", "1.0", "2.0", "4.0")
BATCH_NORM_EPSILON = 1e-5


def build_graph(weights: Mapping[str, Array]) -> bytes:
    """From normalised RGB (n, 3, height, width) to the last feature map, then each block's own."""
    graph = _Graph(weights)
    x = graph.node("HardSwish", graph.conv("image", "conv_stem", "bn1", stride=2))
    for stage, count in enumerate(BLOCKS):
        for block in range(count):
            x = _block(graph, x, f"{stage}.{block}", "Relu" if stage < 2 else "HardSwish")
    x = graph.node("HardSwish", graph.conv(x, "blocks.5.0.conv", "blocks.5.0.bn1"))
    image = helper.make_tensor_value_info("image", TensorProto.FLOAT, ["n", 3, "height", "width"])
    features = [helper.make_tensor_value_info(y, TensorProto.FLOAT, None) for y in (x, *graph.taps)]
    whole = helper.make_graph(graph.nodes, "mobilenetv3_small", [image], features, graph.constants)
    opsets = [helper.make_opsetid("", 17)]
    return helper.make_model(whole, opset_imports=opsets, ir_version=8).SerializeToString()


def _block(graph: "_Graph", given: str, number: str, activation: str) -> str:
    name, x = f"blocks.{number}", given
    expands = f"{name}.conv_pwl.weight" in graph.weights
    norms = iter((f"{name}.bn1", f"{name}.bn2", f"{name}.bn3"))
    if expands:
        x = graph.node(activation, graph.conv(x, f"{name}.conv_pw", next(norms)))
    stride = 2 if number in HALVING else 1
    x = graph.node(activation, graph.conv(x, f"{name}.conv_dw", next(norms), stride))
    graph.taps.append(x)
    if f"{name}.se.conv_reduce.weight" in graph.weights:
        gate = graph.conv(graph.node("GlobalAveragePool", x), f"{name}.se.conv_reduce")
        gate = graph.conv(graph.node("Relu", gate), f"{name}.se.conv_expand")
        x = graph.node("Mul", x, graph.node("HardSigmoid", gate, alpha=1 / 6))
    x = graph.conv(x, f"{name}.conv_pwl" if expands else f"{name}.conv_pw", next(norms))
    return x if number.endswith(".0") else graph.node("Add", x, given)


class _Graph:
    def __init__(self, weights: Mapping[str, Array]) -> None:
        self.weights = weights
        self.taps: list[str] = []
        self.nodes: list[Any] = []
        self.constants: list[Any] = []

    def node(self, kind: str, *inputs: str, **attributes: Any) -> str:
        output = f"x{len(self.nodes)}"
        self.nodes.append(helper.make_node(kind, inputs, [output], **attributes))
        return output

    def conv(self, x: str, name: str, norm: str | None = None, stride: int = 1) -> str:
        """A convolution, with its batch normalisation folded in."""
        kernel = self.weights[f"{name}.weight"]
        if norm is None:
            bias = self.weights[f"{name}.bias"]
        else:
            parts = ("weight", "bias", "running_mean", "running_var")
            gain, shift, mean, variance = (self.weights[f"{norm}.{part}"] for part in parts)
            gain = gain / np.sqrt(variance + BATCH_NORM_EPSILON)
            kernel, bias = kernel * gain[:, None, None, None], shift - mean * gain
        names = (f"{name}.kernel", f"{name}.shift")
        self.constants += map(numpy_helper.from_array, (kernel, bias), names)
        groups = len(kernel) if name.endswith("_dw") else 1
        pads = [kernel.shape[2] // 2] * 4
        return self.node("Conv", x, *names, strides=[stride] * 2, pads=pads, group=groups)
