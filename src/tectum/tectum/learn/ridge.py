"""A linear read-out that keeps learning."""

import numpy as np
from scipy.linalg import solve

from tectum.learn.device import Device
from tectum.learn.readout import RunningSums
from tectum.records import Array


class Ridge:
    """Least squares from running sums, with an intercept. Each weight is damped by `ridge` times
    its feature's energy, so the features' scales do not matter."""

    SAVED = ("sums", "weights")

    def __init__(self, features: int, outputs: int, ridge: float) -> None:
        self.sums, self._ridge = RunningSums(features + 1, outputs, Device()), ridge
        self.weights = np.zeros((features + 1, outputs), np.float32)

    def learn(self, inputs: Array, targets: Array) -> None:
        self.sums.add(np.pad(inputs, ((0, 0), (0, 1)), constant_values=1), targets)
        damping = self._ridge * np.append(self.sums.gram.diagonal()[:-1], 0) + 1e-3
        system = self.sums.gram + np.diag(damping)
        self.weights = solve(system, self.sums.moments, assume_a="pos").astype(np.float32)

    def __call__(self, inputs: Array) -> Array:
        return inputs @ self.weights[:-1] + self.weights[-1]
