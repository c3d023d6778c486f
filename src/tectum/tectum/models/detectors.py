"""Opening a pretrained detector of any kind."""

from collections.abc import Callable, Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import Protocol

import numpy as np

from tectum.errors import TectumError
from tectum.models.description import DEFAULT_DETECTOR, ModelDescription, Predictions
from tectum.models.detr import Detr, is_detr
from tectum.models.fetching import detector_folder
from tectum.models.runtime import CPU, reporting
from tectum.models.yolo import EXPORT, Yolo
from tectum.records import Array

SMALLEST_SIZE, LARGEST_SIZE = 32, 2048


class Detector(Protocol):
    description: ModelDescription

    def __call__(self, image: Array) -> Predictions:
        """Of a BGR image."""


def open_detector(
    model: str, size: int = 0, providers: Sequence[str] = CPU, threads: int = 1
) -> Detector:
    """`model` is a hub name, a folder or an Ultralytics ONNX export.

    `size` is the input's short side; 0 takes the model's own.
    """
    if size and not SMALLEST_SIZE <= size <= LARGEST_SIZE:
        raise TectumError(
            f"a detector cannot work at size {size}; give {SMALLEST_SIZE} to {LARGEST_SIZE} "
            "pixels, or 0 for the model's own"
        )
    if not providers or not model.strip():
        raise TectumError(
            f"a detector needs a model and a provider, such as {DEFAULT_DETECTOR} and {CPU[0]}"
        )
    with reporting(model):
        return _Checked(_kind_of(model)(model, size, providers, threads))


def _kind_of(model: str) -> Callable[[str, int, Sequence[str], int], Detector]:
    path = Path(model).expanduser()
    if path.suffix == ".onnx":
        return Yolo
    if path.suffix == ".pt" or path.is_file():
        raise TectumError(f"{model} is no ONNX file; give the model's folder, or {EXPORT}")
    if is_detr(detector_folder(model)):
        return Detr
    if not (find_spec("transformers") and find_spec("torch")):
        raise TectumError(
            f"{model} is no DETR on a ResNet; for it, install Tectum with the extra 'transformers'"
        )
    from tectum.models.transformers_detector import TransformersDetector

    return TransformersDetector


class _Checked:
    """Whatever goes wrong with an image is a TectumError."""

    def __init__(self, network: Detector) -> None:
        self._network, self.description = network, network.description

    def __call__(self, image: Array) -> Predictions:
        if image.shape[2:] != (3,) or image.dtype != np.uint8 or not image.size:
            raise TectumError(
                f"a detector cannot read an image of {image.dtype} {image.shape}; give 8-bit BGR"
            )
        with reporting(self.description.name):
            return self._network(image)
