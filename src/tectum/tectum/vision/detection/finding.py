"""From one class's confidence maps and the priors to its detections."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from tectum.records import Array, Category, Depth, Detection, Priors
from tectum.vision.context.modulation import crowding, prior_gain
from tectum.vision.detection.detector import Detector
from tectum.vision.detection.features import FeatureMaps
from tectum.vision.detection.selection import Cells, select

LEAST_LOGIT, MOST_DETECTIONS = -3.5, 100


class Findings(NamedTuple):
    detections: list[Detection]
    cells: Cells
    gains: Array
    """What the priors added to each cell."""


def detect(
    detector: Detector,
    feature_maps: FeatureMaps,
    scale: float,
    priors: Priors,
    depth: Depth,
    margin: float,
) -> Findings:
    """`scale` is the working size over the frame's, and `margin` the lead that a facing needs."""
    cells = detector.scan(feature_maps)
    cells = Cells(cells.boxes / scale, cells.logits)
    gains = prior_gain(detector.label, cells, priors, depth)
    competing = cells.logits if priors.late else cells.logits + gains
    winners, boxes = select(Cells(cells.boxes, competing), nesting=detector.head.nesting)
    kept = np.flatnonzero(competing[winners] > LEAST_LOGIT)[:MOST_DETECTIONS]
    boxes, logits, gain = boxes[kept], cells.logits[winners[kept]], gains[winners[kept]]
    sides: list[str | None] = [None] * len(boxes)
    if detector.facing:
        sure = np.count_nonzero(expit(competing[winners[kept]]) > detector.threshold / 2)
        sides[:sure] = detector.facing.sides(feature_maps, boxes[:sure] * scale, margin)
    found = _detections(detector.label, Cells(boxes, logits), gain, detector.threshold, sides)
    return Findings(found, cells, gains)


def rescore(label: str, cells: Cells, priors: Priors, depth: Depth, threshold: float) -> Findings:
    """Another detector's boxes, every one of which comes out again."""
    gains = prior_gain(label, cells, priors, depth)
    gains -= priors.strength * crowding(Cells(cells.boxes, cells.logits + gains))
    return Findings(_detections(label, cells, gains, threshold, [None] * len(gains)), cells, gains)


def _detections(
    label: str, cells: Cells, gains: Array, threshold: float, sides: Sequence[str | None]
) -> list[Detection]:
    columns = (x.tolist() for x in (cells.boxes, expit(cells.logits + gains), expit(cells.logits)))
    return [
        Detection(tuple(box), Category(label, score, threshold, raw, side))
        for box, score, raw, side in zip(*columns, sides, strict=True)
    ]
