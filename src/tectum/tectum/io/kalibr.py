"""Kalibr's camera chains and EuRoC's sensor files, which leave rectification to their reader."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import cv2
import numpy as np

from tectum.errors import TectumError
from tectum.records import Array, Calibration

MODELS = dict.fromkeys(("radtan", "radial-tangential", "none"), "plumb_bob") | {
    "equi": "equidistant"
}


def read_chain(chain: Mapping[str, Any], origin: object) -> list[Calibration]:
    """cam0, and cam1 as its right partner if there is one."""
    try:
        cameras = [_camera(chain[name]) for name in ("cam0", "cam1") if name in chain]
        return _rectified_pair(cameras, _left_to_right(chain)) if cameras[1:] else cameras
    except KeyError as error:
        raise TectumError(f"{origin} lacks {error}; give the file as Kalibr writes it") from None
    except (TypeError, ValueError, OverflowError, cv2.error) as error:
        raise TectumError(
            f"{origin}: {error}; give a pinhole-radtan or pinhole-equi chain as Kalibr writes it"
        ) from None


def chain_of_sensors(sensors: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
    """EuRoC has a file for each camera, with the same entries under other names."""
    return {
        f"cam{number}": {"distortion_coeffs": sensor.get("distortion_coefficients", ()), **sensor}
        for number, sensor in enumerate(sensors)
    }


def to_body(sensor: Mapping[str, Any]) -> Array:
    """Where EuRoC's camera sits on its vehicle."""
    return np.array(sensor["t_bs"]["data"], float).reshape(4, 4)


def _camera(entry: Mapping[str, Any]) -> Calibration:
    if str(entry["camera_model"]).lower() != "pinhole":
        raise ValueError(f"the camera model '{entry['camera_model']}' is not supported")
    fx, fy, cx, cy = map(float, entry["intrinsics"])
    width, height = map(int, entry["resolution"])
    distortion = tuple(map(float, entry["distortion_coeffs"]))
    model = str(entry["distortion_model"]).lower()
    if not (np.isfinite([fx, fy, cx, cy, *distortion]).all() and min(fx, fy, width, height) > 0):
        raise ValueError("the intrinsics are impossible")
    P, K = (fx, 0, cx, 0, 0, fy, cy, 0, 0, 0, 1, 0), (fx, 0, cx, 0, fy, cy, 0, 0, 1)
    return Calibration(width, height, P, K, distortion, MODELS.get(model, model))


def _left_to_right(chain: Mapping[str, Any]) -> Array:
    def matrix(camera: str, key: str) -> Array:
        return np.array(chain[camera][key], float).reshape(4, 4)

    if "t_bs" in chain["cam1"]:
        return np.linalg.inv(to_body(chain["cam1"])) @ to_body(chain["cam0"])
    if "T_cn_cnm1" in chain["cam1"]:
        return matrix("cam1", "T_cn_cnm1")
    return matrix("cam1", "T_cam_imu") @ np.linalg.inv(matrix("cam0", "T_cam_imu"))


def _rectified_pair(cameras: list[Calibration], left_to_right: Array) -> list[Calibration]:
    """Both take the left camera's projection, and are turned until their rows agree."""
    left, right = cameras
    rotation, shift = left_to_right[:3, :3].copy(), left_to_right[:3, 3].copy()
    if not abs(shift[0]) > abs(shift[1]):
        raise ValueError("cam1 is not beside cam0")
    K = np.reshape(left.projection, (3, 4))[:, :3].copy()
    turns = cv2.stereoRectify(K, None, K, None, (left.width, left.height), rotation, shift)[:2]
    P = list(left.projection)
    P[3] = float(P[0] * (turns[1] @ shift)[0])
    return [
        replace(left, rotation=tuple(turns[0].ravel().tolist())),
        replace(right, rotation=tuple(turns[1].ravel().tolist()), projection=tuple(P)),
    ]
