"""A hand's depth patch as numbers: the slopes of its depth image, and the shape of its cloud."""

from collections.abc import Iterator

import cv2
import numpy as np

from tectum.records import Array
from tectum.vision.hands.cutting import PITCH, SIDE
from tectum.vision.recognition.descriptors import SURFLETS, surflet_histogram

CELLS, DIRECTIONS = 8, 8
STEEP = 0.006
"""Metres a cell, from which a slope counts as an edge."""
CLOUD_WEIGHT = 0.6
VARIATIONS = ((14, 2, -2), (-14, -2, 2), (7, -2, -3), (-7, 2, 3))
"""Degrees of roll, and cells of shift."""


def describe(depth_patch: Array) -> Array:
    on_hand = np.isfinite(depth_patch)
    smooth = cv2.GaussianBlur(np.where(on_hand, depth_patch, np.float32(0.1)), (0, 0), 0.8)
    across, down = (cv2.Sobel(smooth, -1, n, 1 - n, scale=1 / 8) for n in (1, 0))
    steepness, angle = cv2.cartToPolar(across, down)
    # Each slope votes for its two nearest directions, in the cells round it.
    offsets = angle[..., None] * np.float32(DIRECTIONS / 2 / np.pi) - np.arange(
        DIRECTIONS, dtype="f4"
    )
    votes = np.maximum(np.abs(np.abs(offsets) - DIRECTIONS / 2) - (DIRECTIONS / 2 - 1), 0)
    votes *= (np.tanh(steepness / STEEP) * on_hand)[..., None]
    slopes = np.sqrt(
        _POOLING @ (_POOLING @ votes.reshape(SIDE, -1)).reshape(CELLS, SIDE, -1)
    ).ravel()

    rows, columns = np.nonzero(on_hand)
    chosen = np.linspace(0, len(rows) - 1, SURFLETS).astype(int)
    rows, columns = rows[chosen], columns[chosen]
    points = np.column_stack([columns * PITCH, rows * PITCH, depth_patch[rows, columns]])
    normals = np.column_stack(
        [across[rows, columns], down[rows, columns], np.full(SURFLETS, -PITCH)]
    )
    normals /= np.linalg.norm(normals, axis=1, keepdims=True)
    cloud = CLOUD_WEIGHT * surflet_histogram(points, normals)
    return np.concatenate([slopes / max(np.linalg.norm(slopes), 1e-9), cloud], dtype=np.float32)


def variations(depth_patch: Array) -> Iterator[Array]:
    """The depth patch itself, and as it might have been a moment later."""
    yield depth_patch
    for degrees, *shift in VARIATIONS:
        matrix = cv2.getRotationMatrix2D(((SIDE - 1) / 2,) * 2, degrees, 1)
        matrix[:, 2] += shift
        yield cv2.warpAffine(
            depth_patch, matrix, (SIDE, SIDE), flags=cv2.INTER_NEAREST, borderValue=np.nan
        )


_MIDDLES = (np.arange(CELLS)[:, None] + 0.5) * SIDE / CELLS - 0.5
_POOLING = np.exp(-0.5 * ((np.arange(SIDE) - _MIDDLES) / (0.4 * SIDE / CELLS)) ** 2).astype("f4")
