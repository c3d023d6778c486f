"""The ground that can be reached in a straight line."""

import cv2
import numpy as np

from tectum.compiled import kernel
from tectum.geometry.supports import elevation_map
from tectum.records import Array, Camera, Support

CAMBER = 0.01
"""Slope by which real ground may leave its plane."""
STEEP = 0.5
"""Slope from which a rise is an obstacle."""
BERTH, WIDENING = 7.5, 5
"""What is kept clear round an obstacle: before it in clearances, and across it in columns."""


def free_area(
    metres: Array, camera: Camera, ground: Support, clearance: float, reach: float
) -> Array:
    """The ground in each column, from the bottom of the image to just before the first obstacle.

    An obstacle is told by its steep rise, so a car counts from its wheels up even where the road
    falls away from its plane.
    """
    height = elevation_map(metres, camera, [(ground, np.empty(0))], 0.0)
    x = (np.arange(camera.width, dtype=np.float32) - camera.cx) / camera.fx
    y = (np.arange(camera.height, dtype=np.float32) - camera.cy) / camera.fy
    rays = (1 + x * x + (y * y)[:, None]).astype(np.float32, copy=False)
    ranges = np.sqrt(np.maximum(metres**2 * rays - (np.float32(ground.offset) - height) ** 2, 0))
    limits = _first_obstacles(metres, height, ranges, camera.fy, 1.5 * clearance)
    # A column or two of noise is no obstacle, and an obstacle's outline is blurred.
    limits = cv2.erode(cv2.medianBlur(limits[None], 3), np.ones((1, WIDENING)))
    free = (metres < reach) & (ranges < limits - np.float32(BERTH * clearance))
    free &= np.abs(height) < clearance + np.float32(CAMBER) * ranges
    return cv2.morphologyEx(free.view(np.uint8) * np.uint8(255), cv2.MORPH_CLOSE, np.ones((3, 3)))


@kernel("f4[::1](f4[:, ::1], f4[:, ::1], f4[:, ::1], f8, f8)")
def _first_obstacles(
    metres: Array, height: Array, ranges: Array, focal: float, rise: float
) -> Array:
    """For each column, the range along the ground of the first steep rise, or of a drop."""
    limits = np.full(metres.shape[1], np.inf, np.float32)
    for column in range(metres.shape[1]):
        for row in range(len(metres) - 1, 0, -1):
            here, level = ranges[row, column], height[row, column]
            if not here >= 0:
                continue
            above, steep = max(row - 1 - int(1.5 * rise * focal / metres[row, column]), 1), 0
            for other in (above, above - 1):
                climb = height[other, column] - level
                steep += climb > rise and climb > STEEP * (ranges[other, column] - here)
            if steep == 2:
                limits[column] = max(ranges[above, column], ranges[above - 1, column])
                break
            if abs(level) > 2 * (rise + CAMBER * here):
                limits[column] = here
                break
    return limits
