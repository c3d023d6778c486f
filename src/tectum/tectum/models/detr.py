"""DETR on a ResNet as a detector, in ONNX Runtime."""

import hashlib
import mmap
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from safetensors import safe_open
from safetensors.numpy import load_file

from tectum.errors import TectumError
from tectum.models.description import DETR, DETR_SHA256, IMAGENET, ModelDescription, Predictions
from tectum.models.detr_graph import RESNET, build_graph, position_encoding
from tectum.models.fetching import detector_folder, model_config, model_file
from tectum.models.postprocessing import corner_boxes, predictions_of
from tectum.models.preprocessing import zoom_for, zoomed
from tectum.models.runtime import CPU, as_batch, open_session, reporting
from tectum.records import Array

ARCHITECTURE = {"dilation": False, "position_embedding_type": "sine", "activation_function": "relu"}
UNCALIBRATED_THRESHOLD = 0.9
"""For other weights than the default ones. DETR is too sure of itself."""


def is_detr(model: str) -> bool:
    """Whether it is the architecture that `detr_graph` builds."""
    config = model_config(model)
    if config.get("model_type") != "detr":
        return False
    if any(config.get(key, value) != value for key, value in ARCHITECTURE.items()):
        return False
    with safe_open(model_file(model), "numpy") as weights:
        names = weights.keys()
    return f"{RESNET}.layer1.0.conv3.weight" in names


class Detr:
    """`model` is a hub name or a folder, with config.json and model.safetensors."""

    def __init__(
        self, model: str, size: int = 0, providers: Sequence[str] = CPU, threads: int = 1
    ) -> None:
        model = detector_folder(model)
        with reporting(model):
            if not is_detr(model):
                raise TectumError(f"{model} is no DETR on ResNet-50 or -101; give one of those")
            config, weights = model_config(model), model_file(model)
            columns = {str(name).lower(): int(n) for n, name in config["id2label"].items()}
            self.description = _describe(model, weights, size or DETR.size, list(columns))
            self._columns = [columns[name] for name in self.description.classes]
            self._channels = config["d_model"]
            graph = build_graph(load_file(weights), config)
            self._session = open_session(graph, providers, threads)

    def __call__(self, image: Array) -> Predictions:
        boxes, probabilities = self.queries(image)
        classes, scores = probabilities.argmax(axis=1), probabilities.max(axis=1)
        return predictions_of(self.description, image, boxes, classes, scores)[0]

    def queries(self, image: Array) -> tuple[Array, Array]:
        """For each query, a box and the uncalibrated probability of each class."""
        small = zoomed(image, zoom_for(image, self.description.size))
        inputs = {
            "image": as_batch([small], *np.array(self.description.normalisation, "f4")),
            "positions": position_encoding(self._channels, *small.shape[:2]),
        }
        boxes, probabilities = self._session.run(None, inputs)
        height, width = image.shape[:2]
        return corner_boxes(boxes * ((width, height) * 2)), probabilities[:, self._columns]


def _describe(model: str, weights: Path, size: int, names: Sequence[str]) -> ModelDescription:
    with weights.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        if hashlib.sha256(data).hexdigest() == DETR_SHA256:
            return replace(DETR, name=model, size=size)
    classes = tuple(name for name in names if name != "n/a")
    return ModelDescription(
        model, "detect", size, IMAGENET, classes, threshold=UNCALIBRATED_THRESHOLD
    )
