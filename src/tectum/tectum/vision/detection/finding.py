"""From one class's confidence maps and the priors to its detections."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from tectum.records import Array, Depth, Object, Priors
from tectum.vision.context.modulation import crowding, prior_gain
from tectum.vision.detection.detector import Detector
from tectum.vision.detection.features import Sight
from tectum.vision.detection.selection import Cells, select

LEAST_ODDS, MOST_DETECTIONS = -3.5, 100


class Findings(NamedTuple):
    objects: list[Object]
    cells: Cells
    gains: Array
    """What the priors added to each cell."""


def detect(
    detector: Detector, sight: Sight, scale: float, priors: Priors, depth: Depth, margin: float
) -> Findings:
    """`scale` is the sight's size over the frame's, and `margin` the lead that a facing needs."""
    cells = detector.scan(sight)
    cells = Cells(cells.boxes / scale, cells.odds)
    gains = prior_gain(detector.label, cells, priors, depth)
    competing = cells.odds if priors.late else cells.odds + gains
    winners, boxes = select(Cells(cells.boxes, competing), nesting=detector.head.nesting)
    kept = np.flatnonzero(competing[winners] > LEAST_ODDS)[:MOST_DETECTIONS]
    boxes, odds, gain = boxes[kept], cells.odds[winners[kept]], gains[winners[kept]]
    sides: list[str | None] = [None] * len(boxes)
    if detector.facing:
        sure = np.count_nonzero(expit(competing[winners[kept]]) > detector.threshold / 2)
        sides[:sure] = detector.facing.sides(sight, boxes[:sure] * scale, margin)
    objects = _objects(detector.label, Cells(boxes, odds), gain, detector.threshold, sides)
    return Findings(objects, cells, gains)


def rescore(label: str, cells: Cells, priors: Priors, depth: Depth, threshold: float) -> Findings:
    """Another detector's boxes, every one of which comes out again."""
    gains = prior_gain(label, cells, priors, depth)
    gains -= priors.strength * crowding(Cells(cells.boxes, cells.odds + gains))
    return Findings(_objects(label, cells, gains, threshold, [None] * len(gains)), cells, gains)


def _objects(
    label: str, cells: Cells, gains: Array, threshold: float, sides: Sequence[str | None]
) -> list[Object]:
    columns = (x.tolist() for x in (cells.boxes, expit(cells.odds + gains), expit(cells.odds)))
    return [
        Object(tuple(box), label, score, raw_score=raw, threshold=threshold, facing=side)
        for box, score, raw, side in zip(*columns, sides, strict=True)
    ]
