"""Static context: in which places, sizes and surroundings a class is found."""

from collections.abc import Mapping

import numpy as np

from tectum._util.compiled import kernel
from tectum.learn.codes import ScalarCode
from tectum.records import Array, Camera, Depth, Frame, StaticPrior
from tectum.vision.quantities import camera_key

NEURONS = 48
RANGES = {
    "column": (-1.2, 1.2),
    "row": (-0.6, 0.6),
    "size": (-1.5, 1.5),
    "aspect": (-2.5, 2.0),
    "distance": (-1.5, 5.0),
    "height": (-3.5, 3.0),
    "elevation": (-2.0, 3.0),
    "free area": (-1.0, 5.0),
}
"""Column and row of the foot are over the focal length. Size is the height against the usual one
at that place; it, aspect, distance and metric height are logarithms. Elevation of the foot, and
the gap from it down to the free area, are in box heights."""
TRUST = np.array([0.2, 0.2, 1.2, 0.3, 0.2, 0.5, 0.5, 0.4])
"""The quantities overlap, so their evidence is not counted in full."""
LOWS, HIGHS = np.array(list(RANGES.values())).T.copy()
CODE = ScalarCode(0, 1, NEURONS, width=1.2)
BUMPS = CODE.encode(np.linspace(0, 1, NEURONS)).astype(float)
BUMPS /= BUMPS.sum(axis=1, keepdims=True)
HORIZON = 3000.0
"""Sightings over which the past fades."""
PRIOR_SIGHTINGS, CLUTTER, SMOOTHING = 30.0, 30.0, 0.1
LOWEST_GAIN, HIGHEST_GAIN = -3.0, 1.0


def mounting(frame: Frame) -> str:
    """What static context is filed under. Uncalibrated, a camera is told by its shape."""
    shape = () if frame.camera or frame.image is None else frame.image.shape[:2]
    return camera_key(frame) + (f" {shape[1] / shape[0]:.2f}" if shape else "")


class StaticContext:
    """Hebbian links from `object` and from `background` to the population code of each quantity.

    Read from the identity's side they are the expected distributions, whose ratio is the prior.
    """

    SAVED = ("links", "sums")

    def __init__(self) -> None:
        self.links = np.zeros((2, len(RANGES), NEURONS))
        self.sums = np.zeros((4, 4))
        """Of row, column, 1 and height, for the line that gives the usual height."""

    @classmethod
    def restored(cls, arrays: Mapping[str, Array], prefix: str = "") -> "StaticContext":
        context = cls()
        context.links[:], context.sums[:] = (arrays[prefix + name] for name in cls.SAVED)
        return context

    def learn(self, boxes: Array, likelihoods: Array, lens: Camera, depth: Depth) -> None:
        """From boxes, and the probability that each is of the class."""
        fading = np.exp(-likelihoods.sum() / HORIZON)
        foot_column, foot_row, height = _placed(boxes, lens)
        terms = np.array([foot_row, foot_column, np.ones(len(boxes)), height])
        # Errors are relative, and a doubtful box must not bend the line.
        self.sums = fading * self.sums + (terms * (likelihoods**4 / height**2)) @ terms.T
        self.links *= fading
        _associate(self.links, places(boxes, self._perspective(), lens, depth), likelihoods)

    def prior(self, label: str, strength: float) -> StaticPrior:
        objects, background = self.links @ BUMPS
        count, others = (x.sum(axis=1, keepdims=True) for x in (objects, background))
        usual = (background + CLUTTER / NEURONS) / (others + CLUTTER)
        expected = (objects + PRIOR_SIGHTINGS * usual) / (count + PRIOR_SIGHTINGS)
        floor = SMOOTHING / NEURONS
        gains = strength * TRUST[:, None] * np.log((expected + floor) / (usual + floor))
        return StaticPrior(label, tuple(self._perspective().tolist()), gains.astype(np.float32))

    def _perspective(self) -> Array:
        # Until boxes have been seen in many places, their height is taken to be the same in all.
        ridge = np.diag([1e-5, 1e-2, 1e-9]) * self.sums[2, 2] + 1e-9 * np.eye(3)
        return np.linalg.solve(self.sums[:3, :3] + ridge, self.sums[:3, 3])


def static_gain(boxes: Array, prior: StaticPrior, lens: Camera, depth: Depth) -> Array:
    """Back-projection: each quantity of a cell is replaced by the prior's gain for it."""
    gain = _look_up(prior.gains, places(boxes, np.array(prior.perspective), lens, depth))
    return gain.clip(LOWEST_GAIN, HIGHEST_GAIN)


def usual_aspect(prior: StaticPrior) -> float:
    gains = prior.gains[list(RANGES).index("aspect")]
    return float(np.exp(np.linspace(*RANGES["aspect"], len(gains))[gains.argmax()]))


def places(boxes: Array, perspective: Array, lens: Camera, depth: Depth) -> Array:
    """Where each quantity (quantities, boxes) lies on its neurons; NaN if no sensor gives it."""
    column, row, height = _placed(boxes, lens)
    values = np.full((len(RANGES), len(boxes)), np.nan)
    usual = np.maximum(perspective[0] * row + perspective[1] * column + perspective[2], 1e-4)
    width = np.maximum(boxes[:, 2] - boxes[:, 0], 1) / lens.fx
    values[:4] = column, row, np.log(height / usual), np.log(width / height)
    if depth.metres is not None and depth.camera is not None:
        cells = boxes * (depth.camera.width / lens.width)
        distance = _distances(depth.metres, cells)
        values[4:6] = np.log(distance), np.log(distance * height)
        if depth.supports and depth.free is not None:
            (x, y, z), offset = depth.supports[0].normal, depth.supports[0].offset
            values[6] = (x * column + y * row + z + offset / distance) / height
            values[7] = _gaps(depth.free, cells)
    return ((values - LOWS[:, None]) / (HIGHS - LOWS)[:, None]).clip(0, 1) * (NEURONS - 1)


def _placed(boxes: Array, lens: Camera) -> tuple[Array, Array, Array]:
    left, top, right, bottom = boxes.T
    column, row = ((left + right) / 2 - lens.cx) / lens.fx, (bottom - lens.cy) / lens.fy
    return column, row, np.maximum(bottom - top, 1) / lens.fy


@kernel("f8[::1](f4[:, ::1], f8[:, :])")
def _distances(metres: Array, boxes: Array) -> Array:
    """The median of nine readings round the middle of each box."""
    out, readings = np.full(len(boxes), np.nan), np.empty(9)
    for n in range(len(boxes)):
        left, top, right, bottom = boxes[n]
        count = 0
        for k in range(9):
            row = int(top + (0.35 + 0.15 * (k // 3)) * (bottom - top))
            column = int(left + (0.35 + 0.15 * (k % 3)) * (right - left))
            if 0 <= row < len(metres) and 0 <= column < metres.shape[1] and metres[row, column] > 0:
                readings[count], count = metres[row, column], count + 1
        if count:
            out[n] = np.median(readings[:count])
    return out


@kernel("f8[::1](u1[:, ::1], f8[:, :])")
def _gaps(free: Array, boxes: Array) -> Array:
    """From each box's foot down to where the free area begins; negative if within the box."""
    out = np.full(len(boxes), np.inf)
    for n in range(len(boxes)):
        left, top, right, bottom = boxes[n]
        for share in (0.1, 0.5, 0.9):
            column = min(max(int(left + share * (right - left)), 0), free.shape[1] - 1)
            for row in range(min(max(int(top), 0), len(free)), len(free)):
                if free[row, column]:
                    out[n] = min(out[n], (row - bottom) / max(bottom - top, 1.0))
                    break
    return out


@kernel("void(f8[:, :, ::1], f8[:, ::1], f8[::1])")
def _associate(links: Array, places: Array, likelihoods: Array) -> None:
    for quantity in range(len(places)):
        for n in range(places.shape[1]):
            if places[quantity, n] >= 0:
                neuron = round(places[quantity, n])
                links[0, quantity, neuron] += likelihoods[n]
                links[1, quantity, neuron] += 1 - likelihoods[n]


@kernel("f8[::1](f4[:, ::1], f8[:, ::1])")
def _look_up(gains: Array, places: Array) -> Array:
    total = np.zeros(places.shape[1])
    for quantity in range(min(len(places), len(gains))):
        for n in range(places.shape[1]):
            place, table = places[quantity, n], gains[quantity]
            if place >= 0:
                low = min(int(place), len(table) - 2)
                total[n] += table[low] + (place - low) * (table[low + 1] - table[low])
    return total
