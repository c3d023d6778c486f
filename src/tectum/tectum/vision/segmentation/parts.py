"""The shape of one surface, as far as it tells what the surface belongs to."""

from dataclasses import dataclass

import cv2
import numpy as np

from tectum._util.compiled import kernel
from tectum.records import Array, Depth
from tectum.vision.segmentation.surfaces import BOTTOM, CELLS, LEFT, RIGHT, TOP

HOLLOW = 0.08


@dataclass(frozen=True)
class Part:
    box: list[int]
    """Top, left, bottom and right, in cells."""
    area: float
    points: Array
    """Right, ahead and up on the support."""
    outline: Array
    low: float
    high: float
    depth: float
    ahead: float
    hollow: bool

    def gap_to(self, other: "Part") -> float:
        return _apart(self.points, other.points)


def measure_part(
    labels: Array, label: int, entry: Array, depth: Depth, axes: Array, widest: float
) -> Part | None:
    """None for a wall or a piece of furniture."""
    assert depth.metres is not None and depth.camera
    *box, cells = entry.tolist()
    lens = depth.camera.intrinsics
    for step in (max(int((cells / 300) ** 0.5), 1), 1):  # a thin one may slip through the grid
        points, spans = _sample(labels, label, entry, step, depth.metres, lens, axes)
        if len(points):
            break
    _, (_, ahead, _), (low, _, high), (nearest, distance, _) = spans.tolist()
    if max(box[RIGHT] - box[LEFT], box[BOTTOM] - box[TOP]) * nearest > widest * depth.camera.fx:
        return None
    area, outline = cells * (distance / depth.camera.fx) ** 2, cv2.convexHull(points[:, :2].copy())
    hollow = _is_hollow(points, high - 0.3 * (high - low))
    return Part(box, area, points, outline, low, high, distance, ahead, hollow)


@kernel("Tuple((f4[:, ::1], f8[:, :]))(i4[:, ::1], i8, i8[:], i8, f4[:, ::1], f8[:], f8[:, :])")
def _sample(
    labels: Array, label: int, entry: Array, step: int, metres: Array, lens: Array, axes: Array
) -> tuple[Array, Array]:
    """Points on a grid; and the least, mean and greatest of their three axes and their depth."""
    points, count, spans = np.empty((entry[CELLS], 3), np.float32), 0, np.zeros((4, 3))
    spans[:, 0], spans[:, 2] = np.inf, -np.inf
    fx, fy, cx, cy = lens
    for row in range(entry[TOP], entry[BOTTOM], step):
        for column in range(entry[LEFT], entry[RIGHT], step):
            if labels[row, column] != label:
                continue
            x, y, z = (column - cx) / fx, (row - cy) / fy, metres[row, column]
            for k in range(3):
                points[count, k] = (axes[k, 0] * x + axes[k, 1] * y + axes[k, 2]) * z
            for k in range(4):
                value = points[count, k] if k < 3 else z
                spans[k, 0], spans[k, 2] = min(spans[k, 0], value), max(spans[k, 2], value)
                spans[k, 1] += value
            count += 1
    for k in range(4):
        spans[k, 1] /= count
    return points[:count], spans


@kernel("b1(f4[:, ::1], f8)")
def _is_hollow(points: Array, rim: float) -> bool:
    """Whether its upper edge curves round the viewer, as the far wall of a bowl does."""
    sums, first, last = np.zeros((5, 5)), np.inf, -np.inf
    for n in range(len(points)):
        if points[n, 2] > rim:
            x, ahead = np.float64(points[n, 0] - points[0, 0]), np.float64(points[n, 1])
            first, last = min(first, x), max(last, x)
            terms = (1.0, x, points[n, 2] - rim, x * x, ahead)
            for i in range(5):
                for j in range(5):
                    sums[i, j] += terms[i] * terms[j]
    count, width = sums[0, 0], last - first
    if count < 12 or width < 0.02:
        return False
    # Least squares by elimination: what is left is the parabola's bend, and then the error.
    for k in range(4):
        for i in range(k + 1, 5):
            for j in range(k + 1, 5):
                sums[i, j] -= sums[i, k] * sums[k, j] / (sums[k, k] + 1e-15)
    sag = -sums[3, 4] / (sums[3, 3] + 1e-15) * width**2 / 4
    return bool(sag > HOLLOW * width and sag**2 > 4 * sums[4, 4] / count)


@kernel("f8(f4[:, ::1], f4[:, ::1])", fastmath=True)
def _apart(one: Array, other: Array) -> float:
    least = np.float32(1e30)
    for i in range(0, len(other), 2):
        for j in range(len(one)):
            x, y, z = one[j, 0] - other[i, 0], one[j, 1] - other[i, 1], one[j, 2] - other[i, 2]
            least = min(least, x * x + y * y + z * z)
    return np.sqrt(least)
