"""From a network's candidate boxes to one prediction for each thing."""

import numpy as np

from tectum.models.description import ModelDescription, Predictions
from tectum.records import Array

LOWEST_SCORE = 0.01
MOST_PREDICTIONS = 100
SAME_CLASS_IOU = 0.6
ANY_CLASS_IOU = 0.9
"""Above these overlaps, two boxes show one thing."""


def predictions_of(
    description: ModelDescription, image: Array, boxes: Array, classes: Array, scores: Array
) -> tuple[Predictions, Array]:
    """The candidates that remain, calibrated and clipped to the image, and their indices."""
    height, width = image.shape[:2]
    boxes, scores = boxes.astype(float).clip(0, (width, height) * 2), scores.astype(float)
    if description.calibration:
        scores = description.calibration.apply(scores)
    usable = np.flatnonzero((scores >= LOWEST_SCORE) & (boxes[:, 2:] > boxes[:, :2]).all(axis=1))
    kept = _suppress(boxes, classes, usable[np.argsort(-scores[usable], kind="stable")])
    labels = tuple(description.classes[number] for number in classes[kept])
    return Predictions(boxes[kept], labels, scores[kept]), kept


def corner_boxes(centred: Array) -> Array:
    """From centre x, centre y, width and height."""
    centre, size = centred[:, :2], centred[:, 2:]
    return np.hstack([centre - size / 2, centre + size / 2])


def _suppress(boxes: Array, classes: Array, ranking: Array) -> Array:
    """Greedy non-maximum suppression."""
    kept: list[int] = []
    while len(ranking) and len(kept) < MOST_PREDICTIONS:
        best, rest = ranking[0], ranking[1:]
        kept.append(best)
        limit = np.where(classes[rest] == classes[best], SAME_CLASS_IOU, ANY_CLASS_IOU)
        ranking = rest[_iou(boxes[best], boxes[rest]) <= limit]
    return np.array(kept, int)


def _iou(box: Array, others: Array) -> Array:
    # Not geometry.boxes.iou, which would load Numba into the model's process.
    sides = np.minimum(box[2:], others[:, 2:]) - np.maximum(box[:2], others[:, :2])
    shared = sides.clip(min=0).prod(axis=1)
    areas = (box[2:] - box[:2]).prod() + (others[:, 2:] - others[:, :2]).prod(axis=1)
    return shared / (areas - shared)
