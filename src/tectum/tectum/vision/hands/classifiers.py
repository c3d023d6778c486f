"""What tells postures apart: PROPRE, or one of the thesis's classifiers from scikit-learn."""

import warnings
from typing import Any, Literal

import numpy as np

from tectum.learn.answers import Answers
from tectum.learn.propre import Design, Propre
from tectum.learn.samples import Batch
from tectum.records import Array

Learner = Literal["propre", "mlp", "svm", "stacked", "temporal"]
GAIN = 4.0
"""Brings the descriptors' differences to the scale that scikit-learn's defaults are made for."""


class Classifier:
    """Classes are numbered from 0, in the order in which they come."""

    def __init__(self, learner: Learner, features: int) -> None:
        self._learner = learner
        self.samples, self.labels = np.empty((0, features), np.float32), np.empty(0, np.int64)
        self._propre = Propre(Design((22, 22)), features)
        self._model: Any = None
        self._last: Array | None = None

    def learn(self, samples: Array, labels: Array) -> None:
        """PROPRE adds them to what it knows; the others are trained anew on all."""
        self.samples = np.vstack([self.samples, samples])
        self.labels = np.append(self.labels, labels)
        self.norms = (self.samples**2).sum(axis=1)
        if self._learner == "propre":
            self._propre.learn(Batch(samples, labels, np.empty((len(labels), 0))))
            self._model = Answers(self._propre)
            self._model.probabilities(samples[:1])  # so that no frame waits for the read-out
        elif self.labels.any():
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")  # that a perceptron could have gone on longer
                self._model = _fitted(self._learner, GAIN * self.samples, self.labels)
        self._last = None

    def probabilities(self, sample: Array) -> Array:
        if not self.labels.any():
            return np.ones(1)
        if self._learner == "propre":
            return self._model.probabilities(sample[None])[0]
        inputs = GAIN * sample[None]
        if self._learner == "svm":
            return self._model.predict_proba(inputs)[0]
        first, second = self._model
        estimate = first.predict_proba(inputs)
        if self._learner == "temporal":
            estimate, self._last = estimate if self._last is None else self._last, estimate
        return (second.predict_proba(np.hstack([inputs, estimate])) if second else estimate)[0]


def _fitted(learner: Learner, inputs: Array, labels: Array) -> Any:
    """An SVM; or a perceptron, and the second one that also reads its estimates."""
    from sklearn.calibration import CalibratedClassifierCV
    from sklearn.model_selection import cross_val_predict
    from sklearn.neural_network import MLPClassifier
    from sklearn.svm import SVC

    if learner == "svm":
        return CalibratedClassifierCV(SVC(C=10), cv=3, ensemble=False).fit(inputs, labels)
    first, second = (MLPClassifier((64,), max_iter=150, random_state=0) for _ in range(2))
    if learner == "mlp":
        return first.fit(inputs, labels), None
    estimates = cross_val_predict(first, inputs, labels, cv=3, method="predict_proba")
    if learner == "temporal":
        # Postures change now and then, which a recording of one posture does not show.
        random, estimates = np.random.default_rng(0), np.roll(estimates, 1, axis=0)
        changed = random.random((len(labels), 1)) < 0.3
        estimates = np.where(changed, random.permutation(estimates), estimates)
    return first.fit(inputs, labels), second.fit(np.hstack([inputs, estimates]), labels)
