"""A small convolutional head on the network's features, as it runs in ONNX Runtime."""

from collections.abc import Mapping, Sequence
from typing import Any, Protocol

import numpy as np

from tectum.models.runtime import open_session
from tectum.records import Array
from tectum.vision.detection.features import CHANNELS, THREADS, FeatureMaps, cell_centres
from tectum.vision.detection.selection import Cells, strongest

LEVELS = (8, 16)
"""The strides of its two confidence maps."""
REACH = 3.0
"""Strides from a cell to a side of its box, where the head answers 0."""
FINE, MIDDLE, COARSE = 32, 64, 96
"""Channels at strides 8, 16 and 32."""


class Layers(Protocol):
    """What the head is built from, so that it is written once for PyTorch and ONNX."""

    def conv(self, name: str, x: Any, channels: int, size: int, stride: int = 1) -> Any:
        """With a ReLU, unless the name ends in `out`."""

    def joined(self, *maps: Any) -> Any: ...

    def added(self, x: Any, y: Any) -> Any: ...

    def doubled(self, x: Any) -> Any: ...


def head(layers: Layers, taps: Sequence[Any]) -> list[Any]:
    """For each level, five maps: the log-odds, and the log distance to each side of the box."""
    finest, fine, middle, late, coarse = taps
    coarse = layers.conv("coarse", coarse, COARSE, 3)
    coarse = layers.doubled(layers.conv("coarse up", coarse, MIDDLE, 1))
    middle = layers.added(layers.conv("middle", layers.joined(middle, late), MIDDLE, 3), coarse)
    middle = layers.added(layers.conv("middle 2", middle, MIDDLE, 3), middle)
    fine = layers.added(
        layers.conv("fine", layers.joined(fine, layers.conv("finest", finest, 16, 3, 2)), FINE, 1),
        layers.doubled(layers.conv("middle up", middle, FINE, 1)),
    )
    fine = layers.conv("fine 3", layers.conv("fine 2", fine, FINE, 3), FINE, 3)
    middle = layers.conv("middle 3", middle, MIDDLE, 3)
    return [layers.conv("fine out", fine, 5, 1), layers.conv("middle out", middle, 5, 1)]


class ConvHead:
    kind = "conv"
    nesting = 1.0

    def __init__(self, weights: Mapping[str, Array]) -> None:
        self.weights = weights
        self._session: Any = None

    def scan(self, feature_maps: FeatureMaps) -> Cells:
        inputs = {f"tap {n}": count for n, count in enumerate(CHANNELS)}
        if self._session is None:
            layers = _OnnxLayers(self.weights)
            graph = layers.graph.finished(inputs, head(layers, list(inputs)))
            self._session = open_session(graph, feature_maps.backbone.providers, THREADS)
        outputs = self._session.run(None, dict(zip(inputs, feature_maps.maps, strict=True)))
        boxes, logits = [], []
        for (maps,), stride in zip(outputs, LEVELS, strict=True):
            cells = maps.reshape(5, -1)
            chosen = strongest(cells[0])
            reach = REACH * stride * np.exp(cells[1:, chosen].T.clip(-6, 4)) * (-1, -1, 1, 1)
            boxes.append(np.tile(cell_centres(*maps.shape[1:], stride)[chosen], 2) + reach)
            logits.append(cells[0, chosen])
        return Cells(np.vstack(boxes), np.concatenate(logits, dtype=float))


class _OnnxLayers:
    def __init__(self, weights: Mapping[str, Array]) -> None:
        from tectum.models.onnx_graph import Graph  # onnx is slow to import

        self.weights, self.graph = weights, Graph()

    def conv(self, name: str, x: str, channels: int, size: int, stride: int = 1) -> str:
        x = self.graph.conv(x, self.weights[f"{name} kernel"], self.weights[f"{name} bias"], stride)
        return x if name.endswith("out") else self.graph.node("Relu", x)

    def joined(self, *maps: str) -> str:
        return self.graph.node("Concat", *maps, axis=1)

    def added(self, x: str, y: str) -> str:
        return self.graph.node("Add", x, y)

    def doubled(self, x: str) -> str:
        scales = self.graph.constant(np.array([1, 1, 2, 2], np.float32))
        modes = {"coordinate_transformation_mode": "asymmetric", "nearest_mode": "floor"}
        return self.graph.node("Resize", x, "", scales, **modes)
