"""Hebbian links between two maps."""

import numpy as np

from tectum.records import Array


class HebbianLink:
    """Weights that grow where two maps fire together, and fade: w += rate * pre * post - decay * w.

    Under full activity a weight settles at rate / decay.
    """

    SAVED = ("weights",)

    def __init__(self, pre: int, post: int, rate: float = 0.001, decay: float = 0.001) -> None:
        self.rate, self.decay = rate, decay
        self.weights = np.zeros((pre, post))

    def learn(self, pre: Array, post: Array) -> None:
        """One step for each row of the two activities, in order."""
        fading = (1 - self.decay) ** np.arange(len(pre), -1, -1)
        self.weights *= fading[0]
        self.weights += self.rate * (pre.T * fading[1:]) @ post

    def forward(self, pre: Array) -> Array:
        return pre @ self.weights

    def backward(self, post: Array) -> Array:
        return post @ self.weights.T
