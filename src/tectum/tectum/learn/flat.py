"""The PROPRE classifier and regressor of one map, as scikit-learn estimators."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import RegressorMixin
from sklearn.utils.validation import check_array, check_consistent_length

from tectum.errors import TectumError
from tectum.learn.estimator import MAX_MAGNITUDE
from tectum.learn.map_views import MapLearner
from tectum.learn.propre import Adaptation, Design, Propre, Readout
from tectum.learn.samples import Batch
from tectum.learn.supervised import Classifier, Supervised
from tectum.learn.topology import Cascade
from tectum.records import Array

FAR_FROM_ZERO = 4096


class _Flat(Supervised, MapLearner):
    adaptation: Adaptation
    horizon: float | None
    device: str

    origin_: Array
    """Taken off all inputs. It is zero but for features, such as a time stamp, that float32
    blurs."""

    @property
    def weights_(self) -> Array:
        return super().weights_ + self.origin_

    @property
    def drift_(self) -> bool:
        """Whether the latest samples were surprising far more often than those before."""
        return bool(self._answers.learner.drift.raised)

    def score_samples(self, X: ArrayLike) -> Array:
        """log P(input), as a density; minus infinity before any learning."""
        inputs = self._inputs(X)
        return (
            self._answers.log_density(inputs) if self._has_learnt else np.full(len(inputs), -np.inf)
        )

    def _inputs(self, X: Any, *, learning: bool = False) -> Array:
        inputs = super()._inputs(X, learning=learning)
        if learning and not self._has_learnt:
            self.origin_ = np.where(np.abs(inputs[0]) > FAR_FROM_ZERO, inputs[0], 0)
        return inputs - self.origin_ if np.count_nonzero(getattr(self, "origin_", 0)) else inputs

    def _design(self, readout: Readout = "linear") -> Design:
        return Design(self.shape, self.adaptation, readout, self.horizon, self.seed_, self.device)

    def _laid_out(self) -> tuple[Array, Array]:
        return self._answers.layer.weights, self._answers.cells

    def _distances(self, inputs: Array) -> Array:
        return self._answers.distances(inputs)

    def _cascade(self) -> Cascade:
        return self._answers.cascade


class PropreClassifier(Classifier, _Flat):
    """Prototypes under a read-out, learnt in one pass without forgetting.

    Distances are Euclidean, so give features comparable scales.

    - `adaptation`: `recruit` gives hard samples units of their own and merges the least missed;
      `kohonen` is the paper's local update.
    - `readout`: `linear` is solved from running sums; `logistic` descends a gradient, as in the
      paper, and so does forget.
    - `horizon`: samples over which the past fades to 1/e, for a world that changes. None keeps all.
    - `search`: `cascade` answers clear cases from a few tiles of the grid.
    - `device`: `cpu`, or `cuda` with the extra `train`.
    """

    def __init__(
        self,
        shape: tuple[int, int] = (10, 10),
        *,
        adaptation: Adaptation = "recruit",
        readout: Readout = "linear",
        horizon: float | None = None,
        search: str = "full",
        device: str = "cpu",
        random_state: Any = 0,
    ) -> None:
        self.shape = shape
        self.adaptation = adaptation
        self.readout = readout
        self.horizon = horizon
        self.search = search
        self.device = device
        self.random_state = random_state

    def class_log_likelihood(self, X: ArrayLike) -> Array:
        """log P(input | class), as a density, in the order of `classes_`."""
        inputs = self._inputs(X)
        if not self._has_learnt:
            return np.empty((len(inputs), 0))
        return self._answers.log_likelihoods(inputs)[:, np.argsort(self.labels_)]

    def sample(
        self, label: Any, count: int = 1, noise: float = 1.0, random_state: Any = None
    ) -> Array:
        """Inputs drawn from P(input | class). With `noise` 0 they are its prototypes."""
        number = self._number(label)
        random = np.random.default_rng(random_state)
        return self._answers.draw(number, count, noise, random) + self.origin_

    def _new_core(self) -> Propre:
        return Propre(self._design(self.readout), self.n_features_in_)


class PropreRegressor(RegressorMixin, _Flat):  # type: ignore[misc]
    """Prototypes under a linear read-out of one or more numbers. See `PropreClassifier`."""

    def __init__(
        self,
        shape: tuple[int, int] = (10, 10),
        *,
        adaptation: Adaptation = "recruit",
        horizon: float | None = None,
        search: str = "full",
        device: str = "cpu",
        random_state: Any = 0,
    ) -> None:
        self.shape = shape
        self.adaptation = adaptation
        self.horizon = horizon
        self.search = search
        self.device = device
        self.random_state = random_state

    def predict(self, X: ArrayLike, return_std: bool = False) -> Any:
        """NaN before any learning. Far from all it has seen, the mean, with the targets' spread."""
        inputs = self._inputs(X)
        if not self._has_learnt:
            values = spreads = np.full(len(inputs), np.nan)
        else:
            shape = (len(inputs), *self.target_shape_)
            values, spreads = (x.reshape(shape) for x in self._answers.values(inputs))
        return (values, spreads) if return_std else values

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags

    def _new_core(self) -> Propre:
        return Propre(self._design(), self.n_features_in_, int(np.prod(self.target_shape_)))

    def _learn(self, inputs: Array, y: Any) -> None:
        self._require(y)
        values = check_array(y, ensure_2d=False, dtype=float, input_name="y")
        check_consistent_length(inputs, values)
        if not self._has_learnt:
            self.target_shape_ = np.array(values.shape[1:], int)
        if values[0].size != np.prod(self.target_shape_) or np.abs(values).max() > MAX_MAGNITUDE:
            raise TectumError(
                f"y needs {np.prod(self.target_shape_)} columns, under {MAX_MAGNITUDE:g}"
            )
        self._begin()
        self._teach(Batch(inputs, np.zeros(len(inputs), np.int64), values.reshape(len(inputs), -1)))
