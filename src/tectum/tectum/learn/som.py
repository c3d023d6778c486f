"""Self-organising maps, plain and gated by predictability, as scikit-learn estimators."""

from numbers import Real
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import TransformerMixin
from sklearn.utils._param_validation import Interval, StrOptions
from sklearn.utils.validation import check_array, check_consistent_length

from tectum.errors import TectumError
from tectum.learn.gating import GatedSheet, MutualSheets
from tectum.learn.kohonen import Schedule, Sheet
from tectum.learn.map_views import MapLearner
from tectum.records import Array

MAX_CLASSES = 64
POSITIVE = Interval(Real, 0, None, closed="neither")


class SOM(TransformerMixin, MapLearner):  # type: ignore[misc]
    """Kohonen's self-organising map, learnt one sample after another.

    The rate and the radius (in units; by default a quarter of the longer side) fall towards their
    floors, so the map never freezes: the gap halves every `half_life` samples (by default twice the
    number of units) or, with `decay="hyperbolic"`, falls as 1/t. A `toroidal` map has no edges.
    `search="cascade"` looks for winners tile by tile. Float32 input is learnt twice as fast.
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        "rate": [Interval(Real, 0, 1, closed="right")],
        "rate_floor": [Interval(Real, 0, 1, closed="both")],
        "radius": [POSITIVE, None],
        "radius_floor": [POSITIVE],
        "half_life": [POSITIVE, None],
        "decay": [StrOptions({"exponential", "hyperbolic"})],
        "search": [StrOptions({"full", "cascade"})],
    }

    def __init__(
        self,
        shape: tuple[int, int] = (10, 10),
        *,
        rate: float = 0.5,
        rate_floor: float = 0.02,
        radius: float | None = None,
        radius_floor: float = 0.5,
        half_life: float | None = None,
        decay: str = "exponential",
        toroidal: bool = False,
        search: str = "full",
        random_state: Any = 0,
    ) -> None:
        self.shape = shape
        self.rate = rate
        self.rate_floor = rate_floor
        self.radius = radius
        self.radius_floor = radius_floor
        self.half_life = half_life
        self.decay = decay
        self.toroidal = toroidal
        self.search = search
        self.random_state = random_state

    def schedules(self) -> tuple[Schedule, Schedule]:
        """Of the rate and the radius; `at(steps)` gives their values."""
        half_life = self.half_life or 2 * int(np.prod(self.shape))
        hyperbolic = self.decay == "hyperbolic"
        radius = self.radius or max(max(self.shape) / 4, self.radius_floor)
        return (
            Schedule(self.rate, self.rate_floor, half_life, hyperbolic),
            Schedule(radius, self.radius_floor, half_life, hyperbolic),
        )

    def transform(self, X: ArrayLike) -> Array:
        """The distance from each sample to each prototype; NaN before any learning."""
        inputs = self._inputs(X)
        if not self._has_learnt:
            return np.full((len(inputs), np.prod(self.shape)), np.nan)
        return np.sqrt(self._distances(inputs))

    def predict(self, X: ArrayLike) -> Array:
        """The winning cell of each sample."""
        return self.winners(X)

    @property
    def _sheet(self) -> Sheet:
        return self.core_

    def _new_sheet(self, features: int) -> Sheet:
        weights = np.zeros((np.prod(self.shape), features))
        return Sheet(self.shape, weights, *self.schedules(), self.toroidal)

    def _new_core(self) -> Any:
        return self._new_sheet(self.n_features_in_)

    def _learn(self, inputs: Array, y: Any) -> None:
        if not self._has_learnt:
            self._begin()
            self._sheet.start_at(inputs[0], self.seed_)
        self.core_.learn(inputs)

    def _laid_out(self) -> tuple[Array, Array]:
        return self._sheet.weights, np.arange(len(self._sheet.weights))

    def _distances(self, inputs: Array) -> Array:
        return self._sheet.distances(inputs)


class GatedSOM(SOM):
    """A SOM that learns only what a reference predicts, so what is random loses its neurons.

    `y` is the reference: a class number, or a row of non-negative activity, for each sample.
    """

    def predictability(self, X: ArrayLike, y: ArrayLike) -> Array:
        """From 0 to 1: how like each sample is what its reference leads the map to expect."""
        inputs = self._inputs(X)
        reference = self._reference(y, inputs)
        if not self._has_learnt:
            return np.zeros(len(inputs))
        return self.core_.predictability(inputs, self.core_.as_reference(reference))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags

    @property
    def _sheet(self) -> Sheet:
        return self.core_.sheet

    def _new_core(self) -> Any:
        return GatedSheet(self._new_sheet(self.n_features_in_), self.reference_width_)

    def _reference(self, y: Any, inputs: Array) -> Array:
        if y is None:
            raise TectumError(
                f"{type(self).__name__} requires y to be passed, but the target y is None"
            )
        reference = check_array(
            y, ensure_2d=False, dtype=float, input_name="y", ensure_non_negative=True
        )
        check_consistent_length(inputs, reference)
        if reference.ndim == 1:
            if reference.max() >= MAX_CLASSES:
                raise TectumError(f"a class number must be under {MAX_CLASSES}; number them from 0")
            reference = (reference.astype(int)[:, None] == np.arange(MAX_CLASSES)).astype(float)
        if reference.shape[1] != getattr(self, "reference_width_", reference.shape[1]):
            raise TectumError(f"y has {reference.shape[1]} columns; give {self.reference_width_}")
        return reference

    def _learn(self, inputs: Array, y: Any) -> None:
        reference = self._reference(y, inputs)
        if not self._has_learnt:
            self.reference_width_ = reference.shape[1]
            self._begin()
            self.core_.start_at(inputs[0], reference[0], self.seed_)
        self.core_.learn(inputs, reference)


class MutualSOM(GatedSOM):
    """Two maps, one on `X` and one on `y`, each of which learns only what the other predicts.

    Answers are those of the map on `X`; the other's prototypes are `other_weights_`.
    """

    @property
    def other_weights_(self) -> Array:
        return self.core_.other.sheet.weights.reshape(*self.shape, -1)

    def _new_core(self) -> Any:
        return MutualSheets(
            self._new_sheet(self.n_features_in_), self._new_sheet(self.reference_width_)
        )
