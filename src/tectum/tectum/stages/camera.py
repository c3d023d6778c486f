"""Checked, rectified frames."""

import logging
from dataclasses import replace

import numpy as np

from tectum.errors import TectumError
from tectum.geometry.boxes import as_array
from tectum.geometry.lenses import pinhole, rectify, rectify_pixels
from tectum.io.pictures import MAX_PIXELS
from tectum.records import Array, Calibration, Capture, Frame, Object, ObjectArray, Ranging
from tectum.stages.base import CAPTURE, FRAME, GIVEN_BOXES, RANGING, Settings, Stage

MAX_BOXES = 2000
log = logging.getLogger(__name__)


class CameraSettings(Settings):
    stills: bool = False
    """Frames are unrelated, so nothing is tracked from one to the next."""
    rectified: bool = False
    """The images are rectified already, whatever distortion their calibration names."""


class CameraStage(Stage[CameraSettings]):
    """Rectified frames with calibration and pose."""

    kind = "camera"
    works_ahead = True
    reads = (CAPTURE,)
    writes = (FRAME, RANGING, GIVEN_BOXES)

    def setup(self) -> None:
        self._last: tuple[int, str, tuple[int, ...] | None] | None = None
        self._warned = False

    def process(self, capture: Capture) -> tuple[Frame, Ranging, ObjectArray]:
        _check_sizes(capture)
        _check_numbers(capture)
        image, right, depth = capture.image, capture.right, capture.depth
        lens = self._fitted(capture.calibration, image)
        right_lens = None if right is None else self._fitted(capture.right_calibration, right)
        boxes, camera = capture.detections, None
        if lens is not None:
            camera = pinhole(lens, right_lens)
            image, depth = (None if x is None else rectify(x, lens) for x in (image, depth))
            boxes = _rectify_boxes(boxes, lens)
        elif not self._warned:
            self._warned = True
            log.warning("the camera is uncalibrated, so results are 2D only; give a calibration")
        frame = Frame(
            capture.header,
            image,
            camera,
            pose=capture.pose,
            target_frame=capture.target_frame,
            to_target=capture.to_target,
            links=capture.links,
            follows=self._follows(capture),
        )
        right = rectify(right, right_lens) if right is not None and right_lens else None
        second = second_camera = None
        if capture.second is not None and (
            second_lens := self._fitted(capture.second_calibration, capture.second)
        ):
            second, second_camera = rectify(capture.second, second_lens), pinhole(second_lens)
        ranging = Ranging(capture.header, right, depth, capture.points, second, second_camera)
        return frame, ranging, ObjectArray(capture.header, boxes)

    def _fitted(self, calibration: Calibration | None, image: Array | None) -> Calibration | None:
        if calibration is None or image is None:
            return calibration
        height, width = image.shape[:2]
        if (calibration.width, calibration.height) not in ((0, 0), (width, height)):
            raise TectumError(
                f"the image is {width} x {height} but its calibration is for {calibration.width} x "
                f"{calibration.height}; give the calibration of this resolution"
            )
        intrinsics = None if self.settings.rectified else calibration.intrinsics
        return replace(calibration, width=width, height=height, intrinsics=intrinsics)

    def _follows(self, capture: Capture) -> bool:
        shape = None if capture.image is None else capture.image.shape
        last, self._last = self._last, (capture.header.stamp_ns, capture.header.frame_id, shape)
        if last is None or self.settings.stills:
            return False
        return last[0] <= self._last[0] and last[1:] == self._last[1:]


def _check_sizes(capture: Capture) -> None:
    if len(capture.detections) > MAX_BOXES:
        raise TectumError(f"a frame has over {MAX_BOXES} boxes; raise the detector's threshold")
    if capture.image is None:
        return
    if capture.image.dtype != np.uint8 or capture.image.shape[2:] != (3,):
        raise TectumError("the image must be 8-bit BGR, of shape (height, width, 3)")
    height, width = capture.image.shape[:2]
    if not min(height, width) >= 16 or height * width > MAX_PIXELS:
        raise TectumError(
            f"the image is {width} x {height}; give from 16 x 16 up to {MAX_PIXELS:,} pixels"
        )
    for name, other in (("right", capture.right), ("depth", capture.depth)):
        if other is not None and other.shape[:2] != (height, width):
            raise TectumError(
                f"the {name} image is {other.shape[1]} x {other.shape[0]} and the colour image "
                f"{width} x {height}; switch the driver's alignment on, or choose other streams"
            )


def _check_numbers(capture: Capture) -> None:
    """What the sources see to, and a program that builds its own captures may not."""
    if any(x is not None and x.dtype.kind != "f" for x in (capture.depth, capture.second)):
        raise TectumError("depth must be float metres; divide millimetres by 1000")
    if np.isnan(as_array([found.box for found in capture.detections])).any():
        raise TectumError("a given box has an edge that is no number; leave that box out")
    for pose in (x for x in (capture.pose, capture.to_target) if x is not None):
        if pose.shape != (4, 4) or not np.isfinite(pose).all() or np.linalg.det(pose) < 0.5:
            raise TectumError("a pose is no rigid 4 x 4 transform; mend it, or leave it out")


def _rectify_boxes(objects: tuple[Object, ...], lens: Calibration) -> tuple[Object, ...]:
    """Each edge goes where its middle does."""
    if not objects:
        return ()
    left, top, right, bottom = as_array([found.box for found in objects]).T
    x, y = (left + right) / 2, (top + bottom) / 2
    middles = np.column_stack([left, y, x, top, right, y, x, bottom]).reshape(-1, 2)
    boxes = rectify_pixels(middles, lens).reshape(-1, 8)[:, (0, 3, 4, 7)].tolist()
    return tuple(found.but(box=tuple(box)) for found, box in zip(objects, boxes, strict=True))
