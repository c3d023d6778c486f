"""Calibration files: ROS YAML and INI, Kalibr or EuRoC YAML, JSON, or a bare matrix."""

import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import AliasChoices, BaseModel, Field, FiniteFloat, PositiveFloat, PositiveInt

from tectum.errors import TectumError, naming
from tectum.io.kalibr import chain_of_sensors, read_chain
from tectum.io.text import parse_yaml, read_json_as, read_numbers, read_text
from tectum.records import Calibration

YAML_SUFFIXES = (".yaml", ".yml")
VIDERE_NAMES = {
    "width": "image_width",
    "height": "image_height",
    "camera matrix": "camera_matrix",
    "distortion": "distortion_coefficients",
    "rectification": "rectification_matrix",
    "projection": "projection_matrix",
}


class CameraFile(BaseModel):
    """BOP's camera.json, and those like it that recording scripts write."""

    fx: FiniteFloat
    fy: FiniteFloat
    cx: FiniteFloat = Field(validation_alias=AliasChoices("cx", "ppx"))
    cy: FiniteFloat = Field(validation_alias=AliasChoices("cy", "ppy"))
    width: PositiveInt = 0
    height: PositiveInt = 0
    depth_scale: PositiveFloat | None = None

    @property
    def metres_per_unit(self) -> float | None:
        """BOP states millimetres, RealSense metres, and Open3D units a metre. For the units that
        cameras have, the three lie far apart."""
        if (scale := self.depth_scale) is None or scale <= 0.01:
            return scale
        return scale / 1000 if scale < 100 else 1 / scale


def pinhole_matrix(fx: float, fy: float, cx: float, cy: float) -> tuple[float, ...]:
    return fx, 0, cx, 0, fy, cy, 0, 0, 1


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
    if any(K[6:8]):
        raise TectumError("the camera matrix is transposed; write fx 0 cx, 0 fy cy, 0 0 1 by rows")
    if not any(P[:1]):
        P = (*K[0:3], 0.0, *K[3:6], 0.0, *K[6:9], 0.0)
    if P[0] <= 0 or P[5] <= 0:
        return None
    if K[0] <= 0:
        return Calibration(*size, tuple(P))
    rotation = tuple(R) if any(R) else Calibration.rotation
    return Calibration(*size, tuple(P), tuple(K), tuple(D), model or "plumb_bob", rotation)


def read_calibrations(*paths: Path) -> list[Calibration]:
    """One camera, or left and right, in one file or two.

    A bare matrix names no image size: its width and height are 0, which fits any image.
    """
    described = [yaml_entries(path) for path in paths]
    if paths and all("intrinsics" in entries for entries in described):
        return read_chain(chain_of_sensors(described), paths[0])
    found: list[Calibration] = []
    for path, entries in zip(paths, described, strict=True):
        with naming(path):
            cameras = _read_file(path, entries)
        if not cameras or None in cameras:
            raise TectumError(f"{path} has no positive focal length; calibrate the camera")
        found += filter(None, cameras)
    return found


def yaml_entries(path: Path) -> dict[str, Any]:
    """Under keys in lower case. A file of another kind has none."""
    if path.suffix.lower() not in YAML_SUFFIXES:
        return {}
    # OpenCV's first line is no valid YAML.
    content = parse_yaml(re.sub(r"(?m)^%YAML:", "#", read_text(path)), path)
    keyed = content.items() if isinstance(content, dict) else ()
    return {str(key).lower(): value for key, value in keyed}


def _read_file(path: Path, entries: Mapping[str, Any]) -> Sequence[Calibration | None]:
    suffix = path.suffix.lower()
    if "cam0" in entries:
        return read_chain(entries, path)
    if suffix in YAML_SUFFIXES:
        return [_from_entries(entries, path)]
    if suffix == ".json":
        file = read_json_as(CameraFile, path)
        K = pinhole_matrix(file.fx, file.fy, file.cx, file.cy)
        return [calibration_from((file.width, file.height), K)]
    if "[image]" in (text := read_text(path)).lower():
        return [_from_entries(entries, path) for entries in _videre_entries(text)]
    if suffix in (".ini", ".xml"):
        raise TectumError(
            f"{path} is in no known format; give ROS YAML or INI, Kalibr YAML, or a 3 x 3 matrix"
        )
    return [calibration_from((0, 0), _read_matrix(path))]


def _read_matrix(path: Path) -> Sequence[float]:
    """3 x 3; ScanNet's 4 x 4; or fx, fy, cx and cy."""
    numbers = read_numbers(path)
    if len(numbers) == 4:
        return pinhole_matrix(*numbers)
    if len(numbers) not in (9, 16):
        raise TectumError(f"{path} holds {len(numbers)} numbers; write a 3 x 3 matrix")
    return np.reshape(numbers, (3 if len(numbers) == 9 else 4, -1))[:3, :3].ravel().tolist()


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
