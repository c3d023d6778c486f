"""ONNX graphs assembled from plain weights."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from onnx import TensorProto, helper, numpy_helper

from tectum.records import Array

BATCH_NORM_EPSILON = 1e-5


def fold_batch_norm(kernel: Array, weights: Mapping[str, Array], norm: str) -> tuple[Array, Array]:
    """The kernel and bias of one convolution that also does the batch normalisation `norm`."""
    parts = ("weight", "bias", "running_mean", "running_var")
    gain, shift, mean, variance = (weights[f"{norm}.{part}"] for part in parts)
    gain = gain / np.sqrt(variance + BATCH_NORM_EPSILON)
    return kernel * gain[:, None, None, None], shift - mean * gain


class Graph:
    """Each method adds to the graph, and gives the name of the result."""

    def __init__(self) -> None:
        self._nodes: list[Any] = []
        self._constants: dict[str, Array] = {}

    def constant(self, array: Array) -> str:
        name = f"c{len(self._constants)}"
        self._constants[name] = array
        return name

    def node(self, kind: str, *inputs: str, **attributes: Any) -> str:
        output = f"x{len(self._nodes)}"
        self._nodes.append(helper.make_node(kind, inputs, [output], **attributes))
        return output

    def conv(self, x: str, kernel: Array, bias: Array, stride: int = 1, groups: int = 1) -> str:
        weights, pads = map(self.constant, (kernel, bias)), [kernel.shape[2] // 2] * 4
        return self.node("Conv", x, *weights, strides=[stride] * 2, pads=pads, group=groups)

    def finished(self, channels: Mapping[str, int], outputs: Sequence[str]) -> bytes:
        """The model, whose inputs are batches of maps with these channels."""
        given = [
            helper.make_tensor_value_info(name, TensorProto.FLOAT, [None, count, None, None])
            for name, count in channels.items()
        ]
        results = [helper.make_tensor_value_info(x, TensorProto.FLOAT, None) for x in outputs]
        whole = helper.make_graph(self._nodes, "tectum", given, results)
        opsets = [helper.make_opsetid("", 17)]
        model = helper.make_model(whole, opset_imports=opsets, ir_version=8)
        # Added last, since each of the helpers above would copy them all.
        for name, array in self._constants.items():
            model.graph.initializer.append(numpy_helper.from_array(array, name))
        return model.SerializeToString()
