"""One pass of the network over a whole frame, which all detectors share."""

import math
from collections.abc import Sequence
from functools import cache, cached_property
from typing import Any

import cv2
import numpy as np

from tectum._util.compiled import kernel
from tectum.errors import TectumError
from tectum.models.description import DEFAULT_MODEL
from tectum.models.runtime import as_batch, network_graph, open_session, reporting
from tectum.records import Array

MOST_PIXELS = 520_000
"""A larger image is shrunk to this, in training and in use alike."""
THREADS = 2
"""For a whole frame. A crop is not worth a second one."""
TAPS = ("0.0", "1.1", "2.2", "3.1", "4.2")
STRIDES = (4, 8, 16, 16, 32)
CHANNELS = (16, 24, 40, 48, 96)
MEAN, DEVIATION = np.array([124, 116, 104], "f4") / 255, np.full(3, 57.6 / 255, "f4")


class Backbone:
    """MobileNetV3-small, from a hub name or a folder. It opens when first used."""

    def __init__(self, model: str, providers: Sequence[str]) -> None:
        if model.endswith(".onnx"):
            raise TectumError("a detector needs MobileNetV3-small's weights, not an ONNX file")
        self.model, self.providers = model, providers

    @cached_property
    def _session(self) -> Any:
        with reporting(self.model):
            return open_session(network_graph(self.model, TAPS), self.providers, THREADS)

    def maps(self, images: Sequence[Array]) -> list[Array]:
        """Each tap's maps (n, channels, rows, columns), of BGR images whose sides 32 divides."""
        return self._session.run(None, {"image": as_batch(images, MEAN, DEVIATION)})


@cache
def shared_backbone(
    model: str = DEFAULT_MODEL, providers: tuple[str, ...] = ("CPUExecutionProvider",)
) -> Backbone:
    return Backbone(model, providers)


def working_size(image: Array) -> tuple[Array, float]:
    """The image as detectors see it, and by how much it was shrunk."""
    scale = min(math.sqrt(MOST_PIXELS / (image.shape[0] * image.shape[1])), 1.0)
    if scale == 1:
        return image, 1.0
    # INTER_AREA alone is slow at odd ratios, and INTER_LINEAR alone would alias below a half.
    size = (round(image.shape[1] * scale), round(image.shape[0] * scale))
    while image.shape[1] >= 2 * size[0]:
        image = cv2.resize(image, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    return cv2.resize(image, size), scale


class FeatureMaps:
    """An image of working size. The network runs on it once, and only if a detector asks."""

    def __init__(self, image: Array, backbone: Backbone) -> None:
        self.image, self.backbone = image, backbone
        self._maps: list[Array] = []  # a cached_property would make threads take turns

    @property
    def maps(self) -> list[Array]:
        if not self._maps:
            below, beside = (-side % 32 for side in self.image.shape[:2])
            padded = cv2.copyMakeBorder(self.image, 0, below, 0, beside, cv2.BORDER_REPLICATE)
            self._maps = self.backbone.maps([padded])
        return self._maps

    def looked(self) -> "FeatureMaps":
        """With the network's pass made now, in the thread that calls."""
        _ = self.maps
        return self

    def pooled(self, boxes: Array, grids: Sequence[tuple[int, int]], margin: float) -> Array:
        """For each box, each tap's features on a grid (rows, columns) over it and its margin."""
        sides = np.tile(boxes[:, 2:] - boxes[:, :2], 2)
        wide = boxes + margin * sides * (-1, -1, 1, 1)
        parts = [
            _sample(features[0], wide / stride, *grid)
            for features, stride, grid in zip(self.maps, STRIDES, grids, strict=True)
        ]
        return np.hstack(parts)


@kernel("f4[:, ::1](f4[:, :, ::1], f8[:, ::1], i8, i8)")
def _sample(features: Array, boxes: Array, rows: int, columns: int) -> Array:
    channels, height, width = features.shape
    out = np.empty((len(boxes), rows * columns * channels), np.float32)
    for n in range(len(boxes)):
        left, top, right, bottom = boxes[n]
        for cell in range(rows * columns):
            y = top + (cell // columns + 0.5) / rows * (bottom - top)
            x = left + (cell % columns + 0.5) / columns * (right - left)
            y, x = min(y, height - 1) if y > 0 else 0, min(x, width - 1) if x > 0 else 0  # NaN too
            y0, x0 = int(y), int(x)
            y1, x1, down, across = min(y0 + 1, height - 1), min(x0 + 1, width - 1), y - y0, x - x0
            for c in range(channels):
                upper = features[c, y0, x0] + across * (features[c, y0, x1] - features[c, y0, x0])
                lower = features[c, y1, x0] + across * (features[c, y1, x1] - features[c, y1, x0])
                out[n, cell * channels + c] = upper + down * (lower - upper)
    return out


@cache
def cell_centres(rows: int, columns: int, stride: int) -> Array:
    """The pixel (x, y) that each cell of a map is centred on, row by row."""
    return np.indices((rows, columns))[::-1].reshape(2, -1).T * float(stride) + 0.5
