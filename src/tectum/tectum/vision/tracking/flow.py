"""Carrying boxes through frames that no detector has seen, by optical flow."""

from collections.abc import Sequence
from itertools import pairwise

import cv2
import numpy as np

from tectum.geometry.boxes import best_pairs, iou
from tectum.records import Array
from tectum.vision.detection.selection import Cells

GRID = np.stack(np.meshgrid(*[np.linspace(0.25, 0.75, 5)] * 2), axis=-1).reshape(-1, 2)
UNCONFIRMED = -0.5
"""The most log-odds that a box keeps if only one end vouches for it."""


def carried_between(images: Sequence[Array], first: Cells, last: Cells) -> list[Cells]:
    """For all images but the two ends, whose boxes are given."""
    greys = [cv2.cvtColor(image, cv2.COLOR_BGR2GRAY) for image in images]
    onward, backward = _carry(greys[:-1], first.boxes), _carry(greys[:0:-1], last.boxes)[::-1]
    carried = []
    for step, (ahead, behind) in enumerate(zip(onward, backward, strict=True), start=1):
        share = step / (len(images) - 1)
        early, late = np.reshape(best_pairs(iou(ahead, behind), 0.4), (-1, 2)).astype(int).T
        boxes = [ahead[early] + share * (behind[late] - ahead[early])]
        logits = [first.logits[early] + share * (last.logits[late] - first.logits[early])]
        for own, end, paired in ((ahead, first, early), (behind, last, late)):
            boxes.append(np.delete(own, paired, axis=0))
            logits.append(np.delete(end.logits, paired).clip(max=UNCONFIRMED))
        carried.append(Cells(np.vstack(boxes), np.concatenate(logits)))
    return carried


def _carry(greys: Sequence[Array], boxes: Array) -> list[Array]:
    """In each image after the first, by the median shift and growth of points in each box."""
    carried = []
    for image, following in pairwise(greys):
        if len(boxes):
            low, size = boxes[:, None, :2], boxes[:, None, 2:] - boxes[:, None, :2]
            points = (low + GRID * size).astype(np.float32)
            moved = cv2.calcOpticalFlowPyrLK(
                image, following, points.reshape(-1, 2), None, winSize=(15, 15)
            )[0]
            moved = moved.reshape(points.shape)
            spreads = [
                np.linalg.norm(x - np.median(x, axis=1, keepdims=True), axis=2)
                for x in (points, moved)
            ]
            growth = np.median((spreads[1] + 1) / (spreads[0] + 1), axis=1).clip(0.85, 1.18)
            middle = (low + size / 2)[:, 0] + np.median(moved - points, axis=1)
            half = size[:, 0] * growth[:, None] / 2
            boxes = np.hstack([middle - half, middle + half])
        carried.append(boxes)
    return carried
