"""A cheap description of a track, which tells when it may have become another thing."""

import math

import numpy as np

from tectum._util.compiled import kernel
from tectum.records import Array, Track

COLOUR_CHANGE, SIZE_CHANGE = 18.0, 0.25
"""In grey levels, and as a logarithm."""
CELLS, SAMPLES = 2, 12
WHOLE_BOX = np.ones((1, 1), np.uint8)


def differs_in_colour(one: Array, other: Array) -> bool:
    return bool(np.abs(one - other)[:-2].mean() > COLOUR_CHANGE)


def differs_in_size(one: Array, other: Array) -> bool:
    return bool(np.abs(one - other)[-2:].max() > SIZE_CHANGE)


def signature(image: Array, track: Track) -> Array:
    """The colours of its quarters, and its size, which is metric where it has a distance."""
    left, top, right, bottom = track.box
    values = np.empty(3 * CELLS * CELLS + 2)
    mask = WHOLE_BOX if track.mask is None else track.mask
    _mean_colours(image, mask, left, top, right - left, bottom - top, values)
    for place, side in ((-2, right - left), (-1, bottom - top)):
        values[place] = math.log(max(side, 1) * (track.distance or 1))
    return values


@kernel(
    "void(Array(u1, 3, 'A', True), Array(u1, 2, 'A', True), f8, f8, f8, f8, f8[::1])"
)  # read-only too
def _mean_colours(
    image: Array, mask: Array, left: float, top: float, width: float, height: float, out: Array
) -> None:
    sums = np.zeros((CELLS, CELLS, 4))
    for i in range(SAMPLES):
        for j in range(SAMPLES):
            down, across = (i + 0.5) / SAMPLES, (j + 0.5) / SAMPLES
            y, x = top + down * height, left + across * width
            inside = 0 <= y < image.shape[0] and 0 <= x < image.shape[1]
            if inside and mask[int(down * mask.shape[0]), int(across * mask.shape[1])]:
                cell = sums[i * CELLS // SAMPLES, j * CELLS // SAMPLES]
                cell[3] += 1
                for channel in range(3):
                    cell[channel] += image[int(y), int(x), channel]
    for n in range(3 * CELLS * CELLS):
        cell = sums[n // 3 // CELLS, n // 3 % CELLS]
        out[n] = cell[n % 3] / max(cell[3], 1)
