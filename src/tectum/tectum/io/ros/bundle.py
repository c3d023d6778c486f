"""From the paired messages of one frame to a capture."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from tectum.errors import TectumError
from tectum.geometry.lenses import distort_depth, pinhole, rectify
from tectum.geometry.registration import register_depth
from tectum.geometry.transforms import transform_points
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
    pose: Array | None
    cloud_to_camera: Array | None
    target_frame: str | None
    to_target: Array | None
    links: tuple[Link, ...]
    depth_to_camera: Array | None

    def decode(self) -> Capture:
        get, header = self.messages.get, sensors.decode_header(self.messages["image"])
        image, points = sensors.decode_image(self.messages["image"]), None
        calibration = self._calibration("info", "image")
        if (cloud := get("cloud")) and self.cloud_to_camera is not None:
            points = transform_points(self.cloud_to_camera, sensors.decode_cloud(cloud)).astype(
                "f4"
            )
        return Capture(
            header,
            image,
            calibration,
            right=sensors.decode_image(right) if (right := get("right")) else None,
            right_calibration=self._calibration("right_info", "image"),
            depth=self._aligned_depth(image, calibration) if get("depth") else None,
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
        together = np.allclose(to_camera, np.eye(4), atol=1e-3)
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


def _unaligned(cause: str) -> TectumError:
    return TectumError(
        f"depth is not aligned with colour, and {cause}; switch the driver's alignment on "
        "(RealSense: align_depth.enable:=true, Orbbec: depth_registration:=true)"
    )
