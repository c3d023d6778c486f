"""From the paired messages of one frame to a capture."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from tectum.errors import TectumError
from tectum.geometry.lenses import fit_pinhole, ideal_calibration
from tectum.geometry.registration import align_depth
from tectum.geometry.transforms import is_identity, transform_points
from tectum.io.depth import depth_as_image, depth_in_metres, usual_unit
from tectum.io.ros import sensors
from tectum.io.ros.placement import Placement
from tectum.io.ros.topics import is_rectified
from tectum.io.ros.types import Message
from tectum.records import Array, Calibration, Capture, Header

NOT_OPTICAL = (
    "the cloud's axes are not those of its frame; in an optical frame z is forward. Stamp it "
    "with the right frame, or use the depth image"
)


@dataclass(frozen=True)
class Bundle:
    """The messages of one frame, not yet decoded: a frame that is dropped costs nothing."""

    messages: Mapping[str, Message]
    topics: Mapping[str, str]
    placement: Placement | None = None
    """None without an image."""
    depth_scale: float | None = None
    """The metres of one unit in the depth images, if it was stated."""

    def decode(self) -> Capture:
        if self.placement:
            capture = self._first(self.placement)
        else:
            capture = Capture(sensors.decode_header(self.messages["second"]), None)
        if "second" not in self.messages:
            return capture
        metres, unit = self._depth("second")
        return replace(
            capture,
            second=metres,
            second_calibration=self._calibration("second_info", "second"),
            assumed_depth_unit=unit if capture.depth is None else capture.assumed_depth_unit,
        )

    def _first(self, placement: Placement) -> Capture:
        get = self.messages.get
        capture = self._image(Header(sensors.stamp_of(self.messages["image"]), placement.frame))
        if get("depth") and capture.depth is None:
            capture = self._with_depth(capture, placement.from_depth)
        if get("cloud") and placement.from_cloud is not None:
            capture = self._with_cloud(capture, placement.from_cloud)
        return replace(
            capture,
            right=sensors.decode_image(right) if (right := get("right")) else None,
            right_calibration=self._calibration("right_info", "image"),
            pose=placement.pose,
            pose_frame=placement.pose_frame,
            target_frame=None if placement.to_target is None else placement.target_frame,
            to_target=placement.to_target,
            links=placement.links,
            detections=sensors.decode_detections(boxes) if (boxes := get("detections")) else (),
            fault=placement.fault or capture.fault,
        )

    def _image(self, header: Header) -> Capture:
        """With depth, where a depth image or a cloud stands for the whole camera."""
        message, lens = self.messages["image"], self._calibration("info", "image")
        if self.topics["image"] == self.topics.get("depth"):
            metres, unit = self._depth("image")
            image = depth_as_image(metres)
            return Capture(header, image, lens, depth=metres, assumed_depth_unit=unit)
        image = sensors.decode_image(message)
        if not hasattr(message, "point_step"):
            return Capture(header, image, lens)
        grid = sensors.decode_cloud(message)
        if (camera := fit_pinhole(grid)) is None:
            raise TectumError(
                "the cloud is empty or not in an optical frame; use the camera's images"
            )
        return self._with_cloud_as_depth(Capture(header, image, ideal_calibration(camera)), grid)

    def _with_depth(self, capture: Capture, to_camera: Array | None) -> Capture:
        assert capture.image is not None
        metres, unit = self._depth("depth")
        lens = self._calibration("depth_info", "depth")
        if to_camera is None:
            raise _unaligned("TF does not join their frames")
        if lens and capture.calibration:
            metres = align_depth(metres, lens, capture.image, capture.calibration, to_camera)
        elif not is_identity(to_camera):
            raise _unaligned("one of them has no calibration")
        return replace(capture, depth=metres, assumed_depth_unit=unit)

    def _with_cloud(self, capture: Capture, to_camera: Array) -> Capture:
        """The camera's own cloud, on its pixels, is depth. Any other is projected later."""
        assert capture.image is not None
        grid = transform_points(to_camera, sensors.decode_cloud(self.messages["cloud"]))
        points = grid[np.isfinite(grid).all(axis=2) & grid.any(axis=2)].astype(np.float32)
        on_pixels = grid.shape == capture.image.shape and np.abs(to_camera[:3, 3]).max() < 1e-3
        if (on_pixels or is_identity(to_camera)) and _lies_along_x(points):
            return replace(capture, fault=NOT_OPTICAL)
        if on_pixels and capture.depth is None:
            return self._with_cloud_as_depth(capture, grid)
        return replace(capture, points=points)

    def _with_cloud_as_depth(self, capture: Capture, grid: Array) -> Capture:
        metres = depth_in_metres(grid[..., 2], self.depth_scale)
        return replace(capture, depth=metres, assumed_depth_unit=None if self.depth_scale else 1.0)

    def _depth(self, role: str) -> tuple[Array, float | None]:
        """Metres, and the unit that was assumed."""
        stored = sensors.decode_stored_depth(self.messages[role])
        assumed = None if self.depth_scale else usual_unit(stored)
        return depth_in_metres(stored, self.depth_scale), assumed

    def _calibration(self, role: str, stream: str) -> Calibration | None:
        found = sensors.decode_calibration(self.messages[role]) if role in self.messages else None
        return (
            replace(found, intrinsics=None)
            if found and is_rectified(self.topics[stream])
            else found
        )


def _lies_along_x(points: Array) -> bool:
    """A camera's points lie along z. A laser's lie all around, whatever their frame."""
    x, _, z = points[:: 1 + len(points) // 1000].T
    return len(x) > 100 and bool(np.mean(np.abs(x) > z) > 0.9 and abs(np.sign(x).mean()) > 0.9)


def _unaligned(cause: str) -> TectumError:
    return TectumError(
        f"depth is not aligned with colour, and {cause}; switch the driver's alignment on "
        "(RealSense: align_depth.enable:=true, Orbbec: depth_registration:=true)"
    )
