"""What a camera gives."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from tectum.records.base import (
    STILL_FRAME,
    Array,
    Header,
    Picture,
    Tensor,
    Transform,
)
from tectum.records.objects import Object


@dataclass(frozen=True)
class Camera:
    """A rectified pinhole camera. Pixel centres lie at whole coordinates."""

    width: int
    height: int
    fx: float
    fy: float
    cx: float
    cy: float
    baseline: float | None = None
    """Metres to the right camera of a stereo pair."""

    @property
    def matrix(self) -> Array:
        return np.array([[self.fx, 0, self.cx], [0, self.fy, self.cy], [0, 0, 1]])

    @property
    def intrinsics(self) -> Array:
        """fx, fy, cx and cy, for a kernel."""
        return np.array((self.fx, self.fy, self.cx, self.cy), float)

    def resized(self, width: int, height: int) -> Camera:
        """The camera of the same view, resampled to another size."""
        sx, sy = width / self.width, height / self.height
        cx, cy = (self.cx + 0.5) * sx - 0.5, (self.cy + 0.5) * sy - 0.5
        return Camera(width, height, self.fx * sx, self.fy * sy, cx, cy, self.baseline)

    def rays(self, columns: Any, rows: Any) -> tuple[Array, Array]:
        """Of these columns, x over z; and of these rows, y over z."""
        return (columns - self.cx) / self.fx, (rows - self.cy) / self.fy

    def unproject(self, column: Any, row: Any, depth: Any) -> Array:
        """The points (..., 3) seen at these pixels and depths."""
        x, y = self.rays(column, row)
        return np.stack(np.broadcast_arrays(x * depth, y * depth, depth), axis=-1)

    def project(self, points: Array) -> Array:
        """The pixels (..., 2) at which points in front of the camera are seen."""
        return points[..., :2] / points[..., 2:] * (self.fx, self.fy) + (self.cx, self.cy)


@dataclass(frozen=True)
class Calibration:
    """A camera as its driver describes it, in the terms of `sensor_msgs/CameraInfo`."""

    width: int
    height: int
    projection: tuple[float, ...]
    """P, 3 x 4 by rows: the rectified camera."""
    intrinsics: tuple[float, ...] | None = None
    """K, 3 x 3 by rows. None says that the images are rectified already."""
    distortion: tuple[float, ...] = ()
    model: str = "plumb_bob"
    rotation: tuple[float, ...] = (1, 0, 0, 0, 1, 0, 0, 0, 1)
    cropped: bool = False
    """Whether its source says that the images are cut out, so that the centre may lie anywhere."""


@dataclass(frozen=True, eq=False)
class Link:
    """Where a TF frame is at an image's stamp."""

    name: str
    from_camera: Transform


@dataclass(frozen=True, eq=False)
class Capture:
    """What a recording or a driver gives for one instant: decoded and paired, not yet rectified."""

    header: Header
    image: Picture | None
    """8-bit BGR. None in a recording of boxes alone, or while only a second sensor works."""
    calibration: Calibration | None = None
    right: Picture | None = None
    right_calibration: Calibration | None = None
    depth: Picture | None = None
    """Float32 metres along optical z, on the image's pixel grid."""
    points: Tensor | None = None
    """Laser points (n, 3) in the camera's frame."""
    pose: Transform | None = None
    """4 x 4, from the camera to a frame that stands still."""
    target_frame: str | None = None
    to_target: Transform | None = None
    links: tuple[Link, ...] = ()
    detections: tuple[Object, ...] = ()
    """Another detector's boxes."""
    second: Picture | None = None
    """Another depth sensor's metres, for hands."""
    second_calibration: Calibration | None = None
    index: int = 0
    name: str | None = None
    pose_frame: str = STILL_FRAME
    """The frame that `pose` leads to."""
    assumed_depth_unit: float | None = 1.0
    """Metres for each stored unit of depth, by convention. None where the source states it."""
    fault: str | None = None
    """Why nothing in it may be placed in 3D, and the remedy."""
    follows: bool = True
    """False where a recording starts another scene."""


@dataclass(frozen=True, eq=False)
class Frame:
    """One instant of the camera, rectified. An image that is absent has no pixels."""

    header: Header
    image: Picture | None
    camera: Camera | None = None
    """Absent while the camera is uncalibrated."""
    pose: Transform | None = None
    """From the camera to a frame that stands still."""
    target_frame: str | None = None
    """The frame in which 3D results are wanted."""
    to_target: Transform | None = None
    links: tuple[Link, ...] = ()
    """The frames that stages have asked for, as far as TF knows them."""
    follows: bool = True
    """False when this frame does not continue the last: a still, or a jump back in time."""
    pose_frame: str = STILL_FRAME
    """The frame that `pose` leads to."""

    def transform_to(self, name: str) -> Transform | None:
        """From the camera to its own frame, the target frame, the pose's or one of the links."""
        known = {self.pose_frame: self.pose, self.target_frame: self.to_target}
        known |= {x.name: x.from_camera for x in self.links}
        return np.eye(4) if name in ("", self.header.frame_id) else known.get(name)


@dataclass(frozen=True, eq=False)
class Ranging:
    """What a frame has to measure depth with. It travels apart, as only one stage needs it."""

    header: Header
    right: Picture | None = None
    """The other image of a stereo pair."""
    depth: Picture | None = None
    """A depth camera's metres along optical z."""
    points: Tensor | None = None
    """Laser points (n, 3)."""
    second: Picture | None = None
    """Another depth sensor's metres, for hands."""
    second_camera: Camera | None = None

    def sources(self) -> list[str]:
        """The sources of depth on offer, the best first."""
        streams = {"depth": self.depth, "stereo": self.right, "lidar": self.points}
        return [name for name, stream in streams.items() if stream is not None]
