"""A view and its snapshot as plain arrays, checked on their way into the memory and out of it."""

from collections.abc import Mapping
from dataclasses import astuple

import cv2
import numpy as np

from tectum.errors import TectumError
from tectum.io.pictures import decode_picture
from tectum.records import Array, Camera, Header, Snapshot, View

JPEG = (cv2.IMWRITE_JPEG_QUALITY, 95)
FINEST_DEPTH_UNIT = 0.00025
"""Metres. It is coarser where 16 bits would not reach the farthest reading."""
NEW = "what was to be taught"


def view_arrays(view: View) -> dict[str, Array]:
    arrays = {"picture": view.picture, "mask": view.mask}
    arrays |= {} if view.points is None else {"points": view.points}
    checked_view(view.label, arrays, NEW)
    return arrays


def checked_view(label: str, arrays: Mapping[str, Array], origin: object) -> View:
    blank = np.empty(0)
    picture, mask = arrays.get("picture", blank), arrays.get("mask", blank)
    points = arrays.get("points")
    has_sound_points = points is None or (points.shape[1:] == (3,) and np.isfinite(points).all())
    if not (_is_masked_picture(picture, mask) and has_sound_points):
        raise TectumError(
            f"a view of '{label}' in {origin} is malformed; forget and teach it again"
        )
    return View(label, picture, mask, points)


def snapshot_arrays(snapshot: Snapshot) -> dict[str, Array]:
    """The picture as a JPEG, and the depth as a 16-bit PNG in which 0 is no reading."""
    _check(snapshot, NEW)
    arrays = {"picture": cv2.imencode(".jpg", snapshot.picture, JPEG)[1], "mask": snapshot.mask}
    if snapshot.depth is not None:
        metres = np.nan_to_num(snapshot.depth, posinf=0).clip(0)
        unit = max(float(metres.max()) / 65535, FINEST_DEPTH_UNIT)
        arrays["depth"] = cv2.imencode(".png", np.rint(metres / unit).astype(np.uint16))[1]
        arrays["depth_unit"] = np.array(unit)
    if snapshot.camera is not None:
        arrays["camera"] = np.array(astuple(snapshot.camera), float)
    if snapshot.header is not None:
        arrays["stamp_ns"] = np.array(snapshot.header.stamp_ns)
        arrays["frame_id"] = np.array(snapshot.header.frame_id)
    if snapshot.pose is not None:
        arrays |= {"pose": snapshot.pose, "pose_frame": np.array(snapshot.pose_frame)}
    return arrays


def checked_snapshot(arrays: Mapping[str, Array], origin: object) -> Snapshot:
    try:
        snapshot = _snapshot(arrays)
    except (KeyError, TypeError, ValueError, OverflowError, cv2.error):
        raise _malformed(origin) from None
    _check(snapshot, origin)
    return snapshot


def _snapshot(arrays: Mapping[str, Array]) -> Snapshot:
    depth = camera = header = None
    if "depth" in arrays:
        units = decode_picture(arrays["depth"], cv2.IMREAD_ANYDEPTH, "a depth")
        depth = np.where(units, units * float(arrays["depth_unit"]), np.nan).astype(np.float32)
    if "camera" in arrays:
        width, height, fx, fy, cx, cy, baseline = map(float, arrays["camera"])
        stereo = None if np.isnan(baseline) else baseline
        camera = Camera(int(width), int(height), fx, fy, cx, cy, stereo)
    if "stamp_ns" in arrays:
        header = Header(int(arrays["stamp_ns"]), str(arrays["frame_id"]))
    picture = decode_picture(arrays["picture"], cv2.IMREAD_COLOR, "a picture")
    pose, pose_frame = arrays.get("pose"), str(arrays.get("pose_frame", ""))
    return Snapshot(picture, arrays["mask"], depth, camera, header, pose, pose_frame)


def _check(snapshot: Snapshot, origin: object) -> None:
    grid, camera = snapshot.mask.shape, snapshot.camera
    if not (
        _is_masked_picture(snapshot.picture, snapshot.mask)
        and (snapshot.depth is None or snapshot.depth.shape == grid)
        and (camera is None or (camera.height, camera.width) == grid)
        and (snapshot.pose is None or snapshot.pose.shape == (4, 4))
    ):
        raise _malformed(origin)


def _is_masked_picture(picture: Array, mask: Array) -> bool:
    is_bytes = picture.dtype == mask.dtype == np.uint8
    return is_bytes and mask.ndim == 2 and mask.size > 0 and picture.shape == (*mask.shape, 3)


def _malformed(origin: object) -> TectumError:
    return TectumError(f"a view's snapshot in {origin} is malformed; forget and teach it again")
