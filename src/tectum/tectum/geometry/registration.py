"""Depth as another camera of the same rig would have measured it."""

import math

import cv2
import numpy as np

from tectum._util.compiled import kernel
from tectum.geometry.lenses import distort_depth, fitted_to, pinhole, rectify
from tectum.geometry.transforms import is_identity
from tectum.records import Array, Calibration, Camera

FOOTPRINT = 0.6
"""Half a depth pixel's width, and a little more so that slanted surfaces show no cracks."""
WIDEST_FOOTPRINT = 32.0
JUMP, FAR = 1.05, 1e6
FOCAL_AND_CENTRE = [0, 2, 5, 6]


def align_depth(
    depth: Array, lens: Calibration, image: Array, image_lens: Calibration, to_image: Array
) -> Array:
    """Depth on the pixel grid of a raw image. Equal sizes prove nothing; equal cameras do."""
    gaps = np.subtract(image_lens.projection, lens.projection)[FOCAL_AND_CENTRE]
    if is_identity(to_image) and np.abs(gaps).max() <= 1:
        return depth
    lens, image_lens = fitted_to(lens, depth), fitted_to(image_lens, image)
    registered = register_depth(rectify(depth, lens), pinhole(lens), pinhole(image_lens), to_image)
    return distort_depth(registered, image_lens)


def edge_agreement(depth: Array, image: Array) -> float:
    """The image's mean contrast where depth jumps. It is greatest when the two are registered."""
    near = cv2.erode(np.nan_to_num(depth, nan=FAR), np.ones((1, 3)))
    jumps = (near < FAR) & ~(depth < JUMP * near)
    grey = cv2.GaussianBlur(cv2.cvtColor(image, cv2.COLOR_BGR2GRAY), (5, 5), 0)
    contrast = np.abs(cv2.Sobel(grey, cv2.CV_32F, 1, 0))
    return float(contrast[jumps].mean()) if jumps.any() else 0.0


def register_depth(depth: Array, source: Camera, target: Camera, to_target: Array) -> Array:
    """Depth on the target's pixel grid. The nearest surface wins; what was not seen is NaN."""
    rays = np.linalg.inv(source.matrix)
    warp = target.matrix @ np.column_stack([to_target[:3, :3] @ rays, to_target[:3, 3]])
    reach = FOOTPRINT * target.fx / source.fx, FOOTPRINT * target.fy / source.fy
    registered = np.full((target.height, target.width), np.nan, np.float32)
    _splat(depth, warp, *reach, registered)
    return registered


@kernel("void(f4[:, :], f8[:, ::1], f8, f8, f4[:, ::1])")
def _splat(depth: Array, warp: Array, reach_x: float, reach_y: float, registered: Array) -> None:
    height, width = registered.shape
    for row in range(depth.shape[0]):
        for column in range(depth.shape[1]):
            seen = depth[row, column]
            z = (warp[2, 0] * column + warp[2, 1] * row + warp[2, 2]) * seen + warp[2, 3]
            x = ((warp[0, 0] * column + warp[0, 1] * row + warp[0, 2]) * seen + warp[0, 3]) / z
            y = ((warp[1, 0] * column + warp[1, 1] * row + warp[1, 2]) * seen + warp[1, 3]) / z
            if not (z > 0 and -1 < x < width and -1 < y < height):
                continue
            half_x = min(reach_x * seen / z, WIDEST_FOOTPRINT)
            half_y = min(reach_y * seen / z, WIDEST_FOOTPRINT)
            for v in range(max(math.ceil(y - half_y), 0), min(int(y + half_y + 1), height)):
                for u in range(max(math.ceil(x - half_x), 0), min(int(x + half_x + 1), width)):
                    if not registered[v, u] <= z:
                        registered[v, u] = z
