"""Population codes: the place of activity is a value, and its height is the confidence."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from tectum._util.compiled import kernel
from tectum.errors import TectumError
from tectum.records import Array, Axis


@dataclass(frozen=True)
class ScalarCode:
    """A number as a Gaussian bump on a row of neurons that runs from `low` to `high`."""

    low: float
    high: float
    neurons: int = 64
    log: bool = False
    width: float = 1.5
    """Standard deviation of the bump, in neurons."""

    def __post_init__(self) -> None:
        if not (0 if self.log else -np.inf) < self.low < self.high < np.inf or self.neurons < 3:
            raise TectumError(
                f"cannot code {self.low} to {self.high} on {self.neurons} neurons; give a rising "
                "range (above 0 on a log axis) and at least 3 neurons"
            )

    @staticmethod
    def along(axis: Axis, neurons: int) -> "ScalarCode":
        code = AngleCode if axis.kind == "angle" else ScalarCode
        return code(axis.low, axis.high, neurons, log=axis.kind == "log")

    @property
    def axis(self) -> Axis:
        return Axis("log" if self.log else "linear", self.low, self.high)

    def place(self, values: ArrayLike) -> Array:
        """Where values lie on the axis, from 0 to 1. NaN for those off it."""
        values = np.asarray(values, float)
        values = np.where((values >= self.low) & (values <= self.high), values, np.nan)
        if self.log:
            return np.log(values / self.low) / np.log(self.high / self.low)
        return (values - self.low) / (self.high - self.low)

    def value(self, places: Array) -> Array:
        if self.log:
            return self.low * (self.high / self.low) ** places
        return self.low + places * (self.high - self.low)

    def slope(self, places: Array) -> Array:
        """Change of value for a change of place; it turns a spread of one into the other."""
        if self.log:
            return self.value(places) * np.log(self.high / self.low)
        return np.full_like(places, self.high - self.low)

    def encode(self, values: ArrayLike, confidence: ArrayLike = 1.0) -> Array:
        """Activity (..., neurons). NaN, or a value off the axis, leaves the neurons silent."""
        return self.bump(self.place(values), confidence)

    def decode(self, activity: Array) -> tuple[Array, Array]:
        """Value and confidence of the highest bump; NaN and 0 where the neurons are silent."""
        places, confidence = self.peak(activity)
        return self.value(places), confidence

    def bump(self, places: Array, confidence: ArrayLike = 1.0, spread: ArrayLike = 0.0) -> Array:
        span, offsets = self.neurons - 1, self._offsets(places)
        variance = self.width**2 + (np.asarray(spread)[..., None] * span) ** 2
        exponent = -0.5 * offsets**2 / variance
        activity = np.asarray(confidence)[..., None] * np.exp(np.maximum(exponent, -30))
        return np.where(exponent > -30, activity, 0).astype(np.float32)

    def centre(self, activity: Array) -> Array:
        """The centre of mass, for a field's flat-topped bubble. NaN where all is silent."""
        mass = np.where(activity.any(axis=-1), activity.sum(axis=-1), np.nan)
        return activity @ np.linspace(0, 1, self.neurons) / mass

    def _offsets(self, places: Array) -> Array:
        return np.arange(self.neurons) - places[..., None] * (self.neurons - 1)

    def peak(self, activity: Array) -> tuple[Array, Array]:
        """Place and height of the highest bump, read between the neurons."""
        places, heights = _peaks(np.array(activity, float, order="C").reshape(-1, self.neurons))
        return places.reshape(activity.shape[:-1])[()], heights.reshape(activity.shape[:-1])[()]


@kernel("UniTuple(f8[::1], 2)(f8[:, ::1])")
def _peaks(activity: Array) -> tuple[Array, Array]:
    count, last = len(activity), activity.shape[1] - 1
    places, heights = np.full(count, np.nan), np.zeros(count)
    for n, row in enumerate(activity):
        top = row.argmax()
        if not row[top] > 0:
            continue
        middle = min(max(top, 1), last - 1)
        three = row[middle - 1 : middle + 2]
        # The logarithm of a Gaussian is a parabola, which three neurons fix exactly.
        left, centre, right = np.log(np.maximum(three, 1e-30))
        bend, rise = left - 2 * centre + right, (right - left) / 2
        shift = -rise / min(bend, -1e-12) if bend < 0 < three.min() else top - middle
        shift = min(max(shift, -1), 1)
        places[n] = (middle + shift) / last
        heights[n] = np.exp(centre + rise * shift + bend * shift**2 / 2)
    return places, heights


@dataclass(frozen=True)
class AngleCode(ScalarCode):
    """An angle on a ring of neurons, where `high` is `low` again."""

    low: float = -np.pi
    high: float = np.pi

    @property
    def axis(self) -> Axis:
        return Axis("angle", self.low, self.high)

    def place(self, values: ArrayLike) -> Array:
        values = np.asarray(values, float)
        return (
            (np.where(np.isfinite(values), values, np.nan) - self.low) / (self.high - self.low) % 1
        )

    def peak(self, activity: Array) -> tuple[Array, Array]:
        phasor = activity @ np.exp(2j * np.pi * np.arange(self.neurons) / self.neurons)
        places = np.where(activity.any(axis=-1), np.angle(phasor) / (2 * np.pi) % 1, np.nan)
        return places, activity.sum(axis=-1) / (self.width * np.sqrt(2 * np.pi))

    def centre(self, activity: Array) -> Array:
        return self.peak(activity)[0]

    def _offsets(self, places: Array) -> Array:
        return (
            (np.arange(self.neurons) / self.neurons - places[..., None] + 0.5) % 1 - 0.5
        ) * self.neurons


@dataclass(frozen=True)
class ClassCode:
    """Classes on one neuron each, so that every two are equally far apart."""

    labels: tuple[str, ...] = ()

    @property
    def axis(self) -> Axis:
        return Axis("classes", labels=self.labels)

    def including(self, labels: Sequence[str]) -> "ClassCode":
        """This code with a new neuron for each new label; the others keep their places."""
        return ClassCode(tuple(dict.fromkeys((*self.labels, *labels))))

    def index(self, labels: Sequence[str | None]) -> Array:
        """The neuron of each label, or -1."""
        neurons: dict[str | None, int] = {label: i for i, label in enumerate(self.labels)}
        return np.array([neurons.get(label, -1) for label in labels], np.intp)

    def encode(self, labels: Sequence[str | None], confidence: ArrayLike = 1.0) -> Array:
        firing = self.index(labels)[:, None] == np.arange(len(self.labels))
        return (firing * np.asarray(confidence)[..., None]).astype(np.float32)

    def decode(self, activity: Array) -> tuple[list[str | None], Array]:
        """The most active class of each row, or None, and its confidence."""
        confidence = activity.max(axis=-1, initial=0)
        return [self.labels[row.argmax()] if row.any() else None for row in activity], confidence
