"""The classic cues. Histograms are given as square roots, so that their length is 1."""

from functools import cache

import cv2
import numpy as np
from scipy.spatial import cKDTree

from tectum._util.compiled import kernel
from tectum.learn.kohonen import Sheet
from tectum.records import Array, View
from tectum.vision.recognition.views import on_plain_ground

HUES, GREYS = 18, 3
SIFT_SIDE = 96
SURFLETS, PAIRS, NORMAL_NEIGHBOURS = 150, 4000, 12
SURFLET_BINS = (4, 4, 4, 5)


def colour_histogram(view: View) -> Array | None:
    """Hue at two saturations, and greys. Each pixel votes for its nearest bins in proportion."""
    step = 1 + max(view.mask.shape) // 48
    pixels = view.picture[::step, ::step][view.mask[::step, ::step] > 0]
    if not pixels.any():
        return None
    hue, saturation, value = cv2.cvtColor(pixels[None], cv2.COLOR_BGR2HSV)[0].T.astype(float)
    colourful = np.clip((saturation * np.minimum(value / 80, 1) - 25) / 50, 0, 1)
    vivid = np.clip((saturation - 80) / 100, 0, 1)
    hues = [_soft_votes(hue * HUES / 180, colourful * share, HUES) for share in (vivid, 1 - vivid)]
    greys = _soft_votes(value * (GREYS - 1) / 255.01, 1 - colourful, GREYS)
    return np.sqrt(np.concatenate([*hues, greys]) / len(pixels))


def _soft_votes(places: Array, weights: Array, bins: int) -> Array:
    lower, part = np.divmod(places, 1)
    lower = lower.astype(int)
    return np.bincount(lower % bins, weights * (1 - part), bins) + np.bincount(
        (lower + 1) % bins, weights * part, bins
    )


def sift_words(view: View) -> Array | None:
    """How often each word of a fixed vocabulary occurs on a grid over the object."""
    if not view.picture.any():
        return None
    descriptors = _dense_sift(cv2.cvtColor(on_plain_ground(view, SIFT_SIDE), cv2.COLOR_BGR2GRAY))
    distances = _vocabulary().distances(descriptors[descriptors.any(axis=1)])
    if not len(distances):
        return None
    votes = np.exp((distances.min(axis=1, keepdims=True) - distances) / 0.05)
    return np.sqrt((votes / votes.sum(axis=1, keepdims=True)).mean(axis=0))


def _dense_sift(grey: Array) -> Array:
    grid = [
        cv2.KeyPoint(x, y, 4, 0)
        for y in range(12, len(grey) - 8, 9)
        for x in range(12, len(grey) - 8, 9)
    ]
    descriptors = cv2.SIFT_create().compute(grey, grid)[1]
    return np.sqrt(descriptors / np.maximum(descriptors.sum(axis=1, keepdims=True), 1))


@cache
def _vocabulary() -> Sheet:
    """Learnt from a simulated heap of discs and bars, so it is the same on every robot."""
    random, heap = np.random.default_rng(0), np.zeros((480, 480), np.uint8)
    for size in np.sort(4 / random.uniform(0.04, 1, 900))[::-1].astype(int).tolist():
        start, grey = random.integers(480, size=2), int(random.integers(256))
        end = start + random.integers(-2 * size, 2 * size, 2) * random.integers(2)
        cv2.line(heap, start.tolist(), end.tolist(), grey, size, cv2.LINE_AA)
    examples = random.permutation(_dense_sift(heap))
    sheet = Sheet.around(examples[0], (10, 10), seed=0, half_life=300)
    sheet.learn(examples)
    return sheet


def surflet_pairs(view: View) -> Array | None:
    """For pairs of surface patches: three angles between them, and their relative distance."""
    if view.points is None or len(view.points) < 30:
        return None
    random = np.random.default_rng(0)
    points = view.points[random.choice(len(view.points), SURFLETS)]
    around = view.points[cKDTree(view.points).query(points, NORMAL_NEIGHBOURS)[1]]
    around = around - around.mean(axis=1, keepdims=True)
    normals = np.linalg.eigh(around.transpose(0, 2, 1) @ around)[1][:, :, 0]
    normals *= -np.sign((normals * points).sum(axis=1, keepdims=True))
    return surflet_histogram(points, normals)


def surflet_histogram(points: Array, normals: Array) -> Array:
    """Of as many points as SURFLETS says, with their normals towards the sensor."""
    return np.sqrt(
        _count_pairs(points.astype(float), normals.astype(float), _PAIRS).ravel() / PAIRS
    )


_PAIRS = np.random.default_rng(0).integers(SURFLETS, size=(PAIRS, 2))


@kernel("f8[:, :, :, ::1](f8[:, :], f8[:, :], i8[:, ::1])")
def _count_pairs(points: Array, normals: Array, pairs: Array) -> Array:
    features = np.zeros((len(pairs), 4))
    for n, (i, j) in enumerate(pairs):
        for axis in range(3):
            line = points[j, axis] - points[i, axis]
            features[n, 0] += normals[i, axis] * normals[j, axis]
            features[n, 1] += normals[i, axis] * line
            features[n, 2] -= normals[j, axis] * line
            features[n, 3] += line * line
    lengths, counts = np.sqrt(features[:, 3]) + 1e-9, np.zeros(SURFLET_BINS)
    longest = 2.5 * lengths.mean()
    for n in range(len(pairs)):
        between = np.arccos(min(max(features[n, 0], -1.0), 1.0)) / 2
        # The bins are offset so that a flat face does not lie on the border of two.
        first = 1.5 + 2.4 * features[n, 1] / lengths[n]
        second = 1.5 + 2.4 * features[n, 2] / lengths[n]
        counts[
            min(int(4 * between), 3),
            min(max(int(first), 0), 3),
            min(max(int(second), 0), 3),
            min(int(5 * lengths[n] / longest), 4),
        ] += 1
    return counts


def metric_size(view: View) -> Array | None:
    """The logarithms of the surface's two largest spreads, in metres."""
    if view.points is None or len(view.points) < 30:
        return None
    return np.log(np.linalg.eigvalsh(np.cov(view.points.T))[1:].clip(1e-8)) / 2
