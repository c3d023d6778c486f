"""A constant-velocity Kalman filter on a point in space."""

import numpy as np

from tectum._util.compiled import kernel
from tectum.records import Array


class Motion:
    def __init__(self, position: Array, noise: Array, speed: float) -> None:
        self.state = np.concatenate([position, np.zeros(3)])
        self.covariance = np.eye(6) * speed**2
        self.covariance[:3, :3] = noise
        self.fixes = 1

    def update(self, elapsed: float, acceleration: float, position: Array, noise: Array) -> None:
        _advance(self.state, self.covariance, elapsed, acceleration)
        _correct(self.state, self.covariance, position, noise)
        self.fixes += 1


@kernel("void(f8[::1], f8[:, ::1], f8, f8)")
def _advance(state: Array, covariance: Array, elapsed: float, acceleration: float) -> None:
    for i in range(3):
        state[i] += elapsed * state[i + 3]
        for j in range(6):
            covariance[i, j] += elapsed * covariance[i + 3, j]
    for j in range(3):
        for i in range(6):
            covariance[i, j] += elapsed * covariance[i, j + 3]
    push = (acceleration * elapsed**2 / 2, acceleration * elapsed)
    for i in range(6):
        for j in range(i % 3, 6, 3):
            covariance[i, j] += push[i // 3] * push[j // 3]


@kernel("void(f8[::1], f8[:, ::1], f8[::1], f8[:, ::1])")
def _correct(state: Array, covariance: Array, position: Array, noise: Array) -> None:
    """The reading joins the state in one Gaussian, which is conditioned on it axis by axis."""
    mean, joint = np.empty(9), np.empty((9, 9))
    for i in range(9):
        mean[i] = state[i % 6]
        for j in range(9):
            joint[i, j] = covariance[i % 6, j % 6] + (noise[i - 6, j - 6] if min(i, j) >= 6 else 0)
    for k in range(8, 5, -1):
        for i in range(k):
            gain = joint[i, k] / (joint[k, k] + 1e-9)
            mean[i] += gain * (position[k - 6] - mean[k])
            for j in range(k):
                joint[i, j] -= gain * joint[k, j]
    for i in range(6):
        state[i] = mean[i]
        for j in range(6):
            covariance[i, j] = joint[i, j]
