"""The reader of all folder layouts. A layout only says which files make a frame."""

from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np

from tectum.errors import TectumError, naming
from tectum.geometry.registration import align_depth
from tectum.geometry.transforms import is_rigid, transform_points
from tectum.io.calibration import read_calibrations
from tectum.io.depth import depth_in_metres, usual_unit
from tectum.io.kitti import read_scan
from tectum.io.pictures import read_picture
from tectum.io.sources.base import CAMERA_FRAME, Source, SourceOptions
from tectum.io.text import read_matrix
from tectum.records import Array, Calibration, Capture, Header


@dataclass(frozen=True)
class FrameFiles:
    """One frame, not yet read. Whatever its layout does not state is None."""

    image: Path | None
    calibration: Calibration | None = None
    stamp_ns: int | None = None
    pose: Array | None = None
    depth: Path | None = None
    depth_scale: float | None = None
    """The metres of one stored unit."""
    depth_calibration: Calibration | None = None
    """Of a depth camera at the same place with other pixels."""
    right: Path | None = None
    right_calibration: Calibration | None = None
    scan: Path | None = None
    from_laser: Array | None = None
    follows: bool = True


class Folder(Source):
    def __init__(self, path: Path, options: SourceOptions, rate: float) -> None:
        super().__init__(path, options)
        self.rate = options.rate or rate

    @abstractmethod
    def files(self, index: int) -> FrameFiles | None:
        """None for a frame that an extract leaves out."""

    def __len__(self) -> int:
        return max(self.pictures, default=-1) + 1

    def read(self, frames: range) -> Iterator[Capture]:
        for index in frames:
            if files := self.files(index):
                yield self._read(index, files)

    def _read(self, index: int, files: FrameFiles) -> Capture:
        header = self._header(index)
        if files.stamp_ns is not None and not self.options.rate:
            header = Header(files.stamp_ns, CAMERA_FRAME)
        capture = Capture(
            header, None, files.calibration, pose=files.pose, index=index, follows=files.follows
        )
        if files.image is None:
            return capture
        capture = replace(capture, image=read_picture(files.image), name=files.image.stem)
        if files.right:
            right = read_picture(files.right)
            capture = replace(capture, right=right, right_calibration=files.right_calibration)
        if files.scan and files.from_laser is not None:
            points = transform_points(files.from_laser, read_scan(files.scan))
            capture = replace(capture, points=points.astype(np.float32))
        return self._with_depth(capture, files.depth, files) if files.depth else capture

    def _with_depth(self, capture: Capture, path: Path, files: FrameFiles) -> Capture:
        stored = read_picture(path, cv2.IMREAD_UNCHANGED)
        scale = self.options.depth_scale or files.depth_scale
        with naming(path):
            metres = depth_in_metres(stored, scale)
            if files.depth_calibration and files.calibration and capture.image is not None:
                lens = files.depth_calibration
                metres = align_depth(metres, lens, capture.image, files.calibration, np.eye(4))
        assumed = None if scale else usual_unit(stored)
        return replace(capture, depth=metres, assumed_depth_unit=assumed)

    def _own_calibration(self, *names: str) -> Calibration | None:
        """From the first of these files that is there, unless the user's takes its place."""
        file = next(filter(None, (existing(self.path / name) for name in names)), None)
        return read_calibrations(file)[0] if file and not self.options.calibrations else None


def existing(path: Path) -> Path | None:
    return path if path.exists() else None


def read_pose(path: Path) -> Array:
    """From the camera to the world, as 4 x 4 numbers."""
    pose = read_matrix(path, (4, 4))
    if is_rigid(pose):
        return pose
    fault = "transposed" if is_rigid(pose.T) else "no rigid transform"
    raise TectumError(f"{path} is {fault}; write a rotation and a shift, with 0 0 0 1 as last row")
