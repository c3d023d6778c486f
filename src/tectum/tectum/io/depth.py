"""Depth images, as sensors store them and in metres."""

import cv2
import numpy as np

from tectum.errors import TectumError
from tectum.records import Array


def usual_unit(raw: Array) -> float:
    """In metres: integers are millimetres and floats are metres (REP 118)."""
    return 1.0 if raw.dtype.kind == "f" else 0.001


def check_depth_scale(scale: float | None) -> None:
    if scale is not None and not 1e-6 <= scale <= 1:
        raise TectumError(
            f"a depth scale of {scale:g} is impossible; give the metres of one stored unit, such "
            "as 0.001 for millimetres, or 0.0002 for 5000 units a metre"
        )


def depth_in_metres(raw: Array, scale: float | None = None) -> Array:
    """`scale` is the metres of one unit, if not the usual. No reading becomes NaN."""
    if raw.ndim != 2 or raw.dtype.itemsize == 1:
        raise TectumError("depth must have one channel of 16-bit millimetres or float metres")
    saturated = np.inf if raw.dtype.kind == "f" else np.iinfo(raw.dtype).max
    metres = raw.astype(np.float32) / np.float32(1 / (scale or usual_unit(raw)))
    metres[~((raw > 0) & (raw < saturated))] = np.nan
    return metres


def depth_as_image(metres: Array) -> Array:
    """Stands in for colour where a sensor has none: the nearer, the brighter."""
    return cv2.cvtColor(
        cv2.convertScaleAbs(cv2.patchNaNs(0.3 / metres.clip(0.3), 0), alpha=255), cv2.COLOR_GRAY2BGR
    )


def depth_in_millimetres(metres: Array) -> Array:
    return np.where(metres < 65.5, np.rint(metres * 1000), 0).astype(np.uint16)
