"""Telling a fault of the depth sensor from something new to learn."""

import math

import numpy as np

from tectum.records import Array

SURPRISE = 4.0
"""Standard deviations from which a contradiction is believed."""
SAME_FACTOR = 0.12
"""How far the logarithms of several errors may lie from their middle, if they have one cause."""
SAME_LOOK = 0.05
"""The share by which a box may differ between two frames."""


class DistanceGuard:
    """`factor` is that by which depth is off, while it is. A fault begins when distances jump
    though the picture does not, or contradict what is learnt; it ends when they fit again."""

    def __init__(self) -> None:
        self._error = 0.0
        self._looks, self._distances = np.empty((0, 0)), np.empty(0)

    @property
    def factor(self) -> float | None:
        return math.exp(self._error) if self._error else None

    def compare_with_last(self, looks: Array, distances: Array, tolerance: float) -> None:
        """`looks` (n, k) are each object's size and shape in the image."""
        whole = np.isfinite(looks).all(axis=1) & np.isfinite(distances)
        (before, was), looks, distances = (
            (self._looks, self._distances),
            looks[whole],
            distances[whole],
        )
        self._looks, self._distances = looks, distances
        if not (looks.size and before.size):
            return
        now, then = np.nonzero(np.isclose(looks[:, None], before, SAME_LOOK, 0).all(axis=2))
        jumps = np.log(distances[now] / was[then])
        if 2 * len(jumps) >= len(looks) and np.abs(jumps).min() > math.log(tolerance):
            self._error += float(np.median(jumps))
            self._error *= abs(self._error) > math.log(tolerance)

    def compare_with_learnt(
        self, ratios: Array, spreads: Array, named: Array, tolerance: float
    ) -> None:
        """Each familiar object gives its measured over its learnt distance, the spread of that as
        a share, and whether it was taught or trained. One odd object among others that fit is a
        new kind of its class. Other things come in all sizes, so it takes two to show a fault."""
        if not len(ratios):
            return
        witnesses = named if named.any() else ~named
        errors, spreads = np.log(ratios[witnesses]), spreads[witnesses]
        error = float(np.median(errors))
        if self._error and error * np.sign(self._error) < math.log(tolerance) / 2:
            self._error = 0.0
        if np.abs(errors).min() > math.log(tolerance):
            together = len(errors) > 1 and np.abs(errors - error).max() < SAME_FACTOR
            surprise = np.median(errors / spreads) * math.sqrt(len(errors))
            if abs(surprise) > SURPRISE and (together or named.any()):
                self._error = error
