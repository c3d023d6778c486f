"""Boxes in space that keep regions in, or out."""

import numpy as np

from tectum._util.compiled import kernel
from tectum.records import Array, Camera


def cells_inside(
    metres: Array, lens: Camera, to_frame: Array, centre: tuple[float, ...], size: tuple[float, ...]
) -> Array:
    """The cells whose points lie in a box that is aligned with another frame's axes."""
    inside = np.zeros(metres.shape, bool)
    half = np.divide(size, 2)
    _mark(
        metres,
        to_frame[:3, :3] @ np.linalg.inv(lens.matrix) / half[:, None],
        (to_frame[:3, 3] - centre) / half,
        inside,
    )
    return inside


@kernel("void(f4[:, ::1], f8[:, ::1], f8[::1], b1[:, ::1])")
def _mark(metres: Array, rays: Array, shift: Array, inside: Array) -> None:
    for row in range(metres.shape[0]):
        for column in range(metres.shape[1]):
            within = metres[row, column] > 0
            for k in range(3):
                ray = rays[k, 0] * column + rays[k, 1] * row + rays[k, 2]
                within &= abs(ray * metres[row, column] + shift[k]) <= 1
            inside[row, column] = within
