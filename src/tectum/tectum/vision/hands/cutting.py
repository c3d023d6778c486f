"""Cutting a hand from its arm and the background."""

import cv2
import numpy as np

from tectum._util.compiled import kernel
from tectum.records import Array, Camera, Hand

SIDE, PITCH = 64, 0.0036
"""Of a depth patch: cells a side, and metres a cell."""
THICKNESS, LENGTH = 0.15, 0.22
"""Metres behind its nearest point, and from its fingertips, that a hand reaches."""
LEAST_AREA, MOST_AREA = 0.002, 0.035
"""Square metres that a hand shows."""
BROADEST = 0.3
"""Metres. Whatever is broader in every direction is a body, a wall or a table."""


def cut_hand(sensor: int, metres: Array, camera: Camera, inside: Array) -> Hand | None:
    """The nearest thing among the cells that are `inside`, if it is of a hand's size."""
    left, top, width, height = cv2.boundingRect(inside.view(np.uint8))
    if not width:
        return None
    # One cell of margin shows where the thing runs on, out of the volume.
    left, top = max(left - 1, 0), max(top - 1, 0)
    window = np.s_[top : top + height + 2, left : left + width + 2]
    metres, depths = metres[window], np.where(inside[window], metres[window], np.float32(np.inf))
    # A speck of noise is nearer than anything, but does not survive this.
    nearest, _, (column, row), _ = cv2.minMaxLoc(cv2.dilate(depths, np.ones((3, 3))).clip(max=1e3))
    if nearest >= 1e3:
        return None
    slab = (depths < nearest + THICKNESS).view(np.uint8)
    _, _, _, (x, y, width, height) = cv2.floodFill(slab, None, (column, row), 2, flags=8)
    step = max(int(PITCH * camera.fx / nearest), 1)
    rows, columns = np.nonzero(slab[y : y + height : step, x : x + width : step] == 2)
    rows, columns = y + step * rows, x + step * columns
    # Axis by axis in memory, NumPy sums and compares them ten times as fast.
    points = np.asfortranarray(camera.unproject(left + columns, top + rows, metres[rows, columns]))
    if len(points) < 30:
        return None
    if (extent := np.ptp(points[:, :2], axis=0)).max() > LENGTH:
        flat = np.ascontiguousarray(points[:, :2], np.float32)
        if extent.prod() > BROADEST**2 and min(cv2.minAreaRect(flat)[1]) > BROADEST:
            return None
        keep = _without_arm(points, _runs_on(metres, slab, rows, columns, step))
        points, rows, columns = np.asfortranarray(points[keep]), rows[keep], columns[keep]
    position = points.mean(axis=0)
    if not LEAST_AREA < len(points) * (step * position[2]) ** 2 / camera.fx / camera.fy < MOST_AREA:
        return None
    low, high = (columns.min(), rows.min()), (columns.max() + step, rows.max() + step)
    part = np.s_[low[1] : high[1], low[0] : high[0]]
    behind = np.where(slab[part] == 2, metres[part] - np.float32(position[2]), np.float32(np.nan))
    zoom = PITCH * np.array([camera.fx, camera.fy]) / position[2]
    corner = camera.project(position) - (left, top) - low - zoom * (SIDE - 1) / 2
    flags = cv2.WARP_INVERSE_MAP | cv2.INTER_NEAREST
    matrix = np.column_stack([np.diag(zoom), corner])
    depth_patch = cv2.warpAffine(behind, matrix, (SIDE, SIDE), flags=flags, borderValue=np.nan)
    if not np.isfinite(depth_patch[SIDE // 4 : -SIDE // 4, SIDE // 4 : -SIDE // 4]).any():
        return None  # a ring or a frame
    box = np.add((*low, *high), (left, top) * 2, dtype=float)
    return Hand(sensor, tuple(box.tolist()), tuple(position.tolist()), depth_patch)


@kernel("b1[::1](f4[:, :], u1[:, :], i8[::1], i8[::1], i8)")
def _runs_on(metres: Array, slab: Array, rows: Array, columns: Array, step: int) -> Array:
    """Which cells adjoin the image's edge, or more of the same surface outside the slab."""
    open_ = np.zeros(len(rows), np.bool_)
    for n in range(len(rows)):
        row, column = rows[n], columns[n]
        for down, across in ((step, 0), (-step, 0), (0, step), (0, -step)):
            y = min(max(row + down, 0), len(slab) - 1)
            x = min(max(column + across, 0), slab.shape[1] - 1)
            same = not slab[y, x] and abs(metres[y, x] - metres[row, column]) < np.float32(0.015)
            open_[n] |= same or (y == row and x == column)
    return open_


def _without_arm(points: Array, open_: Array) -> Array:
    """The end that is farthest from where the arm comes in; or else from the far, lower end."""
    entry = points[open_].mean(axis=0) if open_.any() else points[(points @ (0, 1, 1)).argmax()]
    outward = points.mean(axis=0) - entry
    along = points @ outward / max(np.linalg.norm(outward), 1e-9)
    return along > along.max() - LENGTH
