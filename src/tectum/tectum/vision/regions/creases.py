"""Parting objects that touch. Everyday things are convex, so a concave crease lies between two."""

import cv2
import numpy as np

from tectum.compiled import kernel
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


@kernel("void(f4[:, ::1], b1[:, ::1], i8, f8, f8, b1[:, ::1])")
def _mark(
    nearness: Array, eligible: Array, reach: int, bend: float, noise: float, out: Array
) -> None:
    rows, columns = nearness.shape
    slant = round(reach * 0.7)
    for row in range(reach, rows - reach):
        for column in range(reach, columns - reach):
            if eligible[row, column]:
                here = nearness[row, column]
                for dr, dc in ((0, reach), (reach, 0), (slant, slant), (slant, -slant)):
                    one, other = nearness[row - dr, column - dc], nearness[row + dr, column + dc]
                    if min(one, other) > 0 and (one + other) / 2 - here > bend * here + noise:
                        out[row, column] = True


@kernel("void(i4[:, ::1], f4[:, ::1], b1[:, ::1], f8, i8)")
def spread_labels(labels: Array, metres: Array, eligible: Array, gap: float, steps: int) -> None:
    """Give eligible cells without a label that of the neighbour nearest in depth, ring by ring."""
    rows, columns = labels.shape
    waiting = np.argwhere(eligible & (labels == 0))
    for _ in range(steps):
        taken = np.zeros(len(waiting), np.int32)
        for k in range(len(waiting)):
            row, column, least = waiting[k, 0], waiting[k, 1], gap
            for dr, dc in ((-1, 0), (1, 0), (0, -1), (0, 1)):
                r, c = row + dr, column + dc
                if 0 <= r < rows and 0 <= c < columns and labels[r, c]:
                    step = abs(metres[r, c] - metres[row, column])
                    if step < least:
                        taken[k], least = labels[r, c], step
        for k in range(len(waiting)):
            labels[waiting[k, 0], waiting[k, 1]] = taken[k]
        waiting = waiting[taken == 0]
