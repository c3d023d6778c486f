"""Read-outs: from the activity of prototypes to classes or numbers."""

import numpy as np
from scipy.special import softmax

from tectum.learn.device import Device, Tensor
from tectum.records import Array

RARE, BALANCE = 2.0, 0.36


class RunningSums:
    """All that least squares needs of a stream. Their order is lost, so nothing is forgotten."""

    SAVED = ("gram", "moments")

    def __init__(self, features: int, outputs: int, device: Device) -> None:
        self.device = device
        self._gram = device.put(np.zeros((features, features)))
        self.moments = np.zeros((features, outputs))

    @property
    def gram(self) -> Array:
        return self.device.get(self._gram)

    @gram.setter
    def gram(self, gram: Array) -> None:
        self._gram = self.device.put(gram)

    def add(self, activity: Tensor, targets: Array) -> None:
        self._gram += activity.T @ activity
        alike = self.device.xp.asarray(self.device.put(targets), dtype=activity.dtype)
        self.moments += self.device.get(activity.T @ alike)

    def fade(self, share: float) -> None:
        self._gram *= share
        self.moments *= share

    def rebase(self, mixing: Array) -> None:
        """Carry the sums over to new features, which are about `old features @ mixing`."""
        on_device = self.device.put(mixing)
        self._gram = on_device.T @ self._gram @ on_device
        self.moments = mixing.T @ self.moments


def logistic_steps(weights: Array, activity: Array, targets: Array, rate: float = 8.0) -> None:
    """Descend the cross-entropy, a few samples at a time."""
    for start in range(0, len(activity), 16):
        some, wanted = activity[start : start + 16], targets[start : start + 16]
        weights += rate * some.T @ (wanted - softmax(some @ weights, axis=1))


def sharpened(activity: Array) -> Array:
    """Activity with the winner's neighbourhood alone left, which a gradient can learn from."""
    peaked = (activity / np.maximum(activity.max(axis=1, keepdims=True), 1e-30)).clip(1e-4) ** 6
    return peaked / np.linalg.norm(peaked, axis=1, keepdims=True) / 4


def held_out(
    system: Array, weights: Array, activity: Array, targets: Array, device: Device
) -> Array:
    """What a ridge read-out would answer to samples that it learnt, had each been left out."""
    leverage = np.einsum("ij,ji->i", activity, device.solve(system, activity.T.astype(float)))
    return targets + (activity @ weights - targets) / (1 - leverage.clip(0, 0.999))[:, None]


def balance(counts: Array) -> Array:
    """Gains for the classes' scores, which give one taught from a few samples its say."""
    rarity = np.median(counts[counts > 0]) / np.maximum(counts, 1) if counts.any() else counts
    return np.maximum(rarity / RARE, 1) ** BALANCE


def fit_sharpness(scores: Array, labels: Array) -> float:
    """The factor under which the softmax of held-out scores is calibrated."""
    factors = np.geomspace(1, 40, 41)
    rows = np.arange(len(labels))
    odds = np.array([softmax(factor * scores, axis=1)[rows, labels] for factor in factors])
    # A weak prior keeps a handful of right answers from claiming certainty.
    return float(factors[np.argmax(np.log(odds + 1e-9).sum(axis=1) - np.log(factors / 6) ** 2)])
