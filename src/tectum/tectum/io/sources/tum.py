"""TUM RGB-D, and the sets that follow its layout."""

import re
from pathlib import Path

from tectum.errors import TectumError
from tectum.geometry.transforms import Trajectory
from tectum.io.calibration import calibration_from, pinhole_matrix
from tectum.io.sources.base import SourceOptions, usual_rate
from tectum.io.sources.folder import Folder, FrameFiles, existing
from tectum.io.sources.images import calibration_files, stated_depth_scale
from tectum.io.sources.stamped import (
    LONGEST_POSE_GAP_NS,
    NearestFile,
    read_stamped_rows,
    read_trajectory,
)
from tectum.records import NANOSECONDS, Calibration

DEPTH_SCALE = 1 / 5000
KINECTS = {
    "1": (517.3, 516.5, 318.6, 255.3),
    "2": (520.9, 521.0, 325.1, 249.7),
    "3": (535.4, 539.2, 320.1, 247.6),
}
"""Published on the set's site and not in its folders. Depth is registered to the raw colour."""


class TumSequence(Folder):
    kind = "TUM RGB-D sequence"

    @staticmethod
    def lies_in(path: Path) -> bool:
        return (path / "rgb.txt").is_file() and (path / "depth.txt").is_file()

    def __init__(self, path: Path, options: SourceOptions) -> None:
        colours = _listed(path / "rgb.txt")
        self._stamps = sorted(colours)
        super().__init__(path, options, usual_rate(self._stamps, 30.0))
        self.pictures = {index: colours[stamp] for index, stamp in enumerate(self._stamps)}
        self._depths = NearestFile(_listed(path / "depth.txt"))
        if colours and not any(map(self._depths.at, self._stamps)):
            raise TectumError(
                f"no stamp in {path / 'depth.txt'} is within 20 ms of a colour image's; give both "
                "lists one clock"
            )
        own = self._own_calibration(*calibration_files(path), "calibration.txt")
        self._calibration = own or self._published_calibration()
        self._depth_scale = stated_depth_scale(path) or DEPTH_SCALE
        truth = existing(path / "groundtruth.txt")
        self._poses = read_trajectory(truth, NANOSECONDS, "xyzw") if truth else Trajectory()
        self.has_poses = truth is not None

    def files(self, index: int) -> FrameFiles:
        stamp = self._stamps[index]
        pose, depth = self._poses.at(stamp, LONGEST_POSE_GAP_NS), self._depths.at(stamp)
        return FrameFiles(
            self.pictures[index], self._calibration, stamp, pose, depth, self._depth_scale
        )

    def _published_calibration(self) -> Calibration | None:
        kinect = re.search(r"freiburg([123])", self.name)
        return kinect and calibration_from((640, 480), pinhole_matrix(*KINECTS[kinect[1]]))


def _listed(file: Path) -> dict[int, Path]:
    rows = read_stamped_rows(file, NANOSECONDS)
    return {stamp: file.parent / " ".join(name).replace("\\", "/") for _, stamp, name in rows}
