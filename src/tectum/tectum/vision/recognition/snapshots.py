"""Cutting an object and its surroundings out of a frame or a photo."""

from dataclasses import replace

import cv2
import numpy as np

from tectum.records import FILLED, Array, Depth, Frame, Snapshot

MARGIN = 0.25
"""Of the box's longer side, on each of its sides."""
LONGEST_SIDE = 512
"""Pixels that a snapshot keeps, at most."""
PixelBox = tuple[int, int, int, int]


def snapshot_of_photo(photo: Array, box: PixelBox, mask: Array) -> Snapshot:
    """The mask is stretched over the box."""
    left, top, right, bottom = _with_margin(box, photo)
    whole_mask = np.zeros((bottom - top, right - left), np.uint8)
    on_box = whole_mask[box[1] - top : box[3] - top, box[0] - left : box[2] - left]
    on_box[:] = cv2.resize(mask, on_box.shape[::-1], interpolation=cv2.INTER_NEAREST)
    scale = min(LONGEST_SIDE / max(whole_mask.shape), 1)
    size = [max(round(side * scale), 1) for side in whole_mask.shape[::-1]]
    return Snapshot(
        cv2.resize(photo[top:bottom, left:right], size, interpolation=cv2.INTER_AREA),
        cv2.resize(whole_mask, size, interpolation=cv2.INTER_NEAREST_EXACT),
    )


def snapshot_of_frame(frame: Frame, depth: Depth | None, box: PixelBox, mask: Array) -> Snapshot:
    assert frame.image is not None
    snapshot = replace(snapshot_of_photo(frame.image, box, mask), header=frame.header)
    left, top, right, bottom = _with_margin(box, frame.image)
    height, width = snapshot.mask.shape
    if frame.pose is not None:
        snapshot = replace(snapshot, pose=frame.pose, pose_frame=frame.pose_frame)
    if (whole := frame.camera) is not None:
        cut = replace(
            whole, width=right - left, height=bottom - top, cx=whole.cx - left, cy=whole.cy - top
        )
        snapshot = replace(snapshot, camera=cut.resized(width, height))
    if depth is not None and depth.metres is not None:
        # The nearest cell, since a blend of two depths is a point in the air.
        rows = _cells(top, bottom, height, len(depth.metres) / len(frame.image))
        columns = _cells(left, right, width, depth.metres.shape[1] / frame.image.shape[1])
        metres = depth.metres[np.ix_(rows, columns)]
        if depth.confidence is not None:
            metres[depth.confidence[np.ix_(rows, columns)] <= FILLED] = np.nan
        snapshot = replace(snapshot, depth=metres)
    return snapshot


def _with_margin(box: PixelBox, image: Array) -> PixelBox:
    left, top, right, bottom = box
    margin = round(MARGIN * max(right - left, bottom - top))
    height, width = image.shape[:2]
    return (
        max(left - margin, 0),
        max(top - margin, 0),
        min(right + margin, width),
        min(bottom + margin, height),
    )


def _cells(start: int, end: int, count: int, cells_a_pixel: float) -> Array:
    """The depth cells under the centres of `count` equal steps from one pixel to another."""
    centres = start + (np.arange(count) + 0.5) * (end - start) / count
    return (centres * cells_a_pixel).astype(int)
