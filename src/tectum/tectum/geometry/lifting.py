"""From cells of a depth image to an upright 3D box."""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from tectum._util.compiled import kernel
from tectum.geometry.supports import level_axes
from tectum.geometry.transforms import to_quaternion, turn_about_z
from tectum.records import FILLED, Array, Box3D, Depth

LEVEL_CAMERA_UP = (0.0, -1.0, 0.0)
MOST_POINTS = 1000


def lift(mask: Array, top: int, left: int, depth: Depth, foot: float) -> Box3D | None:
    """The upright 3D box of a mask that lies on the depth grid; None if none of it was measured.

    A box that ends within `foot` metres of its support is stood on it.
    """
    assert depth.metres is not None and depth.confidence is not None and depth.camera
    cells, points = _sample(
        mask, top, left, depth.metres, depth.confidence, depth.camera.intrinsics
    )
    if not len(points):
        return None
    depths = np.sort(points[:, 2])
    distance = quantile(depths, 0.5)
    axes = level_axes(depth.supports[0].normal if depth.supports else LEVEL_CAMERA_UP)

    # Depth strays along the ray at an outline; the extremes would stretch the box.
    strays = len(points) // (200 if depth.source == "depth" else 30)
    core, plan, lowest, low, high = _level(points, axes, depths[strays], depths[-1 - strays])
    middle, (length, width), degrees = cv2.minAreaRect(plan)
    if width > length:
        length, width, degrees = width, length, degrees + 90
    if depth.elevation is not None and 0 < (gap := depth.elevation.item(cells[lowest])) < foot:
        low -= gap

    position = tuple(np.dot((*middle, (low + high) / 2), axes).tolist())
    size = (length, width, high - low)
    return Box3D(
        position=position,
        size=size,
        orientation=to_quaternion(axes.T @ turn_about_z(math.radians((degrees + 90) % 180 - 90))),
        # The far side is hidden, so the centre is known only to a share of the size.
        covariance=ray_covariance(position, depth.error * distance**2, 0.1 * max(size)),
        distance=distance,
        source=depth.source,
        points=core,
    )


def quantile(rising: Array, share: float) -> float:
    """Of sorted values. NumPy's own spends far longer on its arguments than on a few hundred."""
    whole, part = divmod(share * (len(rising) - 1), 1)
    return (1 - part) * rising.item(int(whole)) + part * rising.item(int(whole) + (part > 0))


def ray_covariance(position: Sequence[float], along: float, around: float) -> tuple[float, ...]:
    """Of a point whose depth deviates by `along`, besides `around` in every direction."""
    x, y, z = (float(along * part / position[2]) for part in position)
    own = float(around**2)
    return x * x + own, x * y, x * z, x * y, y * y + own, y * z, x * z, y * z, z * z + own


@kernel("Tuple((i8[::1], f8[:, ::1]))(b1[:, ::1], i8, i8, f4[:, ::1], u1[:, ::1], f8[::1])")
def _sample(
    mask: Array, top: int, left: int, metres: Array, confidence: Array, lens: Array
) -> tuple[Array, Array]:
    """An even draw from the mask's measured cells: their flat indices, and their points."""
    cells, count, width = np.empty(mask.size + 1, np.int64), 0, metres.shape[1]
    for row in range(mask.shape[0]):
        for column in range(mask.shape[1]):
            cells[count] = (top + row) * width + left + column
            count += mask[row, column] & (confidence[top + row, left + column] > FILLED)
    cells = cells[: count : 1 + count // MOST_POINTS].copy()
    points = np.empty((len(cells), 3))
    fx, fy, cx, cy = lens
    for n, cell in enumerate(cells):
        row, column = divmod(cell, width)
        z = metres[row, column]
        points[n, 0], points[n, 1], points[n, 2] = (column - cx) / fx * z, (row - cy) / fy * z, z
    return cells, points


@kernel("Tuple((f4[:, ::1], f4[:, ::1], i8, f8, f8))(f8[:, ::1], f8[:, ::1], f8, f8)")
def _level(
    points: Array, axes: Array, nearest: float, farthest: float
) -> tuple[Array, Array, int, float, float]:
    """The points between two depths, and those as seen from above; then, of all points, the
    lowest one, its height, and the greatest height."""
    core, plan = np.empty((len(points), 3), np.float32), np.empty((len(points), 2), np.float32)
    count, lowest, low, high = 0, 0, np.inf, -np.inf
    for n in range(len(points)):
        x, y, z = points[n]
        height = axes[2, 0] * x + axes[2, 1] * y + axes[2, 2] * z
        if height < low:
            lowest, low = n, height
        high = max(high, height)
        core[count, 0], core[count, 1], core[count, 2] = x, y, z
        for k in range(2):
            plan[count, k] = axes[k, 0] * x + axes[k, 1] * y + axes[k, 2] * z
        count += nearest <= z <= farthest
    return core[:count], plan[:count], lowest, low, high
