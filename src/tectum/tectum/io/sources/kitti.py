"""KITTI's raw drives, and its tracking and object sets."""

from functools import cached_property
from pathlib import Path

import numpy as np

from tectum.errors import TectumError
from tectum.io.kitti import Rig, imu_pose, read_fix, read_stamps
from tectum.io.labels.boxes import Annotations, read_boxes
from tectum.io.labels.tracklets import read_tracklets
from tectum.io.pictures import list_pictures, numbered_pictures
from tectum.io.sources.base import SourceOptions, choose_sequence
from tectum.io.sources.folder import Folder, FrameFiles, existing
from tectum.io.text import parse_numbers, read_rows
from tectum.records import Array


class _Kitti(Folder):
    profile = "road"
    _right_folder: Path
    _scan_folder: Path

    def __init__(self, path: Path, options: SourceOptions) -> None:
        super().__init__(path, options, 10.0)

    def _files(
        self, index: int, rig: Rig, pose: Array | None = None, stamp_ns: int | None = None
    ) -> FrameFiles:
        left = self.pictures[index]
        return FrameFiles(
            left,
            rig.left,
            stamp_ns,
            pose,
            right=existing(self._right_folder / left.name),
            right_calibration=rig.right,
            scan=existing(self._scan_folder / f"{left.stem}.bin"),
            from_laser=rig.from_laser,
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
        names = (f"{left.stem}.txt" for left in self.pictures.values())
        self._fixes = [existing(path / "oxts" / "data" / name) for name in names]
        self._origin = next(map(read_fix, filter(None, self._fixes)), None)

    def files(self, index: int) -> FrameFiles:
        pose = None
        if (fix := self._fixes[index]) and self._origin is not None:
            pose = imu_pose(read_fix(fix), self._origin) @ np.linalg.inv(self._rig.from_imu)
        return self._files(index, self._rig, pose, self._stamps[index])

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

    def files(self, index: int) -> FrameFiles | None:
        pose = self._poses.get(index)
        if not self.pictures:
            return FrameFiles(None, self._rig.left, pose=pose)
        return self._files(index, self._rig, pose) if index in self.pictures else None

    def annotations(self) -> Annotations:
        return read_boxes(self.path / "label_02" / f"{self._name}.txt")

    def boxes_in(self, path: Path) -> Annotations:
        """A folder may hold a file for each sequence."""
        return super().boxes_in(next(path.glob(f"{self._name}.txt*"), path))

    @cached_property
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

    def files(self, index: int) -> FrameFiles:
        calibration = self.path / "calib" / f"{self.pictures[index].stem}.txt"
        return self._files(index, Rig.of_file(calibration))

    def annotations(self) -> Annotations:
        return self.boxes_in(self.path / "label_2")
