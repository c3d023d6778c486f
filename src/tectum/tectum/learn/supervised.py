"""The PROPRE classifiers and regressor, as scikit-learn estimators."""

from numbers import Integral, Real
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.utils._param_validation import Interval, StrOptions
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, check_consistent_length, column_or_1d

from tectum.errors import TectumError
from tectum.learn.answers import Answers, in_chunks
from tectum.learn.deep import Deep, DeepAnswers
from tectum.learn.device import Device
from tectum.learn.estimator import MAX_MAGNITUDE, Learner, check_shape
from tectum.learn.map_views import MapLearner
from tectum.learn.patches import PatchLayer
from tectum.learn.propre import Adaptation, Design, Propre, Readout
from tectum.learn.samples import Batch
from tectum.learn.topology import Cascade
from tectum.records import Array

FAR_FROM_ZERO = 4096


class _Supervised(Learner):
    ANSWERS: ClassVar[Any] = Answers
    _parameter_constraints: ClassVar[dict[str, Any]] = {
        "adaptation": [StrOptions({"recruit", "kohonen"})],
        "readout": [StrOptions({"linear", "logistic"})],
        "horizon": [Interval(Real, 100, None, closed="left"), None],
        "search": [StrOptions({"full", "cascade"})],
        "patch": [Interval(Integral, 2, 32, closed="both")],
        "pooling": [Interval(Integral, 1, None, closed="left")],
        "device": [str],
    }

    def outlier_score(self, X: ArrayLike) -> Array:
        """From 0 for a sample like those learnt to 1 for one like none; 1 before any learning."""
        inputs = self._inputs(X)
        return self._answers.novelty(inputs) if self._has_learnt else np.ones(len(inputs))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags

    @property
    def _answers(self) -> Any:
        # Kept beside the core, so that answering changes none of the estimator's attributes.
        if getattr(self.core_, "answers", None) is None:
            self.core_.answers = self.ANSWERS(self.core_)
        return self.core_.answers

    def _teach(self, batch: Batch) -> None:
        self.core_.answers = None
        self.core_.learn(batch)

    def _require(self, y: Any) -> None:
        if y is None:
            raise TectumError(
                f"{type(self).__name__} requires y to be passed, but the target y is None"
            )


class _Classifier(ClassifierMixin, _Supervised):  # type: ignore[misc]
    labels_: Array
    """The classes in the order in which they came."""
    search: str

    @property
    def classes_(self) -> Array:
        return np.sort(self.labels_)

    def predict(self, X: ArrayLike) -> Array:
        """The likeliest class of each sample; None before any learning."""
        inputs = self._inputs(X)
        if not self._has_learnt:
            return np.full(len(inputs), None)
        answers, cascaded = self._answers, self.search == "cascade"
        return self.labels_[
            in_chunks(lambda x: answers.classify(x, cascaded=cascaded), inputs, 10_000)
        ]

    def predict_proba(self, X: ArrayLike) -> Array:
        """P(class | input) in the order of `classes_`, given that the input is of a known class."""
        inputs = self._inputs(X)
        if not self._has_learnt:
            return np.empty((len(inputs), 0))
        return self._answers.probabilities(inputs)[:, np.argsort(self.labels_)]

    def forget(self, label: Any) -> None:
        """Erase a class. Where it was, inputs become outliers."""
        number = self._number(label)
        if len(self.labels_) == 1:
            self._reset()
            return
        self.core_.answers = None
        self.core_.forget(number)
        self.labels_ = np.delete(self.labels_, number)

    def _number(self, label: Any) -> int:
        known = self.labels_.tolist() if self._has_learnt else []
        if label not in known:
            raise TectumError(f"there is no class {label!r}; the classes are {known}")
        return known.index(label)

    def _learn(self, inputs: Array, y: Any) -> None:
        self._require(y)
        known = self.labels_.tolist() if self._has_learnt else []
        numbers = {label: number for number, label in enumerate(known)}
        plain = isinstance(y, np.ndarray | list) and np.shape(y) == (len(inputs),)
        if not (plain and len(y) < 100 and all(label in numbers for label in y)):
            y = column_or_1d(check_array(y, ensure_2d=False, dtype=None, input_name="y"), warn=True)
            check_consistent_length(inputs, y)
            check_classification_targets(y)
            names = list(dict.fromkeys(known + y.tolist()))
            if len({isinstance(name, str) for name in names}) > 1:
                raise TectumError("labels mix texts and numbers; give one kind")
            numbers = {name: number for number, name in enumerate(names)}
            self.labels_ = np.array(names)
        self._begin()
        labels = np.array([numbers[label] for label in np.asarray(y).tolist()])
        self._teach(Batch(inputs, labels, np.empty((len(inputs), 0))))


class _Flat(_Supervised, MapLearner):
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


class PropreClassifier(_Classifier, _Flat):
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


class DeepPropreClassifier(_Classifier):
    """Small maps on the patches of grey images (n, height, width), under a read-out.

    - `shape`: of each patch map. `patch`: the side of its receptive field, in pixels.
    - `shared`: one map for all patches, pooled on `pooling` cells a side; or one for each field.
    - `top_shape`: puts a flat PROPRE map on top, where `search` applies. None reads out linearly.
    """

    ANSWERS = DeepAnswers
    image_shape_: Array

    def __init__(
        self,
        shape: tuple[int, int] = (12, 12),
        *,
        patch: int = 5,
        shared: bool = True,
        pooling: int = 4,
        top_shape: tuple[int, int] | None = None,
        search: str = "full",
        device: str = "cpu",
        random_state: Any = 0,
    ) -> None:
        self.shape = shape
        self.patch = patch
        self.shared = shared
        self.pooling = pooling
        self.top_shape = top_shape
        self.search = search
        self.device = device
        self.random_state = random_state

    @property
    def weights_(self) -> Array:
        """The patch prototypes, as (maps, rows, columns, pixels)."""
        prototypes = self._answers.learner.layer.prototypes
        return prototypes.reshape(len(prototypes), *self.shape, -1)

    @property
    def weight_count_(self) -> int:
        """The numbers that prediction needs."""
        learner = self._answers.learner
        above = learner.top.layer.weights.size + learner.top.weights.size if learner.top else 0
        return int(learner.layer.filters.size + learner.sums.moments.size + above)

    def _inputs(self, X: Any, *, learning: bool = False) -> Array:
        """Rows (n, width) are taken as images one pixel high."""
        if not hasattr(X, "shape"):
            X = np.asarray(X)
        shape = tuple(X.shape)
        size = shape[1:] if len(shape) == 3 else (1, *shape[1:])
        if len(shape) == 3:
            if self._has_learnt and size != tuple(self.image_shape_):
                raise TectumError(
                    f"the images are {size}; give {tuple(self.image_shape_.tolist())}"
                )
            X = np.reshape(X, (shape[0], shape[1] * shape[2]))
        inputs = super()._inputs(X, learning=learning)
        if learning and not self._has_learnt:
            self.image_shape_ = np.array(size)
        return inputs

    def _new_core(self) -> Deep:
        top = None
        if self.top_shape is not None:
            check_shape(self.top_shape)
            top = Design(self.top_shape, seed=self.seed_, device=self.device)
        size = tuple(self.image_shape_.tolist())
        layer = PatchLayer(
            size, self.patch, self.shape, self.shared, self.pooling, Device(self.device)
        )
        return Deep(layer, self.n_features_in_, self.seed_, top)
