"""Confidence maps times the priors."""

import numpy as np

from tectum.geometry.boxes import areas, as_array, intersections
from tectum.records import Array, Depth, Priors
from tectum.vision.context.dynamic import dynamic_gain
from tectum.vision.context.static import static_gain, usual_aspect
from tectum.vision.detection.selection import Cells

CROWDING, CROWDED = 2.5, 0.5
"""Log-odds that a box loses inside a stronger one, and the share in it from which it loses any."""


def prior_gain(label: str, cells: Cells, priors: Priors, depth: Depth) -> Array:
    """What both priors add to the log-odds of a class's cells, which is to multiply the odds."""
    expected = [x for x in priors.expectations if x.label == label]
    gain = priors.strength * dynamic_gain(cells.boxes, cells.logits, expected)
    for prior in priors.learnt:
        if prior.label == label and len(gain):
            gain += static_gain(cells.boxes, prior, priors.lens, depth)
    return gain


def prior_map(priors: Priors, depth: Depth) -> Array | None:
    """At each place, the most that any box centred there could gain."""
    lens = priors.lens
    labels = {x.label for x in priors.learnt} | {x.label for x in priors.expectations}
    if not labels or not lens.width:
        return None
    step = max(lens.width // 64, 1)
    middles = (np.mgrid[: lens.height // step, : lens.width // step][::-1] + 0.5) * step
    centres, gains = np.tile(middles.reshape(2, -1).T, 2), []
    for label in sorted(labels)[:4]:
        aspect = next((usual_aspect(x) for x in priors.learnt if x.label == label), 1.0)
        sizes = [(aspect * x, x) for x in np.geomspace(16, lens.height, 16)]
        boxes = as_array([x.box for x in priors.expectations if x.label == label][:12])
        for size in [*sizes, *(boxes[:, 2:] - boxes[:, :2])]:
            cells = Cells(
                centres + np.tile(size, 2) * (-0.5, -0.5, 0.5, 0.5), np.zeros(len(centres))
            )
            gains.append(prior_gain(label, cells, priors, depth))
    return np.max(gains, axis=0).reshape(middles.shape[1:])


def crowding(cells: Cells) -> Array:
    """What a box loses for sharing its place with a stronger one.

    Another detector has made its selection, so its boxes are weakened and never removed.
    """
    size = areas(cells.boxes)
    shared = intersections(cells.boxes, cells.boxes) / np.minimum.outer(size, size).clip(1e-9)
    covered = (shared * (cells.logits[:, None] < cells.logits)).max(axis=1, initial=0)
    return CROWDING * ((covered - CROWDED) / (1 - CROWDED)).clip(0, 1)
