"""The self-organising map, as a scikit-learn estimator."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from tectum.errors import TectumError
from tectum.learn.kohonen import Schedule, Sheet
from tectum.records import Array


class SOM(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Kohonen's self-organising map, learnt one sample after another.

    The rate and the radius (in units; by default a quarter of the longer side) fall towards their
    floors, halving the gap every `half_life` samples, so the map never freezes. Float32 input is
    learnt in float32, which is twice as fast.
    """

    def __init__(
        self,
        shape: tuple[int, int] = (10, 10),
        *,
        rate: float = 0.5,
        rate_floor: float = 0.02,
        radius: float | None = None,
        radius_floor: float = 0.5,
        half_life: float | None = None,
        random_state: int | None = 0,
    ) -> None:
        self.shape = shape
        self.rate = rate
        self.rate_floor = rate_floor
        self.radius = radius
        self.radius_floor = radius_floor
        self.half_life = half_life
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: Any = None) -> "SOM":
        """Start afresh, and learn the samples once, in order."""
        samples = validate_data(self, X, dtype=[np.float64, np.float32])
        self.sheet_ = self._new_sheet(samples)
        self.sheet_.learn(samples)
        return self

    def partial_fit(self, X: ArrayLike, y: Any = None) -> "SOM":
        if not hasattr(self, "sheet_"):
            return self.fit(X)
        self.sheet_.learn(self._samples(X))
        return self

    @property
    def weights_(self) -> Array:
        """The prototypes, as (rows, columns, features)."""
        return self.sheet_.weights.reshape(*self.sheet_.shape, -1)

    def transform(self, X: ArrayLike) -> Array:
        """The distance from each sample to each prototype."""
        samples = self._samples(X)
        return np.sqrt(self.sheet_.distances(samples))

    def predict(self, X: ArrayLike) -> Array:
        """The winning unit of each sample, as row * columns + column."""
        return self.transform(X).argmin(axis=1)

    def quantization_error(self, X: ArrayLike) -> float:
        """The mean distance from a sample to its winner."""
        return float(self.transform(X).min(axis=1).mean())

    def _samples(self, X: ArrayLike) -> Array:
        check_is_fitted(self)
        return validate_data(self, X, dtype=self.sheet_.weights.dtype, reset=False)

    def _new_sheet(self, samples: Array) -> Sheet:
        rows, columns = self.shape
        radius = max(max(rows, columns) / 4, self.radius_floor)
        radius = radius if self.radius is None else self.radius
        half_life = 2 * rows * columns if self.half_life is None else self.half_life
        if min(rows, columns, radius, self.radius_floor, half_life) <= 0:
            raise TectumError("shape, radius, radius_floor and half_life must be positive")
        if not (0 < self.rate <= 1 and 0 <= self.rate_floor <= 1):
            raise TectumError("rate and rate_floor must lie between 0 and 1")
        noise = check_random_state(self.random_state).normal(
            size=(rows * columns, samples.shape[1])
        )
        weights = samples[0] + 1e-2 * (np.abs(samples[0]).max() or 1) * noise
        return Sheet(
            (rows, columns),
            weights.astype(samples.dtype),
            Schedule(self.rate, self.rate_floor, half_life),
            Schedule(radius, self.radius_floor, half_life),
        )
