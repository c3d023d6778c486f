"""From the paired messages of one frame to a capture."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from tectum.errors import TectumError
from tectum.geometry.lenses import distort_depth, fit_pinhole, ideal_calibration, pinhole, rectify
from tectum.geometry.registration import register_depth
from tectum.geometry.transforms import transform_points
from tectum.io.depth import depth_as_image, depth_in_metres
from tectum.io.ros import sensors
from tectum.io.ros.topics import is_rectified
from tectum.io.ros.types import Message
from tectum.records import Array, Calibration, Capture, Link

FOCAL_AND_CENTRE = [0, 2, 5, 6]


@dataclass(frozen=True)
class Bundle:
    """The messages of one frame, not yet decoded: a frame that is dropped costs nothing."""

    messages: Mapping[str, Message]
    topics: Mapping[str, str]
    pose: Array | None = None
    cloud_to_camera: Array | None = None
    target_frame: str | None = None
    to_target: Array | None = None
    links: tuple[Link, ...] = ()
    depth_to_camera: Array | None = None

    def decode(self) -> Capture:
        if "second" not in self.messages:
            return self._first()
        second = self.messages["second"]
        capture = (
            self._first()
            if "image" in self.messages
            else Capture(sensors.decode_header(second), None)
        )
        lens = self._calibration("second_info", "second")
        return replace(capture, second=sensors.decode_depth(second), second_calibration=lens)

    def _first(self) -> Capture:
        get, header = self.messages.get, sensors.decode_header(self.messages["image"])
        calibration, depth, points = self._calibration("info", "image"), None, None
        if self.topics["image"] == self.topics.get("depth"):
            depth = sensors.decode_depth(self.messages["image"])
        image = (
            sensors.decode_image(self.messages["image"]) if depth is None else depth_as_image(depth)
        )
        if hasattr(self.messages["image"], "point_step"):
            calibration, depth = _camera_of_cloud(sensors.decode_cloud(self.messages["image"]))
        elif get("depth") and depth is None:
            depth = self._aligned_depth(image, calibration)
        if (cloud := get("cloud")) and self.cloud_to_camera is not None:
            grid = sensors.decode_cloud(cloud)
            on_pixels = grid.shape == image.shape and _is_identity(self.cloud_to_camera)
            if on_pixels and depth is None:
                depth = depth_in_metres(grid[..., 2])
            else:
                finite = grid[np.isfinite(grid).all(axis=2)]
                points = transform_points(self.cloud_to_camera, finite).astype("f4")
        return Capture(
            header,
            image,
            calibration,
            right=sensors.decode_image(right) if (right := get("right")) else None,
            right_calibration=self._calibration("right_info", "image"),
            depth=depth,
            points=points,
            pose=self.pose,
            target_frame=None if self.to_target is None else self.target_frame,
            to_target=self.to_target,
            links=self.links,
            detections=sensors.decode_detections(boxes) if (boxes := get("detections")) else (),
        )

    def _calibration(self, role: str, stream: str) -> Calibration | None:
        found = sensors.decode_calibration(self.messages[role]) if role in self.messages else None
        return (
            replace(found, intrinsics=None)
            if found and is_rectified(self.topics[stream])
            else found
        )

    def _aligned_depth(self, image: Array, colour: Calibration | None) -> Array:
        depth = sensors.decode_depth(self.messages["depth"])
        lens, to_camera = self._calibration("depth_info", "depth"), self.depth_to_camera
        if to_camera is None:
            raise _unaligned("TF does not join their frames")
        together = _is_identity(to_camera)
        if not (colour and lens):
            if together:
                return depth
            raise _unaligned("one of them has no calibration")
        gaps = np.subtract(colour.projection, lens.projection)[FOCAL_AND_CENTRE]
        if together and np.abs(gaps).max() <= 1:
            return depth
        if (*depth.shape, *image.shape[:2]) != (
            lens.height,
            lens.width,
            colour.height,
            colour.width,
        ):
            raise _unaligned("one of them is not of its calibration's size")
        registered = register_depth(rectify(depth, lens), pinhole(lens), pinhole(colour), to_camera)
        return distort_depth(registered, colour)


def _camera_of_cloud(grid: Array) -> tuple[Calibration, Array]:
    if (camera := fit_pinhole(grid)) is None:
        raise TectumError("the cloud is empty or not in an optical frame; use the camera's images")
    return ideal_calibration(camera), depth_in_metres(grid[..., 2])


def _is_identity(transform: Array) -> bool:
    return bool(np.abs(transform - np.eye(4)).max() < 1e-3)


def _unaligned(cause: str) -> TectumError:
    return TectumError(
        f"depth is not aligned with colour, and {cause}; switch the driver's alignment on "
        "(RealSense: align_depth.enable:=true, Orbbec: depth_registration:=true)"
    )
