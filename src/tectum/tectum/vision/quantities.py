"""Numbers that describe an object, in units that do not depend on the lens."""

import math
from collections.abc import Sequence

import numpy as np

from tectum.geometry.boxes import as_array
from tectum.records import Array, Camera, Frame, Track

BORDER = 1.5
"""Pixels from the image's edge within which a box is taken to be cut off."""


def lens_of(frame: Frame) -> Camera:
    """The camera; or, without a calibration, one as wide as it is deep."""
    if frame.camera is not None:
        return frame.camera
    width, height = frame.image.shape[1::-1] if frame.image is not None else (0, 0)
    columns, rows = width or 1920, height or 1080
    return Camera(width, height, columns, columns, columns / 2, rows / 2)


def camera_key(frame: Frame) -> str:
    """The frame and the rough field of view, which outlast a new resolution or calibration."""
    angle = math.degrees(math.atan2(frame.camera.cx, frame.camera.fx)) if frame.camera else 0
    return f"{frame.header.frame_id} {8 * round(angle / 4)}"


def object_quantities(objects: Sequence[Track], camera: Camera | None) -> dict[str, Array]:
    """Size, aspect, row, column and measured distance of each object; NaN where unknown.

    Size is the box's height over the focal length, and column its middle likewise. Row is how far
    its foot lies below the optical axis, in box heights: on level ground, that tells a tall thing
    from a short one.
    """
    distance = [
        x.distance if x.box3d and x.box3d.source != "support" and not x.bridged else None
        for x in objects
    ]
    quantities = {"distance": np.array(distance, float)}
    if camera is None:
        unknown = np.full(len(objects), np.nan)
        return quantities | dict.fromkeys(("size", "aspect", "row", "column"), unknown)
    left, top, right, bottom = as_array([x.box for x in objects]).T
    # A recording of boxes alone may not say how large its images were.
    last_column, last_row = (camera.width or np.inf) - BORDER, (camera.height or np.inf) - BORDER
    whole_height = (top > BORDER) & (bottom < last_row) & (bottom > top)
    size = np.where(whole_height, bottom - top, np.nan) / camera.fy
    width = np.where((left > BORDER) & (right < last_column), right - left, np.nan) / camera.fx
    return quantities | {
        "size": size,
        "aspect": width / size,
        "row": (bottom - camera.cy) / camera.fy / size,
        "column": ((left + right) / 2 - camera.cx) / camera.fx,
    }
