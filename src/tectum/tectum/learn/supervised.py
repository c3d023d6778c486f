"""What the supervised PROPRE estimators share."""

from numbers import Integral, Real
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import ClassifierMixin
from sklearn.utils._param_validation import Interval, StrOptions
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, check_consistent_length, column_or_1d

from tectum.errors import TectumError
from tectum.learn.answers import Answers, in_chunks
from tectum.learn.estimator import Learner
from tectum.learn.samples import Batch
from tectum.records import Array


class Supervised(Learner):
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


class Classifier(ClassifierMixin, Supervised):  # type: ignore[misc]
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
