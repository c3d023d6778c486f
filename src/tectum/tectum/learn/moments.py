"""Second-order Hebbian links: what fires together under each unit of a SOM, for each class.

Sums of products are all that a linear law needs. Pooled over the units near a query they give a
local one, which reads between the units, reaches a little beyond them, and knows its own error.
"""

import numpy as np

from tectum._util.compiled import kernel
from tectum.records import Array

LEAST_SAMPLES = 5.0
CAPACITY = 200.0
"""Samples that a unit holds for one class. Staring at one thing overwrites only its own unit."""
RESOLUTION = 0.002
"""Share of an axis under which differences mean nothing."""
MINOR_RESOLUTION = 0.01
MINOR_RIDGE = 0.1
FAMILIAR, STRANGE = 2.0, 6.0
"""Standard deviations from a class's mean: where the spread starts to widen, and where it ends."""
DOUBT = 0.3
"""Spread added for each unit of an axis beyond the familiar."""


class LocalMoments:
    """Relates a class and several places on axes (from 0 to 1, NaN where missing).

    The first and the last axis are the principal pair. The others only adjust the law between
    those two: they are damped, and left out where they are far from all that was seen.
    """

    def __init__(self, units: int, axes: int, locality: float) -> None:
        self.locality = locality
        self.sums = np.zeros((0, units, axes + 1, axes + 1))
        self._minor = ~np.isin(np.arange(axes), (0, axes - 1))

    def learn(self, classes: Array, units: Array, places: Array, weights: Array) -> None:
        if (missing := classes.max(initial=-1) + 1 - len(self.sums)) > 0:
            self.sums = np.concatenate([self.sums, np.zeros((missing, *self.sums.shape[1:]))])
        terms = np.column_stack([np.ones(len(places)), places])
        products = weights[:, None, None] * (terms[:, :, None] * terms[:, None])
        for kind, unit, product in zip(classes.tolist(), units.tolist(), products, strict=True):
            cell = self.sums[kind, unit]
            cell += product
            cell *= CAPACITY / max(cell[0, 0], CAPACITY)

    def predict(self, classes: Array, places: Array, axis: int) -> tuple[Array, Array]:
        """Place and spread on one axis, from the class and the others. NaN without a basis."""
        estimate, spread = np.full((2, len(places)), np.nan)
        rows = np.flatnonzero((classes[:, None] == self._known()).any(axis=1))
        if not len(rows):
            return estimate, spread
        places = places[rows]
        places[:, axis] = np.nan
        given, beyond, count, mean, covariance, blur = self._fit(classes[rows], places)
        offset = np.where(given, places - mean, 0)
        inverse = np.linalg.inv(_among(covariance, blur, given))
        shared = covariance[:, axis] * given
        slopes = np.einsum("nij,nj->ni", inverse, shared)
        leverage = np.einsum("ni,nij,nj->n", offset, inverse, offset)
        residual = np.maximum(covariance[:, axis, axis] - (slopes * shared).sum(axis=1), 0)
        variance = residual * (1 + (1 + leverage) / count) + RESOLUTION**2
        variance += DOUBT**2 * (beyond**2).sum(axis=1)

        principal = np.isfinite(places) & ~self._minor
        sound = principal.any(axis=1) & (given | ~principal).all(axis=1)
        estimate[rows[sound]] = (mean[:, axis] + (slopes * offset).sum(axis=1))[sound]
        spread[rows[sound]] = np.sqrt(variance[sound])
        return estimate, spread

    def classify(self, places: Array) -> Array:
        """The probability of each class. All zero where the places fit none of them."""
        scores = np.full((len(places), len(self.sums)), -np.inf)
        present = np.isfinite(places)
        for kind in self._known():
            *_, mean, covariance, blur = self._fit(np.full(len(places), kind), places)
            offset, shape = np.where(present, places - mean, 0), _among(covariance, blur, present)
            surprise = np.einsum("ni,nij,nj->n", offset, np.linalg.inv(shape), offset)
            fits = (surprise < 2 * STRANGE**2) & present.any(axis=1)
            scores[fits, kind] = -0.5 * (surprise + np.linalg.slogdet(shape)[1])[fits]
        likelihoods = np.exp(scores - scores.max(axis=1, keepdims=True, initial=-1e9))
        return likelihoods / np.maximum(likelihoods.sum(axis=1, keepdims=True), 1)

    def _known(self) -> Array:
        return np.flatnonzero(self.sums[:, :, 0, 0].sum(axis=1) >= LEAST_SAMPLES)

    def _fit(self, classes: Array, places: Array) -> tuple[Array, ...]:
        """The usable axes, how far each is beyond the familiar, and the local Gaussian."""
        totals = self.sums.sum(axis=1)
        _, centre, scatter = _gaussian(totals[classes])
        counts, _, scatters = _gaussian(totals[self._known()])
        common = (counts @ scatters.swapaxes(0, 1)) / counts.sum()  # within a class, on average
        variance = np.maximum(np.diagonal(scatter, axis1=1, axis2=2), np.diagonal(common))
        floor = np.where(self._minor, MINOR_RESOLUTION, RESOLUTION) ** 2
        deviation = np.sqrt(variance + floor)
        gap = np.abs(places - centre)
        given = gap < STRANGE * deviation
        beyond = np.where(given & ~self._minor, np.maximum(gap - FAMILIAR * deviation, 0), 0)

        pooled = _pooled(
            self.sums, classes, np.where(given, places, np.nan), deviation, self.locality
        )
        count, mean, covariance = _gaussian(pooled)
        # A class that was seen over a narrow range borrows its slopes from the others.
        own = np.trace(scatter, axis1=1, axis2=2)[:, None, None]
        borrowed = np.maximum(1 - own / max(np.trace(common), 1e-12), 0) * common
        blur = np.where(self._minor, floor + MINOR_RIDGE * variance, floor / 16)
        return given, beyond, count, mean, covariance + borrowed, blur


@kernel("f8[:, :, ::1](f8[:, :, :, :], i8[:], f8[:, :], f8[:, :], f8)", checked=True)
def _pooled(
    sums: Array, classes: Array, places: Array, deviations: Array, locality: float
) -> Array:
    """The sums of each sample's class, over the units near its places."""
    _, units, terms, _ = sums.shape
    pooled, remoteness = np.zeros((len(places), terms, terms)), np.empty(units)
    # Every unit keeps a small say, which steadies the law where the near ones hold little.
    floor = 0.01 * locality**4
    for n, kind in enumerate(classes):
        for unit in range(units):
            count = sums[kind, unit, 0, 0]
            remoteness[unit] = 0 if count > 0 else np.inf
            for axis in range(terms - 1 if count > 0 else 0):
                gap = sums[kind, unit, 0, axis + 1] / max(count, 1e-9) - places[n, axis]
                remoteness[unit] += 0 if np.isnan(gap) else (gap / deviations[n, axis]) ** 2
        least = remoteness.min()
        for unit in range(units):
            if remoteness[unit] < np.inf:
                say = (np.exp((least - remoteness[unit]) / 2 / locality**2) + floor) / (1 + floor)
                for i in range(terms):
                    for j in range(terms):
                        pooled[n, i, j] += say * sums[kind, unit, i, j]
    return pooled


def _gaussian(sums: Array) -> tuple[Array, Array, Array]:
    count = sums[:, 0, 0]
    mean = sums[:, 0, 1:] / count[:, None]
    return count, mean, sums[:, 1:, 1:] / count[:, None, None] - mean[:, :, None] * mean[:, None]


def _among(covariance: Array, blur: Array, used: Array) -> Array:
    """The blurred covariance of the used axes, with the identity in place of the others."""
    diagonal = np.where(used, blur, 1)[:, None] * np.eye(used.shape[1])
    return covariance * (used[:, :, None] & used[:, None]) + diagonal
