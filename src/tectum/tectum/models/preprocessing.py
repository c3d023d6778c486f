"""Bringing an image to a detector's size."""

import cv2

from tectum.records import Array

MOST_ZOOM = 2.0
"""A larger image would cost time and show no more."""
LONG_SIDE, LONG_TO_SHORT = 1000, 1333 / 800
"""A wide image may be as long as the first, or as the second times the short side asked for."""


def zoom_for(image: Array, short_side: int) -> float:
    """The factor that gives the image this short side, unless that would make it too long."""
    long_side = max(LONG_SIDE, round(short_side * LONG_TO_SHORT))
    short, long = sorted(image.shape[:2])
    return min(short_side / short, long_side / long, MOST_ZOOM)


def zoomed(image: Array, zoom: float) -> Array:
    height, width = (max(round(side * zoom), 1) for side in image.shape[:2])
    # Linear interpolation skips pixels below a half.
    interpolation = cv2.INTER_AREA if zoom < 0.5 else cv2.INTER_LINEAR
    return cv2.resize(image, (width, height), interpolation=interpolation)
