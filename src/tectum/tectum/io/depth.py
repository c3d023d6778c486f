"""Depth images, as sensors store them and in metres."""

import cv2
import numpy as np

from tectum.errors import TectumError
from tectum.records import Array


def depth_in_metres(raw: Array) -> Array:
    """Integers are millimetres and floats are metres (REP 118); no reading becomes NaN."""
    if raw.ndim != 2 or raw.dtype.itemsize == 1:
        raise TectumError("depth must have one channel of 16-bit millimetres or float metres")
    if raw.dtype.kind == "f":
        metres, valid = raw.astype(np.float32), np.isfinite(raw) & (raw > 0)
    else:
        metres, valid = raw.astype(np.float32) / np.float32(1000), (raw > 0) & (raw < 65535)
    metres[~valid] = np.nan
    return metres


def depth_as_image(metres: Array) -> Array:
    """Stands in for colour where a sensor has none: the nearer, the brighter."""
    return cv2.cvtColor(
        cv2.convertScaleAbs(cv2.patchNaNs(0.3 / metres.clip(0.3), 0), alpha=255), cv2.COLOR_GRAY2BGR
    )


def depth_in_millimetres(metres: Array) -> Array:
    return np.where(metres < 65.5, np.rint(metres * 1000), 0).astype(np.uint16)
