"""An adaptive multi-scale saliency map, and the shifts of attention over it."""

import math
from collections.abc import Callable, Iterator, Mapping
from functools import reduce
from typing import TypeVar

import cv2
import numpy as np

from tectum.records import Array

CELLS = 8000
"""Size of the map, whatever that of the image."""
SCALES = 3
INHIBITION_RADIUS = 3

Found = TypeVar("Found")


def map_size(image: Array) -> tuple[int, int]:
    height, width = image.shape[:2]
    shrink = max(1.0, math.sqrt(height * width / CELLS))
    return max(round(width / shrink), 1), max(round(height / shrink), 1)


def saliency_map(image: Array, metres: Array | None, weights: Mapping[str, float]) -> Array:
    """Contrast of intensity, colour, orientation and depth with the surround, from 0 to 1."""
    size = map_size(image)
    fine = cv2.resize(image, (2 * size[0], 2 * size[1]), interpolation=cv2.INTER_LINEAR)
    fine = fine.astype(np.float32)
    blue, green, red = cv2.split(cv2.resize(fine, size))
    intensity = (red + green + blue) / 3
    # Hue is noise in the dark, hence the constant.
    opponents = [(red - green) / (intensity + 30), (blue - (red + green) / 2) / (intensity + 30)]
    features = {
        "intensity": [intensity],
        "colour": opponents,
        "orientation": [cv2.resize(edges, size) for edges in _oriented_edges(fine)],
        "depth": [] if metres is None else [_nearness(metres, size)],
    }
    wanted = {name: maps for name, maps in features.items() if maps and weights[name]}
    if not wanted:
        return np.zeros_like(intensity)
    # All maps go through each step together, as the calls cost more than the work.
    contrasts = _contrast(np.dstack([x for maps in wanted.values() for x in maps]))
    contrasts = contrasts.reshape(intensity.size, -1).T.copy()
    owners = np.repeat(np.eye(len(wanted), dtype="f4"), [*map(len, wanted.values())], axis=1)
    cues = (owners * _rarity(contrasts)) @ contrasts
    gains = [weights[name] for name in wanted] * _rarity(cues) / cues.max(axis=1).clip(1e-3)
    total = (gains.astype("f4") @ cues).reshape(intensity.shape)
    return total / max(float(total.max()), 1e-6)


def _oriented_edges(image: Array) -> list[Array]:
    """Upright against level edges, and one diagonal against the other."""
    grey = cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)
    across, down = cv2.Sobel(grey, -1, 1, 0), cv2.Sobel(grey, -1, 0, 1)
    rising, falling = (across + down) * 0.7071, (across - down) * 0.7071
    opponents = (np.abs(across) - np.abs(down), np.abs(rising) - np.abs(falling))
    return [cv2.blur(opponent, (9, 9)) for opponent in opponents]


def _nearness(metres: Array, size: tuple[int, int]) -> Array:
    nearness = -np.log(cv2.resize(metres, size, interpolation=cv2.INTER_NEAREST))
    known = np.isfinite(nearness)
    return np.where(known, nearness, nearness[known].mean() if known.any() else np.float32(0))


def _contrast(features: Array) -> Array:
    """Centre against surround, summed over scales that double."""
    differences, centre = [], features
    for scale in range(SCALES):
        differences.append(cv2.absdiff(centre, cv2.blur(centre, (8 * 2**scale + 1,) * 2)))
        if scale + 1 < SCALES:
            centre = cv2.blur(centre, (2 * 2**scale + 1,) * 2)
    return reduce(np.add, differences)


def _rarity(maps: Array) -> Array:
    """Each row's adaptive gain: a cue that fires in few places outweighs one that fires in all."""
    peaks = maps.max(axis=1)
    return (1 - maps.mean(axis=1) / peaks.clip(1e-3)) ** 2 * (peaks > 1e-3)


def attend(
    saliency: Array, inspect: Callable[[int, int], tuple[Found, Array | None]], floor: float = 0.0
) -> Iterator[Found]:
    """Visit the most salient cell again and again, never returning to what has been inspected.

    `inspect(row, column)` gives its finding and, on the map's grid, the cells that it covers.
    """
    remaining = saliency.copy()
    while True:
        _, peak, _, (column, row) = cv2.minMaxLoc(remaining)
        if peak <= floor:
            return
        found, covered = inspect(row, column)
        if covered is None:
            cv2.circle(remaining, (column, row), INHIBITION_RADIUS, 0, -1)
        else:
            remaining[covered] = remaining[row, column] = 0
        yield found
