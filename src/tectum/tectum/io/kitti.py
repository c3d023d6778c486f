"""KITTI's calibration, time stamp, laser and GPS files."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from tectum.errors import TectumError
from tectum.geometry.transforms import rigid
from tectum.io.text import parse_numbers, read_matrix, read_rows
from tectum.records import Array, Calibration

EARTH_RADIUS = 6378137.0


@dataclass(frozen=True)
class Rig:
    """KITTI's colour cameras, and where its other sensors sit in the left one's frame."""

    left: Calibration
    right: Calibration
    from_laser: Array
    from_imu: Array

    @classmethod
    def of_day(cls, folder: Path) -> "Rig":
        """From the three files beside a day's raw drives."""
        cameras, laser, imu = (
            _Matrices(folder / f"calib_{name}.txt")
            for name in ("cam_to_cam", "velo_to_cam", "imu_to_velo")
        )
        width, height = cameras.get(2, "s_rect_02").astype(int).tolist()
        return cls._assemble(
            (width, height),
            cameras.get(12, "p_rect_02"),
            cameras.get(12, "p_rect_03"),
            cameras.get(9, "r_rect_00"),
            *(rigid(part.get(9, "r").reshape(3, 3), part.get(3, "t")) for part in (laser, imu)),
        )

    @classmethod
    def of_file(cls, path: Path) -> "Rig":
        """From one file of the tracking, object or road sets, which name no image size."""
        file = _Matrices(path)
        laser = file.get(12, "tr_velo_cam", "tr_velo_to_cam").reshape(3, 4)
        imu = file.get(12, "tr_imu_velo", "tr_imu_to_velo").reshape(3, 4)
        return cls._assemble(
            (0, 0),
            file.get(12, "p2"),
            file.get(12, "p3"),
            file.get(9, "r_rect", "r0_rect"),
            *(rigid(part[:, :3], part[:, 3]) for part in (laser, imu)),
        )

    @classmethod
    def _assemble(
        cls, size: tuple[int, int], left: Array, right: Array, rectify: Array, *mounts: Array
    ) -> "Rig":
        laser, imu = mounts
        projection = left.reshape(3, 4)
        shift = np.linalg.solve(projection[:, :3], projection[:, 3])
        from_laser = rigid(rectify.reshape(3, 3), shift) @ laser
        cameras = (Calibration(*size, tuple(matrix.tolist())) for matrix in (left, right))
        return cls(next(cameras), next(cameras), from_laser, from_laser @ imu)


class _Matrices:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._rows = {row[0].rstrip(":").lower(): (line, row[1:]) for line, row in read_rows(path)}

    def get(self, count: int, *names: str) -> Array:
        line, fields = next((self._rows[name] for name in names if name in self._rows), (0, []))
        if len(fields) != count:
            raise TectumError(
                f"{self._path} has no '{names[0]}' of {count} numbers; use KITTI's own file"
            )
        return parse_numbers(fields, self._path, line)


def read_stamps(path: Path) -> list[int]:
    try:
        times = np.array(["T".join(fields) for _, fields in read_rows(path)], "datetime64[ns]")
    except ValueError as error:
        raise TectumError(f"{path}: {error}; use KITTI's own file") from None
    return times.astype(np.int64).tolist()


def read_scan(path: Path) -> Array:
    """Laser points (n, 3) in the laser's frame."""
    values = np.fromfile(path, "<f4")
    if values.size % 4:
        raise TectumError(f"{path} is cut short; download it again")
    return values.reshape(-1, 4)[:, :3]


def read_fix(path: Path) -> Array:
    """Latitude, longitude, altitude, roll, pitch and yaw."""
    return read_matrix(path, (1, 30))[0, :6]


def imu_pose(fix: Array, origin: Array) -> Array:
    """The IMU's pose in a frame at `origin` with x east, y north and z up."""
    north, east = np.radians(fix[:2] - origin[:2]) * EARTH_RADIUS
    east *= np.cos(np.radians(origin[0]))
    rotation = Rotation.from_euler("xyz", fix[3:]).as_matrix()
    return rigid(rotation, (east, north, fix[2] - origin[2]))
