"""Learnt state as plain named arrays. An object lists what it keeps in `SAVED`."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from tectum.records import Array


def flatten(learner: Any, prefix: str = "") -> dict[str, Array]:
    arrays: dict[str, Array] = {}
    for name in learner.SAVED:
        part = getattr(learner, name)
        nested = hasattr(part, "SAVED")
        arrays |= flatten(part, f"{prefix}{name}.") if nested else {prefix + name: np.asarray(part)}
    return arrays


def restore(learner: Any, arrays: Mapping[str, Array], prefix: str = "") -> None:
    """Fill a new learner of the same design."""
    for name in learner.SAVED:
        if hasattr(part := getattr(learner, name), "SAVED"):
            restore(part, arrays, f"{prefix}{name}.")
        else:
            array = arrays[prefix + name]
            setattr(learner, name, array.copy() if array.ndim else array.item())
