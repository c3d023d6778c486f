"""Opening a pretrained detector of any kind."""

from collections.abc import Sequence
from pathlib import Path
from typing import Protocol

from tectum.errors import TectumError
from tectum.models.description import ModelDescription, Predictions
from tectum.models.detr import Detr, is_detr
from tectum.models.fetching import CONFIG_FILE, DETECTOR_FOLDER
from tectum.models.runtime import CPU, check_providers, reporting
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
    check_providers(providers)
    with reporting(model):
        path = Path(model).expanduser()
        if (path / DETECTOR_FOLDER / CONFIG_FILE).is_file() and not (path / CONFIG_FILE).exists():
            model = str(path / DETECTOR_FOLDER)
        if is_detr(model):
            return Detr(model, size, providers, threads)
        raise TectumError(f"{model} is no DETR on ResNet-50 or -101; give one of those")
