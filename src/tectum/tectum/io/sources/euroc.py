"""EuRoC MAV, and the sets that follow its layout."""

from pathlib import Path

import numpy as np

from tectum.errors import TectumError
from tectum.geometry.transforms import Trajectory, rigid
from tectum.io.calibration import read_calibrations, yaml_entries
from tectum.io.kalibr import to_body
from tectum.io.pictures import numbered_pictures
from tectum.io.sources.base import SourceOptions, usual_rate
from tectum.io.sources.folder import Folder, FrameFiles, existing
from tectum.io.sources.stamped import LONGEST_POSE_GAP_NS, NearestFile, read_trajectory
from tectum.records import Array

EARLIEST_STAMP_NS = 10**9
"""Images are named by their nanoseconds. A smaller number is a count."""


def find_camera(path: Path) -> Path | None:
    """The folder of the camera that is meant by a sequence, its mav0, a camera or its data."""
    path = path.absolute()
    within = [path.parent] if path.name == "data" else []
    for camera in (path / "mav0" / "cam0", path / "cam0", path, *within):
        stamps = numbered_pictures(camera / "data", 0) if camera.name.startswith("cam") else {}
        if min(stamps, default=0) >= EARLIEST_STAMP_NS:
            return camera
    return None


class EurocSequence(Folder):
    kind = "EuRoC sequence"

    def __init__(self, path: Path, options: SourceOptions, camera: Path) -> None:
        images = numbered_pictures(camera / "data", 0)
        self._stamps = sorted(images)
        super().__init__(path, options, usual_rate(self._stamps, 20.0))
        self.pictures = {index: images[stamp] for index, stamp in enumerate(self._stamps)}
        cameras = [camera]
        if camera.name == "cam0" and not path.absolute().is_relative_to(camera):
            cameras += filter(Path.is_dir, [camera.with_name("cam1")])
        self._rights = NearestFile(numbered_pictures(cameras[1] / "data", 0) if cameras[1:] else {})
        sensors = [x / "sensor.yaml" for x in cameras]
        self._lenses = read_calibrations(*sensors) if all(map(Path.exists, sensors)) else []
        self._poses, self._to_body = Trajectory(), np.eye(4)
        truth = existing(camera.parent / "state_groundtruth_estimate0" / "data.csv")
        if truth and self._lenses:
            self._poses, self.has_poses = read_trajectory(truth, 1, "wxyz"), True
            self._to_body = self._mounting(sensors[0])

    def files(self, index: int) -> FrameFiles:
        stamp, (left, right) = self._stamps[index], (*self._lenses, None, None)[:2]
        body = self._poses.at(stamp, LONGEST_POSE_GAP_NS)
        return FrameFiles(
            self.pictures[index],
            left,
            stamp,
            None if body is None else body @ self._to_body,
            right=self._rights.at(stamp),
            right_calibration=right,
        )

    def _mounting(self, sensor: Path) -> Array:
        """Of the rectified camera, in which results are given."""
        try:
            raw = to_body(yaml_entries(sensor))
        except (KeyError, TypeError, ValueError):
            raise TectumError(f"{sensor} has no 4 x 4 T_BS; use the set's own file") from None
        return raw @ rigid(np.reshape(self._lenses[0].rotation, (3, 3)).T, (0, 0, 0))
