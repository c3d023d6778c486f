"""Kohonen's online rule, computed exactly in blocks.

Each sample moves every prototype, so the plain rule passes over all weights twice a sample. But
choosing a winner needs only dot products, and those of a block can be kept up to date from its Gram
matrix. The weights are then read by one matrix product a block, and written by another.
"""

from dataclasses import dataclass

import numpy as np

from tectum._util.compiled import kernel
from tectum.learn.device import squared_distances
from tectum.records import Array

BLOCK = 96
SPARSE_SHARE = 0.15
"""Of the units, that a sample may move; it reaches some 100 for each squared unit of radius."""


@dataclass(frozen=True)
class Schedule:
    """A value that falls from `start` to `floor`, halving the gap every `half_life` samples."""

    start: float
    floor: float
    half_life: float
    hyperbolic: bool = False
    """Fall as 1/t instead."""

    def at(self, steps: Array) -> Array:
        age = steps / self.half_life
        share = 1 / (1 + age) if self.hyperbolic else np.exp2(-np.minimum(age, 60))
        return self.floor + (self.start - self.floor) * share


class Sheet:
    """Prototypes on a grid, which learn a map of their input."""

    SAVED = ("weights", "steps")

    def __init__(
        self,
        shape: tuple[int, int],
        weights: Array,
        rate: Schedule,
        radius: Schedule,
        toroidal: bool = False,
    ) -> None:
        self.shape, self.rate, self.radius = shape, rate, radius
        self.toroidal = toroidal
        self.steps = 0
        self.weights = weights

    @classmethod
    def around(cls, sample: Array, shape: tuple[int, int], seed: int, half_life: float) -> "Sheet":
        """A sheet that starts close to one sample, with usual schedules."""
        rate, radius = Schedule(0.5, 0.02, half_life), Schedule(max(*shape, 2) / 4, 0.5, half_life)
        sheet = cls(shape, np.zeros((shape[0] * shape[1], 0)), rate, radius)
        sheet.start_at(sample, seed)
        return sheet

    def start_at(self, sample: Array, seed: int) -> None:
        """Scatter the prototypes closely round a first sample, whose precision they take."""
        noise = np.random.default_rng(seed).normal(size=(len(self.weights), len(sample)))
        self.weights = (sample + 1e-2 * (np.abs(sample).max() or 1) * noise).astype(sample.dtype)

    @property
    def weights(self) -> Array:
        """One prototype a row, the grid being unrolled by rows."""
        return self._weights

    @weights.setter
    def weights(self, weights: Array) -> None:
        self._weights = np.array(weights, order="C")
        self._norms = np.einsum("ij,ij->i", weights, weights)

    def distances(self, samples: Array) -> Array:
        """Squared distance from each sample to each prototype."""
        return squared_distances(samples, self._weights, self._norms)

    def learn(self, samples: Array) -> Array:
        """Learn the samples in order, and give the unit that won each."""
        samples = np.require(samples, self._weights.dtype, ["C", "W"])
        steps = np.arange(self.steps, self.steps + len(samples))
        rates, radii = self.rate.at(steps), self.radius.at(steps)
        winners = np.empty(len(samples), np.int64)
        for start in range(0, len(samples), BLOCK):
            part = slice(start, start + BLOCK)
            block = samples[part]
            dots, gram = block @ self._weights.T, block @ block.T
            shares, kept = _compete(
                dots,
                gram,
                self._norms,
                rates[part],
                radii[part],
                self.shape[1],
                self.toroidal,
                winners[part],
            )
            # Once the radius is small, most shares are zero and a product would waste its time.
            if radii[start] ** 2 * 100 < SPARSE_SHARE * len(kept) or len(block) < 4:
                _blend_sparse(self._weights, self._norms, kept, shares, block)
            else:
                _blend_dense(self._weights, self._norms, kept, shares.T @ block)
        self.steps += len(samples)
        return winners


@kernel("i8(i8, i8, i8, b1)")
def _apart(a: int, b: int, side: int, toroidal: bool) -> int:
    return min(abs(a - b), side - abs(a - b)) if toroidal else abs(a - b)


def _for_floats(signature: str) -> list[str]:
    return [signature.replace("real", real) for real in ("f4", "f8")]


@kernel(
    *_for_floats("(real[:, ::1], real[:, ::1], real[::1], f8[::1], f8[::1], i8, b1, i8[::1])"),
    fastmath=True,
)
def _compete(
    dots: Array,
    gram: Array,
    norms: Array,
    rates: Array,
    radii: Array,
    width: int,
    toroidal: bool,
    winners: Array,
) -> tuple[Array, Array]:
    """Run a block on dot products. Gives each prototype's share of each sample, and of itself."""
    count, units = dots.shape
    height = units // width
    real = dots.dtype.type
    one, two = real(1), real(2)
    # Smaller pulls are lost in rounding, and would only breed slow denormal numbers.
    negligible = np.finfo(dots.dtype).eps
    shares, norms = np.zeros_like(dots), norms.copy()
    across = np.empty(width, dots.dtype)
    for t in range(count):
        own, pull = dots[t], shares[t]
        winner, least = 0, norms[0] - two * own[0]
        for unit in range(1, units):
            if norms[unit] - two * own[unit] < least:
                winner, least = unit, norms[unit] - two * own[unit]
        winners[t] = winner

        falloff = -0.5 / radii[t] ** 2
        for column in range(width):
            nearness = np.exp(falloff * _apart(column, winner % width, width, toroidal) ** 2)
            across[column] = nearness if nearness > negligible else 0
        first, end = units, 0
        for row in range(height):
            nearness = np.exp(falloff * _apart(row, winner // width, height, toroidal) ** 2)
            if nearness > negligible:
                first, end = min(first, row * width), (row + 1) * width
                down, line = real(rates[t] * nearness), pull[row * width : end]
                for column in range(width):
                    line[column] = down * across[column]

        pull, own, near_norms = pull[first:end], own[first:end], norms[first:end]
        for k in range(len(pull)):
            h, rest = pull[k], one - pull[k]
            near_norms[k] = rest * rest * near_norms[k] + h * (two * rest * own[k] + h * gram[t, t])
        for later in range(t + 1, count):
            overlap, ahead = gram[t, later], dots[later, first:end]
            for k in range(len(pull)):
                ahead[k] += pull[k] * (overlap - ahead[k])

    kept = np.ones(units, dots.dtype)
    tiny = real(negligible * negligible)
    for t in range(count - 1, -1, -1):
        pull = shares[t]
        for unit in range(units):
            share = pull[unit] * kept[unit]
            kept[unit] -= share
            pull[unit] = share if share > tiny else real(0)
    return shares, kept


@kernel(*_for_floats("real(real[::1], real, real[::1])"), fastmath=True)
def _blend(prototype: Array, keep: float, added: Array) -> float:
    """Move one prototype, and give its squared norm."""
    real = prototype.dtype.type
    norm = real(0)
    for feature in range(len(prototype)):
        weight = keep * prototype[feature] + added[feature]
        if abs(weight) < real(1e-18):  # denormal numbers are slow
            weight = real(0)
        prototype[feature] = weight
        norm += weight * weight
    return norm


@kernel(*_for_floats("(real[:, ::1], real[::1], real[::1], real[:, ::1])"), fastmath=True)
def _blend_dense(weights: Array, norms: Array, kept: Array, added: Array) -> None:
    for unit in range(len(weights)):
        norms[unit] = _blend(weights[unit], kept[unit], added[unit])


@kernel(
    *_for_floats("(real[:, ::1], real[::1], real[::1], real[:, ::1], real[:, ::1])"), fastmath=True
)
def _blend_sparse(weights: Array, norms: Array, kept: Array, shares: Array, block: Array) -> None:
    added = np.zeros_like(block[0])
    for unit in range(len(weights)):
        moved = False
        for t in range(len(block)):
            share = shares[t, unit]
            if share > 0:
                moved = True
                for feature in range(len(added)):
                    added[feature] += share * block[t, feature]
        if moved:
            norms[unit] = _blend(weights[unit], kept[unit], added)
            added[:] = 0
