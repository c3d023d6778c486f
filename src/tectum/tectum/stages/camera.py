"""Checked, rectified frames."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from tectum.errors import TectumError
from tectum.geometry.boxes import as_array
from tectum.geometry.lenses import fitted_to, pinhole, rectify, rectify_pixels
from tectum.geometry.plausibility import DepthCheck, cloud_fault, lens_fault
from tectum.geometry.transforms import is_rigid
from tectum.io.pictures import MAX_PIXELS
from tectum.records import Array, Calibration, Camera, Capture, Frame, Object, ObjectArray, Ranging
from tectum.stages.base import CAPTURE, FRAME, GIVEN_BOXES, RANGING, Settings, Stage

MAX_BOXES = 2000


class CameraSettings(Settings):
    stills: bool = False
    """Frames are unrelated, so nothing is tracked from one to the next."""
    rectified: bool = False
    """The images are rectified already, whatever distortion their calibration names."""
    cropped: bool = False
    """The images are cut out of larger ones, so their calibration's centre may lie anywhere."""


class Rectified(NamedTuple):
    frame: Frame
    ranging: Ranging
    boxes: ObjectArray


class CameraStage(Stage[CameraSettings]):
    """Rectified frames with calibration and pose."""

    kind = "camera"
    works_ahead = True
    reads = (CAPTURE,)
    writes = (FRAME, RANGING, GIVEN_BOXES)

    def setup(self) -> None:
        self._last: Capture | None = None
        self._pose_frame: str | None = None
        self._depth_checks = {"depth": DepthCheck(), "second": DepthCheck()}

    def process(self, capture: Capture) -> Rectified:
        _check_sizes(capture)
        _check_numbers(capture)
        image, boxes, camera = capture.image, capture.detections, None
        depth = self._believed("depth", capture.depth, capture.assumed_depth_unit)
        right_lens = None
        if capture.right is not None:
            right_lens = self._fitted(capture.right_calibration, capture.right)
        if lens := self._believed_lens(capture):
            camera = pinhole(lens, right_lens)
            image, depth = (None if x is None else rectify(x, lens) for x in (image, depth))
            boxes = _rectify_boxes(boxes, lens)
        frame = Frame(
            capture.header,
            image,
            camera,
            pose=capture.pose,
            target_frame=capture.target_frame,
            to_target=capture.to_target,
            links=capture.links,
            follows=self._follows(capture),
            pose_frame=capture.pose_frame,
        )
        right = None
        if capture.right is not None and right_lens:
            right = rectify(capture.right, right_lens)
        points = capture.points
        self.problems.report("cloud", fault := None if points is None else cloud_fault(points))
        ranging = Ranging(
            capture.header, right, depth, None if fault else points, *self._second(capture)
        )
        return Rectified(frame, ranging, ObjectArray(capture.header, boxes))

    def _believed_lens(self, capture: Capture) -> Calibration | None:
        lens, fault = self._fitted(capture.calibration, capture.image), capture.fault
        if lens is None:
            fault = fault or "the camera is uncalibrated; give a calibration"
        elif capture.image is not None:
            fault = fault or lens_fault(lens)
        sensed = capture.image is not None or capture.second is None
        self.problems.report(
            "lens", f"results are 2D only, as {fault}" if fault and sensed else None
        )
        return None if fault else lens

    def _believed(self, name: str, metres: Array | None, unit: float | None) -> Array | None:
        """Depth that cannot be right is left without readings."""
        fault = None if metres is None else self._depth_checks[name].fault(metres, unit)
        self.problems.report(name, fault)
        return np.full_like(metres, np.nan) if fault else metres

    def _second(self, capture: Capture) -> tuple[Array | None, Camera | None]:
        metres = self._believed("second", capture.second, capture.assumed_depth_unit)
        if metres is None or not (lens := self._fitted(capture.second_calibration, metres)):
            return None, None
        return rectify(metres, lens), pinhole(lens)

    def _fitted(self, calibration: Calibration | None, image: Array | None) -> Calibration | None:
        if calibration is None or image is None:
            return calibration
        return replace(
            fitted_to(calibration, image),
            intrinsics=None if self.settings.rectified else calibration.intrinsics,
            cropped=calibration.cropped or self.settings.cropped,
        )

    def _follows(self, capture: Capture) -> bool:
        last, self._last = self._last, capture
        rebased = capture.pose is not None and self._pose_frame not in (None, capture.pose_frame)
        if capture.pose is not None:
            self._pose_frame = capture.pose_frame
        if last is None or self.settings.stills or rebased or not capture.follows:
            return False
        return (
            last.header.stamp_ns <= capture.header.stamp_ns
            and last.header.frame_id == capture.header.frame_id
            and _shape(last) == _shape(capture)
        )


def _shape(capture: Capture) -> tuple[int, ...] | None:
    return None if capture.image is None else capture.image.shape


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
                f"{width} x {height}; switch the driver's alignment on, or register the files"
            )


def _check_numbers(capture: Capture) -> None:
    """What the sources see to, and a program that builds its own captures may not."""
    if any(x is not None and x.dtype.kind != "f" for x in (capture.depth, capture.second)):
        raise TectumError("depth must be float metres; divide millimetres by 1000")
    if np.isnan(as_array([found.box for found in capture.detections])).any():
        raise TectumError("a given box has an edge that is no number; leave that box out")
    for pose in (x for x in (capture.pose, capture.to_target) if x is not None):
        if not is_rigid(pose):
            raise TectumError("a pose is no rigid 4 x 4 transform, or is transposed; mend it")


def _rectify_boxes(objects: tuple[Object, ...], lens: Calibration) -> tuple[Object, ...]:
    """Each edge goes where its middle does."""
    if not objects:
        return ()
    left, top, right, bottom = as_array([found.box for found in objects]).T
    x, y = (left + right) / 2, (top + bottom) / 2
    middles = np.column_stack([left, y, x, top, right, y, x, bottom]).reshape(-1, 2)
    boxes = rectify_pixels(middles, lens).reshape(-1, 8)[:, (0, 3, 4, 7)].tolist()
    return tuple(found.but(box=tuple(box)) for found, box in zip(objects, boxes, strict=True))
