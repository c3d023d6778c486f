"""Regions grown on colour, for frames without depth."""

import math
from collections.abc import Iterator
from itertools import islice

import cv2
import numpy as np

from tectum.records import Array, Region
from tectum.vision.segmentation.saliency import attend

WORKING_PIXELS = 320_000
LEAST_SALIENCY = 0.25
MOST_VISITS = 40
LEAST_SHARE, MOST_SHARE = 0.0005, 0.4
"""Of the image, that a region's box may cover."""
LEAST_SOLIDITY = 0.4
COLOURFUL = 20
"""Chroma from which a surface is followed by its hue, whatever its shading and print."""


def colour_regions(
    saliency: Array, image: Array
) -> Iterator[tuple[tuple[int, int], Region | None]]:
    """Points of interest, each with the compact patch of its colour, if there is one."""
    height, width = image.shape[:2]
    step = math.ceil(math.sqrt(height * width / WORKING_PIXELS))
    size = (max(width // step, 1), max(height // step, 1))
    colours = cv2.cvtColor(cv2.resize(image, size), cv2.COLOR_BGR2YCrCb)
    taken = np.zeros((size[1] + 2, size[0] + 2), np.uint8)
    cells = np.array(saliency.shape[::-1])

    def inspect(
        row: int, column: int
    ) -> tuple[tuple[tuple[int, int], Region | None], Array | None]:
        x, y = ((np.array([column, row]) + 0.5) * size / cells).astype(int).tolist()
        filled = taken.copy()
        tolerance = _tolerance(colours[y, x])
        flags = 4 | cv2.FLOODFILL_FIXED_RANGE | cv2.FLOODFILL_MASK_ONLY | 255 << 8
        area, _, _, (left, top, w, h) = cv2.floodFill(
            colours, filled, (x, y), 0, tolerance, tolerance, flags
        )
        edges = (left == 0) + (top == 0) + (left + w == size[0]) + (top + h == size[1])
        share = w * h / (size[0] * size[1])
        if not LEAST_SHARE < share < MOST_SHARE or area < LEAST_SOLIDITY * w * h or edges > 1:
            return ((row, column), None), None
        patch = np.s_[top + 1 : top + h + 1, left + 1 : left + w + 1]
        mask = (filled[patch] == 255) * np.uint8(255)
        corners = np.array([[left, top], [left + w, top + h]]) / size
        (first_x, first_y), (end_x, end_y) = (corners * cells).astype(int)
        if saliency[first_y : end_y + 1, first_x : end_x + 1].mean() < LEAST_SALIENCY:
            return ((row, column), None), None  # background beside something salient
        taken[patch] = 1
        covered = np.zeros(saliency.shape, bool)
        # The margin takes in the halo that centre-surround contrast puts round an object.
        covered[max(first_y - 2, 0) : end_y + 3, max(first_x - 2, 0) : end_x + 3] = True
        box = tuple((corners * (width, height)).ravel().tolist())
        return ((row, column), Region(box, mask, float(saliency[row, column]))), covered

    return islice(attend(saliency, inspect, LEAST_SALIENCY), MOST_VISITS)


def _tolerance(colour: Array) -> tuple[float, float, float]:
    chroma = math.hypot(int(colour[1]) - 128, int(colour[2]) - 128)
    return (90, 0.55 * chroma, 0.55 * chroma) if chroma >= COLOURFUL else (20, 6, 6)
