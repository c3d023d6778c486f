"""How well scores rank the boxes of one class: AP, and misses against false positives."""

from dataclasses import dataclass, field

import numpy as np

from tectum.geometry.boxes import areas, intersections, iou
from tectum.records import Array

LEAST_IOU = 0.5
FALSE_RATES = np.geomspace(0.01, 1, 9)
"""False positives an image, over which the miss rate is averaged."""


def matched(boxes: Array, scores: Array, truth: Array) -> Array:
    """The true box that each box finds, or -1. The highest score chooses first."""
    overlap, found = iou(boxes, truth), np.full(len(boxes), -1)
    for index in np.argsort(-scores, kind="stable") if len(truth) else ():
        if overlap[index, best := overlap[index].argmax()] >= LEAST_IOU:
            found[index], overlap[:, best] = best, 0
    return found


@dataclass
class Ranking:
    """Add frames, then read the figures."""

    frames: int = 0
    true: int = 0
    scores: list[float] = field(default_factory=list)
    hits: list[bool] = field(default_factory=list)

    def add(
        self, boxes: Array, scores: Array, truth: Array, spared: Array, unlabelled: Array
    ) -> None:
        """A box that matches a `spared` one, or lies half in an `unlabelled` area, is left out."""
        hits = matched(boxes, scores, truth) >= 0
        excused = (iou(boxes, spared) >= LEAST_IOU).any(axis=1)
        excused |= (intersections(unlabelled, boxes) >= 0.5 * areas(boxes)).any(axis=0)
        self.scores += scores[hits | ~excused].tolist()
        self.hits += hits[hits | ~excused].tolist()
        self.frames, self.true = self.frames + 1, self.true + len(truth)

    def curve(self) -> tuple[Array, Array, Array]:
        """Each threshold from the highest down, with the right and wrong boxes that reach it."""
        thresholds, groups = np.unique(-np.array(self.scores), return_inverse=True)
        right = np.bincount(groups, self.hits).cumsum()
        return -thresholds, right, np.bincount(groups).cumsum() - right

    def average_precision(self) -> float:
        """The area under the envelope of precision against recall, in percent."""
        _, right, wrong = self.curve()
        envelope = np.maximum.accumulate((right / (right + wrong))[::-1])[::-1]
        return 100 * float(np.diff(right, prepend=0) @ envelope) / max(self.true, 1)

    def miss_rate(self) -> float:
        """The geometric mean over 0.01 to 1 false positives an image, in percent."""
        _, right, wrong = self.curve()
        reached = np.searchsorted(wrong / self.frames, FALSE_RATES, side="right")
        missed = 1 - np.append(0, right)[reached] / max(self.true, 1)
        return 100 * float(np.exp(np.log(np.maximum(missed, 1e-10)).mean()))

    def best_threshold(self) -> float:
        """That of the highest F1."""
        thresholds, right, wrong = self.curve()
        return float(thresholds[np.argmax(right / (right + wrong + self.true))])
