"""What is known of a model, and what a detector answers."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from tectum.records import Array

DEFAULT_MODEL = "timm/mobilenetv3_small_100.lamb_in1k"
DEFAULT_DETECTOR = "facebook/detr-resnet-50"


def is_quick(weight_bytes: int, pixels: int) -> bool:
    """Work grows with both. At 640 x 640, YOLO's nano sizes are quick and its small ones not."""
    return weight_bytes * pixels <= 16_000_000 * 640**2


class Normalisation(NamedTuple):
    """Of red, green and blue, each from 0 to 1."""

    mean: tuple[float, ...] = (0.0, 0.0, 0.0)
    deviation: tuple[float, ...] = (1.0, 1.0, 1.0)


IMAGENET = Normalisation((0.485, 0.456, 0.406), (0.229, 0.224, 0.225))


class PlattScaling(NamedTuple):
    """A straight line from a network's logits to calibrated ones."""

    slope: float
    offset: float

    def apply(self, scores: Array) -> Array:
        scores = scores.astype(float).clip(1e-7, 1 - 1e-7)
        logits = self.slope * np.log(scores / (1 - scores)) + self.offset
        return 1 / (1 + np.exp(-logits))


@dataclass(frozen=True)
class ModelDescription:
    name: str
    """A hub name, a folder or a file."""
    task: Literal["features", "detect", "segment"]
    size: int
    """The input's short side, in pixels."""
    normalisation: Normalisation
    classes: tuple[str, ...] = ()
    revision: str | None = None
    """The hub's commit that threshold and calibration belong to; None takes the newest."""
    threshold: float = 0.5
    """The score from which a detection is to be believed."""
    calibration: PlattScaling | None = None
    """None leaves the network's own scores."""
    quick: bool = False
    """Light enough for every frame."""


@dataclass(frozen=True)
class Predictions:
    """What a detector finds in one image, surest first."""

    boxes: Array
    """(n, 4): left, top, right and bottom, in the image's pixels and inside it."""
    labels: tuple[str, ...]
    scores: Array
    masks: tuple[Array, ...] | None = None
    """Each is non-zero on its object, and is to be stretched over its box."""


# fmt: off
COCO_CLASSES = (
    "person", "bicycle", "car", "motorcycle", "airplane", "bus", "train", "truck", "boat",
    "traffic light", "fire hydrant", "stop sign", "parking meter", "bench", "bird", "cat", "dog",
    "horse", "sheep", "cow", "elephant", "bear", "zebra", "giraffe", "backpack", "umbrella",
    "handbag", "tie", "suitcase", "frisbee", "skis", "snowboard", "sports ball", "kite",
    "baseball bat", "baseball glove", "skateboard", "surfboard", "tennis racket", "bottle",
    "wine glass", "cup", "fork", "knife", "spoon", "bowl", "banana", "apple", "sandwich", "orange",
    "broccoli", "carrot", "hot dog", "pizza", "donut", "cake", "chair", "couch", "potted plant",
    "bed", "dining table", "toilet", "tv", "laptop", "mouse", "remote", "keyboard", "cell phone",
    "microwave", "oven", "toaster", "sink", "refrigerator", "book", "clock", "vase", "scissors",
    "teddy bear", "hair drier", "toothbrush",
)
# fmt: on

MOBILENET = ModelDescription(
    DEFAULT_MODEL,
    "features",
    size=224,
    normalisation=IMAGENET,
    revision="76b303ec28c466e9df37f4745dfb7aef20ab87ae",
    quick=True,
)
DETR = ModelDescription(
    DEFAULT_DETECTOR,
    "detect",
    size=480,
    normalisation=IMAGENET,
    classes=COCO_CLASSES,
    revision="1d5f47bd3bdd2c4bbfa585418ffe6da5028b4c0b",
    calibration=PlattScaling(0.89, -2.28),  # fitted by benchmarks/bench_models.py
)
DETR_SHA256 = "830f5e2eeaada8c8c8281779dcc8ab12833972eb8514ed0a35be6c1d4420ad81"
"""Of its weights, by which a copy in a folder is known."""
REVISIONS = {model.name: model.revision for model in (MOBILENET, DETR)}
