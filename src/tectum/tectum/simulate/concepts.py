"""The two tasks on which learning by predictability is shown. The ranges are our own choice."""

import numpy as np

from tectum.learn.codes import ScalarCode
from tectum.records import Array

PUSHABLE, NOT_PUSHABLE, TOO_LARGE = range(3)
CODE = ScalarCode(0, 1, 20)
RANGES = np.array(
    [  # colour, form, size
        [(0.1, 0.3), (0.6, 0.8), (0.0, 0.2)],
        [(0.6, 0.8), (0.0, 1.0), (0.25, 0.4)],
        [(0.0, 1.0), (0.0, 1.0), (0.6, 1.0)],
    ]
)


def pushing(count: int, seed: int) -> tuple[Array, Array]:
    """Objects' colour, form and size as population codes, and what came of pushing each.

    That an object was too large says little of how it looks.
    """
    random = np.random.default_rng(seed)
    outcomes = random.integers(3, size=count)
    properties = random.uniform(RANGES[outcomes, :, 0], RANGES[outcomes, :, 1])
    return CODE.encode(properties).reshape(count, -1), outcomes


def two_senses(count: int, seed: int, share: float = 0.25) -> tuple[Array, Array, Array]:
    """Two seen and two felt quantities, and whether they had a common cause.

    With one, all four lie in narrow ranges; without, each is anywhere.
    """
    random = np.random.default_rng(seed)
    correlated, anywhere = random.random(count) < share, random.random((count, 4))
    narrow = np.array([0.15, 0.6, 0.65, 0.2]) + 0.2 * anywhere
    codes = CODE.encode(np.where(correlated[:, None], narrow, anywhere)).reshape(count, 2, -1)
    return codes[:, 0], codes[:, 1], correlated
