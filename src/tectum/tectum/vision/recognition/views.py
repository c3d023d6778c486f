"""Views of an object, made in the same way from a frame, a photo or a cloud."""

import logging
from dataclasses import replace

import cv2
import numpy as np

from tectum.errors import TectumError
from tectum.records import UNKNOWN, Array, Camera, Depth, Frame, Object, Snapshot, View
from tectum.vision.recognition.snapshots import snapshot_of_frame, snapshot_of_photo

KEPT_SIDE = 256
"""Pixels that a view keeps along its longer side, at most."""
KEPT_POINTS = 1000
LARGEST_METRES = 20.0
log = logging.getLogger(__name__)
BACKGROUND = (116, 116, 116)


def view_of(image: Array, found: Object, label: str = UNKNOWN) -> View:
    """Of an object in a frame, whose points must be in the camera's frame."""
    left, top, right, bottom = _pixel_box(image, found)
    return _view(label, image[top:bottom, left:right], _mask_of(found), found.points)


def full_view_of(frame: Frame, depth: Depth | None, found: Object, label: str = UNKNOWN) -> View:
    """As `view_of`, with all else that the frame shows of the object: for a view to be kept."""
    if frame.image is None:
        raise TectumError("this frame has no image to teach from; choose another recording")
    if depth is not None and depth.header.stamp_ns != frame.header.stamp_ns:
        raise TectumError("the depth is of another frame; give that of the same result")
    snapshot = snapshot_of_frame(frame, depth, _pixel_box(frame.image, found), _mask_of(found))
    return replace(view_of(frame.image, found, label), snapshot=snapshot)


def view_of_photo(
    photo: Array,
    mask: Array | None = None,
    label: str = UNKNOWN,
    at: tuple[float, float] | None = None,
) -> View:
    """Without a mask, the object is what stands out from the border: `at` a pixel, or the
    largest."""
    if mask is None:
        mask = _foreground(photo, at)
    elif abs(np.log(mask.shape[1] / mask.shape[0] * photo.shape[0] / photo.shape[1])) > 0.03:
        raise TectumError("the mask has another shape than the photo; give this photo's own")
    elif mask[[0, -1]].all() and mask[:, [0, -1]].all() and not mask.all():
        raise TectumError("the mask covers all the border; invert it, so that the object is white")
    mask = cv2.resize(
        (mask > 0).view(np.uint8), photo.shape[1::-1], interpolation=cv2.INTER_NEAREST
    )
    if np.count_nonzero(mask) < 25:
        raise TectumError("there is no object in sight; crop the photo to it, or give a mask")
    left, top, width, height = cv2.boundingRect(mask)
    window = np.s_[top : top + height, left : left + width]
    mask = mask[window] * np.uint8(255)
    snapshot = snapshot_of_photo(photo, (left, top, left + width, top + height), mask)
    return replace(_view(label, photo[window], mask, None), snapshot=snapshot)


def view_of_cloud(points: Array, colours: Array | None, label: str = UNKNOWN) -> View:
    """Of a cut-out object, as the camera at the origin saw it. Without colours it is black."""
    if len(points) and np.ptp(points, axis=0).max() > LARGEST_METRES:
        raise TectumError(f"the cloud spans over {LARGEST_METRES:g} m; give one object, in metres")
    ahead = points.mean(axis=0) / np.linalg.norm(points.mean(axis=0))
    if len(points) < 50 or not (points @ ahead).min() > 0.01:
        raise TectumError("the cloud needs 50 points or more, all on one side of the sensor")
    right = np.cross((0, 1, 0) if abs(ahead[1]) < 0.99 else (0, 0, 1), ahead)
    right /= np.linalg.norm(right)
    down = np.cross(ahead, right)
    rays = points @ np.column_stack([right, down]) / (points @ ahead)[:, None]
    corner = rays.min(axis=0)
    rays -= corner
    # About one point a pixel, so that closing can fill the gaps.
    focal = min(
        np.sqrt(1.2 * len(points) / max(rays.max(axis=0).prod(), 1e-9)), 400 / max(rays.max(), 1e-9)
    )
    order = np.argsort(-(points @ ahead), kind="stable")
    columns, rows = np.rint(focal * rays[order]).astype(int).T
    painted = np.zeros((rows.max() + 1, columns.max() + 1, 4), np.float32)
    painted[rows, columns, 3] = 1
    if colours is not None:
        painted[rows, columns, :3] = colours[order]
    spread = cv2.GaussianBlur(painted, (5, 5), 0.7)
    painted = np.where(painted[..., 3:] > 0, painted, spread / np.maximum(spread[..., 3:], 1e-6))
    mask = (spread[..., 3] > 0.15).view(np.uint8) * np.uint8(255)
    picture = painted[..., :3].astype(np.uint8)

    depth, pose = np.full(mask.shape, np.nan, np.float32), np.eye(4)
    depth[rows, columns] = points[order] @ ahead
    pose[:3, :3] = np.column_stack([right, down, ahead])
    camera = Camera(
        mask.shape[1], len(mask), float(focal), float(focal), *(-focal * corner).tolist()
    )
    snapshot = Snapshot(picture, mask, depth, camera, pose=pose, pose_frame="cloud")
    return replace(_view(label, picture, mask, points), snapshot=snapshot)


def on_plain_ground(view: View, side: int) -> Array:
    """The object alone in the middle of a grey square."""
    height, width = view.mask.shape
    scale = 0.9 * side / max(height, width)
    size = (max(round(width * scale), 1), max(round(height * scale), 1))
    blend = cv2.INTER_AREA if scale < 0.7 else cv2.INTER_LINEAR
    picture, mask = (cv2.resize(x, size, interpolation=blend) for x in (view.picture, view.mask))
    square = np.full((side, side, 3), BACKGROUND[0], np.uint8)
    left, top = (side - size[0]) // 2, (side - size[1]) // 2
    cv2.copyTo(
        picture, (mask > 127).view(np.uint8), square[top : top + size[1], left : left + size[0]]
    )
    return square


def _pixel_box(image: Array, found: Object) -> tuple[int, int, int, int]:
    """Its box in whole pixels: at least one, and none outside the image."""
    height, width = image.shape[:2]
    left, top, right, bottom = np.rint(found.box).astype(int).tolist()
    left, top = min(max(left, 0), width - 1), min(max(top, 0), height - 1)
    return left, top, min(max(right, left + 1), width), min(max(bottom, top + 1), height)


def _mask_of(found: Object) -> Array:
    return np.full((1, 1), 255, np.uint8) if found.mask is None else found.mask


def _view(label: str, picture: Array, mask: Array, points: Array | None) -> View:
    scale = min(KEPT_SIDE / max(picture.shape[:2]), 1)
    size = (max(round(picture.shape[1] * scale), 1), max(round(picture.shape[0] * scale), 1))
    if points is not None and len(points) > KEPT_POINTS:
        points = points[np.random.default_rng(0).choice(len(points), KEPT_POINTS, replace=False)]
    return View(
        label,
        cv2.resize(picture, size, interpolation=cv2.INTER_AREA),
        cv2.resize(mask, size, interpolation=cv2.INTER_NEAREST),
        None if points is None else points.astype(np.float32),
    )


def _foreground(photo: Array, at: tuple[float, float] | None) -> Array:
    small = cv2.resize(photo, (96, 96), interpolation=cv2.INTER_AREA)
    mask = np.zeros((96, 96), np.uint8)
    if small.std(axis=(0, 1)).max() < 2:
        return mask
    cv2.setRNGSeed(0)
    cv2.grabCut(small, mask, (2, 2, 92, 92), None, None, 3, cv2.GC_INIT_WITH_RECT)
    count, patches, stats, _ = cv2.connectedComponentsWithStats(mask & 1)
    if at is not None:
        column, row = (np.divide(at, photo.shape[1::-1]) * 96).astype(int)
        chosen = patches[row, column] if 0 <= min(column, row) <= max(column, row) < 96 else 0
        if not chosen or stats[chosen, cv2.CC_STAT_AREA] > 0.6 * mask.size:
            raise TectumError(
                "no one object stands out at that pixel; crop the photo, or give a mask"
            )
    elif count < 2 or stats[1:, cv2.CC_STAT_AREA].max() < 0.02 * mask.size:
        log.warning("nothing stands out from a photo's border, so all of it is taken as the object")
        return np.ones_like(mask)
    else:
        chosen = 1 + stats[1:, cv2.CC_STAT_AREA].argmax()
    outline = cv2.findContours(
        (patches == chosen).view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE
    )[0]
    filled = cv2.drawContours(np.zeros_like(mask), outline, -1, 255, cv2.FILLED)
    return cv2.resize(filled, photo.shape[1::-1]) > 127
