"""The mask and the 3D box of what lies in a detector's box."""

from dataclasses import replace

import cv2
import numpy as np

from tectum.geometry.lifting import lift, quantile
from tectum.records import FILLED, Array, Depth, Detection
from tectum.vision.segmentation.holes import stood_on_support

COARSE_STEP, LARGE_SIDE = 4, 80
"""A box of at least this many cells a side is measured on every fourth."""


def lift_detections(
    detections: list[Detection], depth: Depth, image_size: tuple[int, int]
) -> list[Detection]:
    """Give each the near surface at its middle, leaving ground and background out."""
    if depth.camera is None or not detections:
        return detections
    cells_a_pixel = depth.camera.width / image_size[0]
    sides = [cells_a_pixel * min(x.box[2] - x.box[0], x.box[3] - x.box[1]) for x in detections]
    large = [depth.source == "depth" and side >= LARGE_SIDE for side in sides]
    coarse = _coarse(depth) if any(large) else depth
    return [
        _lifted(found, coarse if is_large else depth, image_size)
        for found, is_large in zip(detections, large, strict=True)
    ]


def _coarse(depth: Depth) -> Depth:
    assert depth.camera
    size = (depth.camera.width // COARSE_STEP, depth.camera.height // COARSE_STEP)
    metres, confidence, elevation = (
        None if x is None else cv2.resize(x, size, interpolation=cv2.INTER_NEAREST_EXACT)
        for x in (depth.metres, depth.confidence, depth.elevation)
    )
    camera = depth.camera.resized(*size)
    return replace(depth, camera=camera, metres=metres, confidence=confidence, elevation=elevation)


def _lifted(found: Detection, depth: Depth, image_size: tuple[int, int]) -> Detection:
    assert depth.metres is not None and depth.confidence is not None and depth.camera
    grid = (depth.camera.width, depth.camera.height)
    left, top, right, bottom = (
        round(min(max(edge / pixels * cells, 0), cells))
        for edge, pixels, cells in zip(found.box, image_size * 2, grid * 2, strict=True)
    )
    window = np.s_[top:bottom, left:right]
    metres, measured = depth.metres[window], depth.confidence[window] > FILLED
    rows, columns = metres.shape
    core = np.s_[rows // 4 : rows - rows // 4, columns // 4 : columns - columns // 4]
    outlined = _on_grid(found.mask, metres)
    middle = metres[core][measured[core]] if outlined is None else metres[measured & outlined]
    if (middle.size < 0.1 * metres.size / 4 and depth.source == "depth") or not middle.size:
        return replace(found, box3d=stood_on_support(found.box, depth, image_size))
    near = quantile(np.sort(middle), 0.3)
    height, extent = (x * near / depth.camera.fy for x in (rows, max(rows, columns)))
    on_object = np.abs(metres - near) < extent / 2 + depth.error * near**2
    if outlined is not None:
        on_object &= outlined
    elif depth.elevation is not None:
        raised = on_object & (depth.elevation[window] > 0.1 * height)
        if 4 * np.count_nonzero(raised & measured) > np.count_nonzero(on_object & measured):
            on_object = raised
    mask = on_object.view(np.uint8) * np.uint8(255) if found.mask is None else found.mask
    box3d = lift(on_object, top, left, depth, 0.2 * height)
    return Detection(found.box, found.category, mask, box3d)


def _on_grid(mask: Array | None, window: Array) -> Array | None:
    if mask is None or not window.size:
        return None
    return cv2.resize(mask, window.shape[::-1], interpolation=cv2.INTER_NEAREST) > 0
