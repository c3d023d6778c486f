"""Calibration files: ROS YAML and INI, Kalibr YAML, or a bare 3 x 3 matrix."""

import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from tectum.errors import TectumError
from tectum.io.kalibr import read_chain
from tectum.io.text import parse_yaml, read_matrix, read_text
from tectum.records import Calibration

VIDERE_NAMES = {
    "width": "image_width",
    "height": "image_height",
    "camera matrix": "camera_matrix",
    "distortion": "distortion_coefficients",
    "rectification": "rectification_matrix",
    "projection": "projection_matrix",
}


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


def read_calibrations(path: Path) -> list[Calibration]:
    """One camera, or left and right.

    A bare matrix names no image size: its width and height are 0, which fits any image.
    """
    text = read_text(path)
    if path.suffix.lower() in (".yaml", ".yml"):
        # OpenCV's first line is no valid YAML.
        content = parse_yaml(re.sub(r"(?m)^%YAML:", "#", text), path)
        keyed = content.items() if isinstance(content, dict) else ()
        entries = {str(key).lower(): value for key, value in keyed}
        if "cam0" in entries:
            return read_chain(entries, path)
        found = [_from_entries(entries, path)]
    elif "[image]" in text.lower():
        found = [_from_entries(entries, path) for entries in _videre_entries(text)]
    elif path.suffix.lower() in (".ini", ".xml", ".json"):
        raise TectumError(
            f"{path} is in no known format; give ROS YAML or INI, Kalibr YAML, or a 3 x 3 matrix"
        )
    else:
        found = [calibration_from((0, 0), read_matrix(path, (3, 3)).ravel().tolist())]
    if not found or None in found:
        raise TectumError(f"{path} has no positive focal length; calibrate the camera")
    return [calibration for calibration in found if calibration]


def _videre_entries(text: str) -> Iterator[dict[str, Any]]:
    """Each [image] section under the names of ROS YAML. The numbers follow their heading."""
    for section in re.sub(r"[#;].*", "", text.lower()).split("[image]")[1:]:
        _, *parts = re.split(f"({'|'.join(VIDERE_NAMES)})", re.sub(r"\[.*", "", section))
        entries: dict[str, Any] = {
            VIDERE_NAMES[heading]: numbers.split()
            for heading, numbers in zip(parts[::2], parts[1::2], strict=True)
        }
        rational = len(entries.get("distortion_coefficients", ())) > 5
        yield entries | {"distortion_model": "rational_polynomial" if rational else "plumb_bob"}


def _from_entries(entries: Mapping[str, Any], path: Path) -> Calibration | None:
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
