"""A particle filter on one box's position and scale."""

import numpy as np

from tectum._util.compiled import kernel
from tectum.records import Array

PARTICLES = 24
NOISE = np.array([0.03, 0.04, 0.07, 0.06])
"""Of a detector's column and row, in box sizes, and of its log width and height."""
AGILITY = np.array([0.25, 0.1, 0.04, 0.04])
"""How far the speed of each wanders in a second."""
SHAKE = np.array([0.06, 0.06, 0.05, 0.05])
"""And how far each wanders by itself, as under a camera that is carried."""
FIRST_SPEED = np.array([1.0, 0.3, 0.1, 0.1])
SWERVES, SWERVE = 1.0, 6.0
"""A second; and how many times the usual agility and shake a swerve has."""
PLACE, SPEED, PLACE_VARIANCE, COVARIANCE, SPEED_VARIANCE = range(5)


class BoxFilter:
    """Each particle is one guess at when the object swerved, and carries the Kalman filter that
    follows from it. A few dozen then do what thousands of plain ones would."""

    def __init__(self, box: Array, random: np.random.Generator) -> None:
        self._random = random
        self._particles = np.zeros((PARTICLES, 4, 5))
        self.box, self.drift = box, np.zeros(4)
        """The best guess, and the pixels a second of each edge."""
        _start(self._particles, box)

    def update(self, elapsed: float, carried: Array, seen: Array, doubt: float) -> None:
        """`carried` is the last `box` after the camera's motion; `doubt` scales the noise."""
        chances = self._random.random(PARTICLES + 1)
        self.box, self.drift = _step(
            self._particles, self.box, carried, seen, elapsed, doubt, chances
        )


@kernel("UniTuple(f8[::1], 2)(f8[::1])")
def _coordinates(box: Array) -> tuple[Array, Array]:
    """Column, row, log width and log height; and the unit in which each one's noise is given."""
    width, height = max(box[2] - box[0], 1.0), max(box[3] - box[1], 1.0)
    size = np.sqrt(width * height)
    middle = ((box[0] + box[2]) / 2, (box[1] + box[3]) / 2)
    return np.array((*middle, np.log(width), np.log(height))), np.array((size, size, 1.0, 1.0))


@kernel("void(f8[:, :, ::1], f8[::1])")
def _start(particles: Array, box: Array) -> None:
    place, unit = _coordinates(box)
    particles[:, :, PLACE] = place
    particles[:, :, PLACE_VARIANCE] = (NOISE * unit) ** 2
    particles[:, :, SPEED_VARIANCE] = (FIRST_SPEED * unit) ** 2


@kernel("UniTuple(f8[::1], 2)(f8[:, :, ::1], f8[::1], f8[::1], f8[::1], f8, f8, f8[::1])")
def _step(
    particles: Array,
    last: Array,
    carried: Array,
    seen: Array,
    elapsed: float,
    doubt: float,
    chances: Array,
) -> tuple[Array, Array]:
    measured, unit = _coordinates(seen)
    shift = _coordinates(carried)[0] - _coordinates(last)[0]
    count, fit = len(particles), np.zeros(len(particles))
    for n in range(count):
        swerve = SWERVE if chances[n + 1] < max(SWERVES * elapsed, 2 / PARTICLES) else 1.0
        for axis in range(4):
            place, speed, pp, ps, ss = particles[n, axis]
            wander = elapsed * (swerve * unit[axis]) ** 2
            push = wander * AGILITY[axis] ** 2
            pp += elapsed * (2 * ps + elapsed * (ss + push / 3)) + wander * SHAKE[axis] ** 2
            ps, ss = ps + elapsed * (ss + push / 2), ss + push
            place += shift[axis] + speed * elapsed
            spread = pp + (doubt * NOISE[axis] * unit[axis]) ** 2 + 1e-12
            error = measured[axis] - place
            # Student's t, so that one stray box does not pass for a swerve.
            fit[n] -= 2.5 * np.log1p(error**2 / spread / 4) + 0.5 * np.log(spread)
            particles[n, axis, PLACE] = place + pp / spread * error
            particles[n, axis, SPEED] = speed + ps / spread * error
            particles[n, axis, PLACE_VARIANCE] = pp * (1 - pp / spread)
            particles[n, axis, COVARIANCE] = ps * (1 - pp / spread)
            particles[n, axis, SPEED_VARIANCE] = ss - ps * ps / spread
    weights = np.exp(fit - fit.max())
    weights /= weights.sum()
    mean = np.zeros((4, 2))
    for n in range(count):
        for axis in range(4):
            mean[axis, PLACE] += weights[n] * particles[n, axis, PLACE]
            mean[axis, SPEED] += weights[n] * particles[n, axis, SPEED]
    drawn = np.searchsorted(np.cumsum(weights), (chances[0] + np.arange(count)) / count)
    particles[:] = particles[np.minimum(drawn, count - 1)]
    middle, half = mean[:2, PLACE], np.exp(mean[2:, PLACE]) / 2
    speed, growth = mean[:2, SPEED], half * mean[2:, SPEED]
    return (
        np.concatenate((middle - half, middle + half)),
        np.concatenate((speed - growth, speed + growth)),
    )
