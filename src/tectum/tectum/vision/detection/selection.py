"""From confidence maps to boxes."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tectum._util.compiled import kernel
from tectum.geometry.boxes import iou
from tectum.records import Array

FLOOR = -4.6
"""Log-odds under which no prior can make a cell count, so that it is left out of a sparse map."""
MOST_CELLS = 1000
MISSED = -3.0
RIVALRY, AGREEMENT = 0.5, 0.65
"""Overlaps from which a weaker box is suppressed, and from which it refines the winner."""


class Cells(NamedTuple):
    """Confidence maps of all scales, held sparsely: the box of each cell, and its log-odds."""

    boxes: Array
    logits: Array

    def take(self, chosen: Array) -> "Cells":
        return Cells(self.boxes[chosen], self.logits[chosen])


def strongest(logits: Array, least: float = FLOOR, most: int = MOST_CELLS) -> Array:
    """The indices of the cells that are worth keeping."""
    chosen = np.flatnonzero(logits > least)
    return chosen if len(chosen) <= most else chosen[np.argpartition(-logits[chosen], most)[:most]]


def select(cells: Cells, rivalry: float = RIVALRY, nesting: float = 1.0) -> tuple[Array, Array]:
    """The winners' indices, the strongest first, and their boxes, averaged over those that agree.

    A box also loses to a stronger one if the smaller of them lies in the other by over `nesting`.
    """
    order = np.argsort(-cells.logits, kind="stable")
    weights = 1 / (1 + np.exp(-cells.logits[order].astype(float))) ** 2
    winners, boxes = _compete(cells.boxes[order].astype(float), weights, rivalry, nesting)
    return order[winners], boxes


@kernel("Tuple((i8[::1], f8[:, ::1]))(f8[:, ::1], f8[::1], f8, f8)")
def _compete(boxes: Array, weights: Array, rivalry: float, nesting: float) -> tuple[Array, Array]:
    areas = (boxes[:, 2] - boxes[:, 0]) * (boxes[:, 3] - boxes[:, 1])
    alive, refined = np.ones(len(boxes), np.bool_), boxes.copy()
    for i in range(len(boxes)):
        if not alive[i]:
            continue
        total = weights[i]
        for j in range(i + 1, len(boxes)):
            across = min(boxes[i, 2], boxes[j, 2]) - max(boxes[i, 0], boxes[j, 0])
            down = min(boxes[i, 3], boxes[j, 3]) - max(boxes[i, 1], boxes[j, 1])
            if not alive[j] or across <= 0 or down <= 0:
                continue
            overlap = across * down / (areas[i] + areas[j] - across * down)
            if overlap > rivalry or across * down > nesting * min(areas[i], areas[j]):
                alive[j] = False
                if overlap > AGREEMENT:
                    total += weights[j]
                    for side in range(4):
                        refined[i, side] += weights[j] / total * (boxes[j, side] - refined[i, side])
    winners = np.flatnonzero(alive)
    return winners, refined[winners]


def consensus(opinions: Sequence[Cells]) -> Cells:
    """Several sets of detections as one, with the mean of their log-odds."""
    boxes = select(Cells(*map(np.concatenate, zip(*opinions, strict=True))))[1]
    votes = [
        np.where(iou(boxes, x.boxes) > 0.5, x.logits, MISSED).max(axis=1, initial=MISSED)
        for x in opinions
    ]
    return Cells(boxes, np.mean(votes, axis=0))
