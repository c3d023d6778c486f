"""Calibration files: ROS YAML, or a bare 3 x 3 matrix."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from tectum.errors import TectumError
from tectum.io.files import parse_yaml, read_matrix, read_text
from tectum.records import Calibration


def calibration_from(
    size: tuple[int, int],
    K: Sequence[float],
    P: Sequence[float] = (),
    D: Sequence[float] = (),
    R: Sequence[float] = (),
    model: str = "plumb_bob",
) -> Calibration | None:
    """Complete what drivers and files leave at zero. None for an uncalibrated camera."""
    K, P, D, R = (tuple(map(float, numbers)) for numbers in (K, P, D, R))
    if not np.isfinite([*K, *P, *D, *R]).all():
        raise TectumError("the calibration holds NaN or infinity; calibrate the camera again")
    if not any(P[:1]):
        P = (*K[0:3], 0.0, *K[3:6], 0.0, *K[6:9], 0.0)
    if P[0] <= 0 or P[5] <= 0:
        return None
    if K[0] <= 0:
        return Calibration(*size, tuple(P))
    rotation = tuple(R) if any(R) else Calibration.rotation
    return Calibration(*size, tuple(P), tuple(K), tuple(D), model or "plumb_bob", rotation)


def read_calibration(path: Path) -> Calibration:
    """A bare matrix names no image size: its width and height are 0, which fits any image."""
    if path.suffix.lower() in (".yaml", ".yml"):
        calibration = _read_ros_yaml(path)
    elif path.suffix.lower() in (".ini", ".xml", ".json"):
        raise TectumError(f"{path} is in no known format; give ROS YAML or a 3 x 3 matrix")
    else:
        calibration = calibration_from((0, 0), read_matrix(path, (3, 3)).ravel().tolist())
    if calibration is None:
        raise TectumError(f"{path} has no positive focal length; calibrate the camera")
    return calibration


def _read_ros_yaml(path: Path) -> Calibration | None:
    content = parse_yaml(read_text(path), path)
    entries = {str(k).lower(): v for k, v in content.items()} if isinstance(content, dict) else {}

    def numbers(key: str, count: int = -1, *, optional: bool = False) -> Any:
        if optional and key not in entries:
            return ()
        entry = entries.get(key)
        try:
            data = entry["data"] if isinstance(entry, dict) else entry
            return [float(x) for x in np.array(data, object).reshape(count)]
        except (KeyError, TypeError, ValueError):
            raise TectumError(
                f"{path}: '{key}' is missing or malformed; "
                "give a file as ROS camera_calibration writes it"
            ) from None

    K = numbers("camera_matrix", 9)
    (width,), (height,) = numbers("image_width", 1), numbers("image_height", 1)
    if not (0 < width < 1e6 and 0 < height < 1e6):
        raise TectumError(f"{path}: the image size is {width} x {height}; give it in pixels")
    return calibration_from(
        (int(width), int(height)),
        K,
        numbers("projection_matrix", 12, optional=True),
        numbers("distortion_coefficients", optional=True),
        numbers("rectification_matrix", 9, optional=True),
        str(entries.get("distortion_model", "")).lower(),
    )
