"""Parting objects that touch. Everyday things are convex, so a concave crease lies between two."""

import cv2
import numpy as np

from tectum._util.compiled import kernel
from tectum.records import Array, Depth

REACH = 0.013
"""Radians to either side at which the surface is compared."""
SHARPNESS = 0.2
"""Depth of a crease over its half width: about the tangent of half the bend."""
NOISE = 1.0


def creased_cells(depth: Depth, eligible: Array) -> Array:
    """The eligible cells that lie deeper than the straight line between two neighbours."""
    assert depth.metres is not None and depth.camera
    # On any plane, inverse depth is linear in the pixels.
    nearness = cv2.medianBlur(cv2.patchNaNs(1 / depth.metres, 0), 3)
    reach, creased = max(round(REACH * depth.camera.fx), 2), np.zeros_like(eligible)
    _mark(
        nearness, eligible, reach, SHARPNESS * reach / depth.camera.fx, NOISE * depth.error, creased
    )
    return creased


@kernel("void(f4[:, ::1], b1[:, ::1], i8, f4, f4, b1[:, ::1])")
def _mark(
    nearness: Array, eligible: Array, reach: int, bend: float, noise: float, out: Array
) -> None:
    rows, columns = nearness.shape
    slant = round(reach * 0.7)
    for row in range(reach, rows - reach):
        here, wanted, marks = nearness[row, reach:], eligible[row, reach:], out[row, reach:]
        for dr, dc in ((0, reach), (reach, 0), (slant, slant), (slant, -slant)):
            one, other = nearness[row - dr, reach - dc :], nearness[row + dr, reach + dc :]
            for n in range(columns - 2 * reach):
                deeper = (one[n] + other[n]) * np.float32(0.5) - here[n] > bend * here[n] + noise
                marks[n] |= deeper & wanted[n] & (min(one[n], other[n]) > 0)


@kernel("void(i4[:, ::1], f4[:, ::1], b1[:, ::1], f8, i8)")
def spread_labels(labels: Array, metres: Array, eligible: Array, gap: float, steps: int) -> None:
    """Give eligible cells without a label that of the neighbour nearest in depth, ring by ring."""
    rows, columns = labels.shape
    waiting, count = np.empty((labels.size + 1, 2), np.int32), 0
    for row in range(rows):
        for column in range(columns):
            waiting[count, 0], waiting[count, 1] = row, column
            count += eligible[row, column] & (labels[row, column] == 0)
    for _ in range(steps):
        taken = np.zeros(count, np.int32)
        for k in range(count):
            row, column, least = waiting[k, 0], waiting[k, 1], gap
            for dr, dc in ((-1, 0), (1, 0), (0, -1), (0, 1)):
                r, c = row + dr, column + dc
                if 0 <= r < rows and 0 <= c < columns and labels[r, c]:
                    step = abs(metres[r, c] - metres[row, column])
                    if step < least:
                        taken[k], least = labels[r, c], step
        count = 0
        for k in range(len(taken)):
            row, column = waiting[k, 0], waiting[k, 1]
            labels[row, column], waiting[count, 0], waiting[count, 1] = taken[k], row, column
            count += not taken[k]
        if count == len(taken):
            return
