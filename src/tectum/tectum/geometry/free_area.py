"""The ground that can be reached in a straight line."""

import cv2
import numpy as np

from tectum._util.compiled import kernel
from tectum.geometry.supports import elevation_map, grid_rays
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
    ranges = _ranges(metres, *grid_rays(camera), height, ground.offset)
    limits = _first_obstacles(metres, height, ranges, camera.fy, 1.5 * clearance)
    # A column or two of noise is no obstacle, and an obstacle's outline is blurred.
    limits = cv2.erode(cv2.medianBlur(limits[None], 3), np.ones((1, WIDENING)))
    free = _level_within(metres, height, ranges, limits[0] - BERTH * clearance, reach, clearance)
    return cv2.morphologyEx(free, cv2.MORPH_CLOSE, np.ones((3, 3)))


@kernel("f4[:, ::1](f4[:, ::1], f4[::1], f4[::1], f4[:, ::1], f4)")
def _ranges(metres: Array, across: Array, down: Array, height: Array, eye: float) -> Array:
    """How far along the ground each point is from the camera's foot."""
    ranges = np.empty_like(metres)
    for row in range(len(down)):
        for column in range(len(across)):
            x, y, z = across[column], down[row], metres[row, column]
            drop = eye - height[row, column]
            square = z * z * (np.float32(1) + x * x + y * y) - drop * drop
            ranges[row, column] = np.sqrt(np.float32(0) if square < 0 else square)
    return ranges


@kernel("u1[:, ::1](f4[:, ::1], f4[:, ::1], f4[:, ::1], f4[::1], f4, f4)")
def _level_within(
    metres: Array, height: Array, ranges: Array, limits: Array, reach: float, clearance: float
) -> Array:
    free = np.empty(metres.shape, np.uint8)
    for row in range(len(metres)):
        for column in range(len(limits)):
            far = ranges[row, column]
            level = abs(height[row, column]) < clearance + np.float32(CAMBER) * far
            free[row, column] = 255 * (
                level & (metres[row, column] < reach) & (far < limits[column])
            )
    return free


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
