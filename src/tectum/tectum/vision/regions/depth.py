"""Regions grown on depth, and the depth inside another detector's boxes."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from tectum.geometry.lifting import lift, quantile
from tectum.records import FILLED, Array, Depth, Object
from tectum.vision.regions.creases import creased_cells, spread_labels
from tectum.vision.regions.holes import stood_on_support
from tectum.vision.regions.joining import join_parts, resting
from tectum.vision.regions.saliency import attend
from tectum.vision.regions.surfaces import (
    CELLS,
    grow_surfaces,
    hidden_share,
    relabel,
    survey,
    upright_cells,
)

LEAST_CELLS = 40
MOST_HIDDEN = 0.5
"""A patch with more of its outline behind other things is a glimpse through a gap."""


@dataclass(frozen=True)
class Bounds:
    """What may count as an object, in metres. The saliency stage's settings explain each."""

    clearance: float
    gap: float
    upright: float
    min_height: float
    max_height: float
    max_width: float
    max_distance: float
    creases: bool


def depth_regions(
    saliency: Array,
    depth: Depth,
    image_size: tuple[int, int],
    bounds: Bounds,
    allowed: Array | None,
) -> Iterator[tuple[tuple[int, int], Object]]:
    """Points of interest on the saliency map, each with the object-sized surface under it."""
    assert depth.metres is not None and depth.camera
    eligible = depth.metres < bounds.max_distance
    if allowed is not None:
        eligible &= allowed
    if depth.elevation is not None:
        noise = np.float32(_height_noise(depth)) * depth.metres
        eligible &= depth.elevation > np.maximum(noise, bounds.clearance)
        eligible &= depth.elevation < bounds.max_height
        if bounds.upright:
            eligible = upright_cells(depth, eligible, bounds.upright)
    labels, table = _surfaces(depth, eligible, bounds)
    found = {
        label: region
        for label in np.flatnonzero(table[:, CELLS] >= LEAST_CELLS).tolist()
        if (region := _region(labels, label, table[label], depth, image_size, bounds))
    }
    if bounds.creases and depth.supports:
        found = resting(found, depth.supports, 3 * bounds.clearance, _height_noise(depth))
    # A map cell is coarser than the depth grid; taking the highest label keeps thin regions in.
    kept = np.zeros(len(table), np.float32)
    kept[list(found)] = list(found)
    cell = math.ceil(labels.shape[1] / saliency.shape[1])
    owners = cv2.dilate(kept.take(labels), np.ones((cell, cell)))
    owners = cv2.resize(owners, saliency.shape[::-1], interpolation=cv2.INTER_NEAREST_EXACT)

    def inspect(row: int, column: int) -> tuple[tuple[tuple[int, int], Object], Array]:
        region = found[int(owners[row, column])].but(score=float(saliency[row, column]))
        return ((row, column), region), owners == owners[row, column]

    return attend((saliency + np.float32(1e-3)) * (owners > 0), inspect)


def _surfaces(depth: Depth, eligible: Array, bounds: Bounds) -> tuple[Array, Array]:
    assert depth.metres is not None
    # Only a depth camera is fine enough to show a crease.
    if not bounds.creases or depth.source != "depth" or depth.elevation is None:
        return grow_surfaces(depth.metres, eligible, bounds.gap, depth.error / 2)
    smooth = eligible & ~creased_cells(depth, eligible)
    labels, table = grow_surfaces(depth.metres, smooth, bounds.gap / 2, depth.error)
    large = table[:, CELLS] >= LEAST_CELLS
    relabel(labels, (np.cumsum(large) * large).astype(np.int32))
    spread_labels(labels, depth.metres, eligible, bounds.gap, 16)
    table = relabel(labels, np.arange(1 + large.sum(), dtype=np.int32))
    return labels, relabel(labels, join_parts(labels, table, depth, bounds.max_width))


def _is_leg(labels: Array, mask: Array, top: int, left: int, depth: Depth, gap: float) -> bool:
    """Whether its top runs on into a support or out of reach, with nothing seen beyond it."""
    assert depth.metres is not None
    columns = np.flatnonzero(mask.any(axis=0))
    rows, columns = top + mask[:, columns].argmax(axis=0), left + columns
    above = np.maximum(rows - 3, 0)
    runs_on = depth.metres[above, columns] < depth.metres[rows, columns] + gap
    return bool((runs_on & (labels[above, columns] == 0)).mean() > 0.5)


def _height_noise(depth: Depth) -> float:
    """How far an error along the ray lifts a point on the ground, for each metre of distance."""
    return depth.error * depth.supports[-1].offset * 1.5


def _region(
    labels: Array, label: int, entry: Array, depth: Depth, size: tuple[int, int], bounds: Bounds
) -> Object | None:
    assert depth.metres is not None and depth.camera
    top, left, bottom, right = entry[:CELLS].tolist()
    depths, nearest, lowest, highest = survey(depth.metres, depth.elevation, labels, label, entry)
    metres_per_cell = quantile(np.sort(depths), 0.5) / depth.camera.fy
    height, width = (bottom - top) * metres_per_cell, (right - left) * metres_per_cell
    if not bounds.min_height / 2 < width < bounds.max_width or height > 1.2 * bounds.max_height:
        return None
    window = np.s_[top:bottom, left:right]
    mask, foot = labels[window] == label, 0.0
    if depth.elevation is not None:
        if highest > 0.95 * bounds.max_height or (
            lowest > bounds.max_height / 3 and not bounds.creases
        ):
            return None  # part of something too tall, or floating above all supports
        if highest < bounds.min_height + 3 * _height_noise(depth) * nearest:
            return None
        tall = highest > bounds.max_height / 3
        if bounds.creases and tall and _is_leg(labels, mask, top, left, depth, bounds.gap):
            return None
        if lowest < 1.5 * bounds.clearance:
            # The box gets back the foot that was cut off with the support.
            foot = min(lowest, bounds.clearance) * -depth.supports[0].normal[1] / metres_per_cell
    if height + foot * metres_per_cell < bounds.min_height:
        return None
    if hidden_share(depth.metres, labels, label, entry, bounds.gap, depth.error) > MOST_HIDDEN:
        return None
    foot = min(max(foot, 0.0), len(labels) - bottom)
    across, down = size[0] / depth.camera.width, size[1] / depth.camera.height
    box = (left * across, top * down, right * across, (bottom + foot) * down)
    padded = np.zeros((len(mask) + round(foot), mask.shape[1]), np.uint8)
    padded[: len(mask)] = mask.view(np.uint8) * np.uint8(255)
    region = lift(Object(box, mask=padded), mask, top, left, depth, 2.5 * bounds.clearance)
    if region.distance is None:
        return None
    if depth.source == "stereo" and depth.confidence is not None:
        # Matching blends the background into an outline, so the distance comes from within.
        inner = cv2.erode(mask.view(np.uint8), np.ones((5, 5)), borderValue=0) > 0
        inner &= depth.confidence[window] > FILLED
        if np.count_nonzero(inner) >= LEAST_CELLS // 4:
            return region.but(distance=quantile(np.sort(depth.metres[window][inner]), 0.5))
    return region


def lift_detection(found: Object, depth: Depth, image_size: tuple[int, int]) -> Object:
    """Give a box the 3D of the near surface at its middle, leaving ground and background out."""
    if depth.metres is None or depth.confidence is None or depth.camera is None:
        return found
    grid = (depth.camera.width, depth.camera.height)
    left, top, right, bottom = (
        round(min(max(edge / pixels * cells, 0), cells))
        for edge, pixels, cells in zip(found.box, image_size * 2, grid * 2, strict=True)
    )
    window = np.s_[top:bottom, left:right]
    metres, measured = depth.metres[window], depth.confidence[window] > FILLED
    rows, columns = metres.shape
    inner = np.s_[rows // 4 : rows - rows // 4, columns // 4 : columns - columns // 4]
    middle = metres[inner][measured[inner]]
    if (middle.size < 0.1 * metres.size / 4 and depth.source == "depth") or not middle.size:
        return stood_on_support(found, depth, image_size)
    near = quantile(np.sort(middle), 0.3)
    height, extent = (x * near / depth.camera.fy for x in (rows, max(rows, columns)))
    on_object = measured & (np.abs(metres - near) < extent / 2 + depth.error * near**2)
    if depth.elevation is not None:
        raised = on_object & (depth.elevation[window] > 0.1 * height)
        if 4 * np.count_nonzero(raised) > np.count_nonzero(on_object):
            on_object = raised
    return lift(found, on_object, top, left, depth, 0.2 * height)
