"""KITTI's raw drives, and its tracking and object sets."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from tectum.errors import TectumError
from tectum.geometry.transforms import transform_points
from tectum.io.boxes import Annotations, read_boxes
from tectum.io.kitti import Rig, imu_pose, read_fix, read_scan, read_stamps
from tectum.io.pictures import list_pictures, numbered_pictures, read_picture
from tectum.io.sources.base import CAMERA_FRAME, Source, SourceOptions
from tectum.io.text import parse_numbers, read_rows
from tectum.io.tracklets import read_tracklets
from tectum.records import Array, Capture, Header


def choose_sequence(folder: Path, names: list[str], wanted: str | None) -> str:
    matches = [name for name in names if wanted is None or name.lstrip("0") == wanted.lstrip("0")]
    if len(matches) != 1:
        problem = f"has no sequence '{wanted}'" if wanted else "holds several sequences"
        choices = ", ".join(f"--sequence {name}" for name in names)
        raise TectumError(f"{folder} {problem}; add one of: {choices}")
    return matches[0]


class _Kitti(Source):
    profile = "road"
    rate = 10.0
    _right_folder: Path
    _scan_folder: Path

    def __len__(self) -> int:
        return max(self.pictures, default=-1) + 1

    def _capture(self, index: int, header: Header, rig: Rig, pose: Array | None) -> Capture:
        left = self.pictures[index]
        right, scan = self._right_folder / left.name, self._scan_folder / f"{left.stem}.bin"
        points = None
        if scan.exists():
            points = transform_points(rig.from_laser, read_scan(scan)).astype(np.float32)
        return Capture(
            header,
            read_picture(left),
            rig.left,
            right=read_picture(right) if right.exists() else None,
            right_calibration=rig.right if right.exists() else None,
            points=points,
            pose=pose,
            index=index,
            name=left.stem,
        )


class KittiRaw(_Kitti):
    kind = "KITTI raw drive"

    def __init__(self, path: Path, options: SourceOptions) -> None:
        super().__init__(path, options)
        self._rig = Rig.of_day(path.resolve().parent)
        self.pictures = dict(enumerate(list_pictures(path / "image_02" / "data")))
        self._right_folder = path / "image_03" / "data"
        self._scan_folder = path / "velodyne_points" / "data"
        self._stamps = read_stamps(path / "image_02" / "timestamps.txt")
        if len(self._stamps) != len(self.pictures):
            raise TectumError(
                f"{path / 'image_02'} has {len(self.pictures)} images and {len(self._stamps)} "
                "time stamps; download the drive again"
            )

    def read(self, frames: range) -> Iterator[Capture]:
        fixes = [
            self.path / "oxts" / "data" / f"{left.stem}.txt" for left in self.pictures.values()
        ]
        origin = next((read_fix(fix) for fix in fixes if fix.exists()), None)
        to_imu = np.linalg.inv(self._rig.from_imu)
        for index in frames:
            pose = None
            if origin is not None and fixes[index].exists():
                pose = imu_pose(read_fix(fixes[index]), origin) @ to_imu
            yield self._capture(index, Header(self._stamps[index], CAMERA_FRAME), self._rig, pose)

    def annotations(self) -> Annotations:
        return read_tracklets(self.path / "tracklet_labels.xml")


class KittiTracking(_Kitti):
    """One sequence. Without images it gives empty frames, for boxes from a file."""

    kind = "KITTI tracking sequence"

    def __init__(self, path: Path, options: SourceOptions) -> None:
        super().__init__(path, options)
        names = sorted(file.stem for file in (path / "calib").glob("*.txt"))
        pictured = [name for name in names if (path / "image_02" / name).is_dir()]
        choices = names if options.sequence or not pictured else pictured
        self._name = choose_sequence(path, choices, options.sequence)
        self._rig = Rig.of_file(path / "calib" / f"{self._name}.txt")
        self.pictures = numbered_pictures(path / "image_02" / self._name, 0)
        self._right_folder = path / "image_03" / self._name
        self._scan_folder = path / "velodyne" / self._name
        self._length = max(self.pictures or self.annotations(), default=-1) + 1

    def __len__(self) -> int:
        return self._length

    def read(self, frames: range) -> Iterator[Capture]:
        poses = self._poses()
        for index in frames:
            header, pose = self._header(index), poses.get(index)
            if index in self.pictures:
                yield self._capture(index, header, self._rig, pose)
            elif not self.pictures:
                yield Capture(header, None, self._rig.left, pose=pose, index=index)

    def annotations(self) -> Annotations:
        return read_boxes(self.path / "label_02" / f"{self._name}.txt")

    def boxes_in(self, path: Path) -> Annotations:
        """A folder may hold a file for each sequence."""
        return super().boxes_in(next(path.glob(f"{self._name}.txt*"), path))

    def _poses(self) -> dict[int, Array]:
        path = self.path / "oxts" / f"{self._name}.txt"
        rows = read_rows(path) if path.exists() else ()
        fixes = [parse_numbers(fields[:6], path, line) for line, fields in rows]
        to_imu = np.linalg.inv(self._rig.from_imu)
        return {index: imu_pose(fix, fixes[0]) @ to_imu for index, fix in enumerate(fixes)}


class KittiObject(_Kitti):
    kind = "KITTI object or road set"
    stills = True

    def __init__(self, path: Path, options: SourceOptions) -> None:
        super().__init__(path, options)
        self.pictures = dict(enumerate(list_pictures(path / "image_2")))
        self._right_folder, self._scan_folder = path / "image_3", path / "velodyne"

    def read(self, frames: range) -> Iterator[Capture]:
        for index in frames:
            rig = Rig.of_file(self.path / "calib" / f"{self.pictures[index].stem}.txt")
            yield self._capture(index, self._header(index), rig, None)

    def annotations(self) -> Annotations:
        return self.boxes_in(self.path / "label_2")
