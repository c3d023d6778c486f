"""Objects that give no depth, such as glass: they are placed where they stand."""

from collections.abc import Iterator

import cv2
import numpy as np

from tectum.geometry.lifting import ray_covariance
from tectum.geometry.supports import level_axes
from tectum.geometry.transforms import to_quaternion
from tectum.records import Array, Box, Box3D, Depth, Region

THINNEST = 0.025
"""Radians. A narrower hole is the shadow that a depth camera's projector casts."""
ON_SUPPORT = 0.02
LEAST_SURROUND = 0.6


def hole_regions(depth: Depth, image_size: tuple[int, int]) -> Iterator[Region]:
    """Compact patches without readings, in the midst of a support."""
    assert depth.metres is not None and depth.camera
    if depth.elevation is None:
        return
    blank = np.isnan(depth.metres[::2, ::2]).view(np.uint8)
    side = round(THINNEST * depth.camera.fx / 4) * 2 + 1
    holes = cv2.morphologyEx(blank, cv2.MORPH_OPEN, np.ones((side, side)))
    scale = np.divide(image_size, blank.shape[::-1])
    for outline in cv2.findContours(holes, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]:
        left, top, width, height = cv2.boundingRect(outline)
        right, bottom = left + width, top + height
        if min(left, top, blank.shape[1] - right, blank.shape[0] - bottom) < 3:
            continue
        window = np.s_[top - 3 : bottom + 3, left - 3 : right + 3]
        ring = (cv2.dilate(holes[window], np.ones((7, 7))) > 0) & (blank[window] == 0)
        level = np.abs(depth.elevation[::2, ::2][window][ring]) < ON_SUPPORT / 2
        if level.size and level.mean() > LEAST_SURROUND:
            box = tuple((np.array([[left, top], [right, bottom]]) * scale).ravel().tolist())
            mask = holes[top:bottom, left:right] * np.uint8(255)
            if box3d := stood_on_support(box, depth, image_size):
                yield Region(box, mask, 0.5, box3d, len(depth.supports) - 1)


def stood_on_support(box: Box, depth: Depth, image_size: tuple[int, int]) -> Box3D | None:
    """Place a box on the support that is seen just under it, as a thing as deep as it is wide."""
    if depth.elevation is None or depth.metres is None or depth.camera is None:
        return None
    camera = depth.camera
    left, top, right, bottom = (
        np.reshape(box, (2, 2)) / image_size * (camera.width, camera.height)
    ).ravel()
    under = np.s_[
        max(round(bottom), 0) : max(round(bottom) + 6, 0),
        max(round(left), 0) : max(round(right), 0),
    ]
    level = np.abs(depth.elevation[under]) < ON_SUPPORT
    if not level.size or level.mean() < 0.3:
        return None
    seen = float(np.median(depth.metres[under][level]))
    axes = level_axes(depth.supports[0].normal)
    rays: Array = camera.unproject((left + right - 1) / 2, np.array([bottom, top]) - 0.5, 1.0)
    drops = np.array([support.offset for support in depth.supports]) / -(rays[0] @ axes[2])
    foot = rays[0] * drops[np.abs(drops - seen).argmin()]
    width, (_, ahead, up) = (right - left) * foot[2] / camera.fx, axes @ rays[1]
    if ahead <= 0 or foot[2] <= 0:
        return None
    # Seen from above, the box's top is the far edge of the object's; from below, the near edge.
    height = float((axes[1] @ foot + width * (up < 0)) * up / ahead - axes[2] @ foot)
    if height < ON_SUPPORT:
        return None
    position = foot + axes[1] * width / 2 + axes[2] * height / 2
    return Box3D(
        position=tuple(position.tolist()),
        size=(float(width), float(width), height),
        orientation=to_quaternion(axes.T),
        covariance=ray_covariance(position.tolist(), width / 2, width / 4),
        distance=float(position[2] - width / 2 * axes[1, 2]),
        source="support",
    )
