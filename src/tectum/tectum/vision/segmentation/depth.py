"""Regions grown on depth."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import cv2
import numpy as np

from tectum.geometry.lifting import lift, quantile
from tectum.records import FILLED, Array, Box3D, Depth, Region
from tectum.vision.segmentation.creases import creased_cells, spread_labels
from tectum.vision.segmentation.joining import join_parts, resting
from tectum.vision.segmentation.saliency import attend
from tectum.vision.segmentation.surfaces import (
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
PLINTH_HEIGHT = 0.15
BORDER = 0.03
"""Share of the image's height along its edge, in which sensors and lasers often give nothing."""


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
    near: float
    creases: bool


@dataclass(frozen=True)
class _Surface:
    """One label of a depth image's surfaces. Lengths are in metres."""

    labels: Array
    label: int
    entry: Array
    distance: float
    nearest: float
    width: float
    height: float
    lowest: float
    """Over its support, as is `highest`."""
    highest: float
    cut_off: bool
    """By any edge of the image."""
    cut_below: bool

    @property
    def window(self) -> tuple[slice, slice]:
        top, left, bottom, right = self.entry[:CELLS].tolist()
        return slice(top, bottom), slice(left, right)

    @property
    def mask(self) -> Array:
        return self.labels[self.window] == self.label


def depth_regions(
    saliency: Array,
    depth: Depth,
    image_size: tuple[int, int],
    bounds: Bounds,
    allowed: Array | None,
) -> Iterator[tuple[tuple[int, int], Region]]:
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
    large = np.flatnonzero(table[:, CELLS] >= LEAST_CELLS).tolist()
    surfaces = {label: _measure(labels, label, table[label], depth) for label in large}
    is_wide = np.zeros(len(table), bool)
    is_wide[large] = [x.width >= bounds.max_width for x in surfaces.values()]
    found = {
        label: region
        for label, surface in surfaces.items()
        if _is_object(surface, depth, bounds, is_wide)
        and (region := _region(surface, depth, image_size, bounds))
    }
    near = {label for label in found if surfaces[label].distance < bounds.near}
    if bounds.creases and depth.supports:
        footless = {label for label in near if surfaces[label].cut_below}
        slack = 3 * bounds.clearance
        found = resting(found, depth.supports, slack, _height_noise(depth), footless)
    # A map cell is coarser than the depth grid; taking the highest label keeps thin regions in.
    kept = np.zeros(len(table), np.float32)
    kept[list(found)] = list(found)
    cell = math.ceil(labels.shape[1] / saliency.shape[1])
    owners = cv2.dilate(kept.take(labels), np.ones((cell, cell)))
    owners = cv2.resize(owners, saliency.shape[::-1], interpolation=cv2.INTER_NEAREST_EXACT)

    def inspect(row: int, column: int) -> tuple[tuple[tuple[int, int], Region], Array]:
        region = replace(found[int(owners[row, column])], saliency=float(saliency[row, column]))
        return ((row, column), region), owners == owners[row, column]

    # What is near comes first, so that no limit on the number of regions leaves it out.
    priority = np.full(len(table), 1e-3, np.float32)
    priority[list(near)] = 2
    return attend((saliency + priority.take(owners.astype(np.intp))) * (owners > 0), inspect)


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


def _height_noise(depth: Depth) -> float:
    """How far an error along the ray lifts a point on the ground, for each metre of distance."""
    return depth.error * depth.supports[-1].offset * 1.5


def _measure(labels: Array, label: int, entry: Array, depth: Depth) -> _Surface:
    assert depth.metres is not None and depth.camera
    top, left, bottom, right = entry[:CELLS].tolist()
    depths, nearest, lowest, highest = survey(depth.metres, depth.elevation, labels, label, entry)
    distance = quantile(np.sort(depths), 0.5)
    width, height = (cells * distance / depth.camera.fy for cells in (right - left, bottom - top))
    rows, columns = labels.shape
    margins = min(top, left, rows - bottom, columns - right), rows - bottom
    cuts = (margin <= BORDER * rows for margin in margins)
    return _Surface(labels, label, entry, distance, nearest, width, height, lowest, highest, *cuts)


def _is_object(surface: _Surface, depth: Depth, bounds: Bounds, is_wide: Array) -> bool:
    """What is near is an obstacle, whatever its size."""
    assert depth.metres is not None
    if _is_too_small(surface, depth, bounds):
        return False
    if surface.distance >= bounds.near and _is_scenery(surface, depth, bounds, is_wide):
        return False
    hidden = hidden_share(
        depth.metres, surface.labels, surface.label, surface.entry, bounds.gap, depth.error
    )
    return hidden <= MOST_HIDDEN


def _is_too_small(surface: _Surface, depth: Depth, bounds: Bounds) -> bool:
    if surface.cut_off and surface.distance < bounds.near:  # its size is not in view
        return depth.elevation is None and surface.height < bounds.clearance
    if surface.width <= bounds.min_height / 2:
        return True
    if depth.elevation is None:
        return surface.height < bounds.min_height
    if surface.highest < bounds.min_height + 3 * _height_noise(depth) * surface.nearest:
        return True
    # What the image's edge cuts off reaches on down to its support.
    return (
        not surface.cut_below and surface.height + _foot(surface, depth, bounds) < bounds.min_height
    )


def _is_scenery(surface: _Surface, depth: Depth, bounds: Bounds, is_wide: Array) -> bool:
    """A wall, a tree or a piece of furniture. `is_wide` is by label."""
    if surface.width >= bounds.max_width or surface.height > 1.2 * bounds.max_height:
        return True
    if depth.elevation is None:
        return False
    if surface.highest > 0.95 * bounds.max_height:
        return True
    if bounds.creases:
        return _holds_up_scenery(surface, depth, bounds, is_wide)
    return surface.lowest > bounds.max_height / 3 and not surface.cut_below  # it hangs in the air


def _holds_up_scenery(surface: _Surface, depth: Depth, bounds: Bounds, is_wide: Array) -> bool:
    """Whether its top runs on, with nothing seen beyond it: into a cupboard or a wall, as a plinth
    does, or from some height into a support or out of reach, as a leg does."""
    assert depth.metres is not None
    is_plinth = surface.highest < PLINTH_HEIGHT and is_wide.any()
    is_leg = surface.highest > bounds.max_height / 3
    if not (is_plinth or is_leg):
        return False
    mask, (down, across) = surface.mask, surface.window
    columns = np.flatnonzero(mask.any(axis=0))
    rows, columns = down.start + mask[:, columns].argmax(axis=0), across.start + columns
    above = np.maximum(rows - 3, 0)
    runs_on = depth.metres[above, columns] < depth.metres[rows, columns] + bounds.gap
    over = surface.labels[above, columns]
    return bool((runs_on & (over == 0 if is_leg else is_wide[over])).mean() > 0.5)


def _foot(surface: _Surface, depth: Depth, bounds: Bounds) -> float:
    """The metres in view that were cut off with the support."""
    if depth.elevation is None or surface.lowest >= 1.5 * bounds.clearance:
        return 0.0
    return min(surface.lowest, bounds.clearance) * -depth.supports[0].normal[1]


def _region(
    surface: _Surface, depth: Depth, size: tuple[int, int], bounds: Bounds
) -> Region | None:
    """With its foot given back, and its 3D box. None if none of it was measured."""
    assert depth.camera
    mask, (top, left, bottom, right) = surface.mask, surface.entry[:CELLS].tolist()
    foot = _foot(surface, depth, bounds) * depth.camera.fy / surface.distance
    foot = min(max(foot, 0.0), len(surface.labels) - bottom)
    across, down = size[0] / depth.camera.width, size[1] / depth.camera.height
    box = (left * across, top * down, right * across, (bottom + foot) * down)
    padded = np.zeros((len(mask) + round(foot), mask.shape[1]), np.uint8)
    padded[: len(mask)] = mask.view(np.uint8) * np.uint8(255)
    # Indoors, what reaches in from the image's edge may be held; on a road it stands.
    stood_within = np.inf if surface.cut_below and not bounds.creases else 2.5 * bounds.clearance
    if (box3d := lift(mask, top, left, depth, stood_within)) is None:
        return None
    if depth.source == "stereo":
        box3d = replace(box3d, distance=_inner_distance(mask, surface, depth) or box3d.distance)
    return Region(box, padded, 0.0, box3d, _support_under(box3d, surface, depth, bounds))


def _support_under(box3d: Box3D, surface: _Surface, depth: Depth, bounds: Bounds) -> int:
    if (
        depth.elevation is None
        or surface.lowest > 2.5 * bounds.clearance + _height_noise(depth) * surface.distance
    ):
        return -1
    foot = (np.dot(x.normal, box3d.position) + x.offset - box3d.size[2] / 2 for x in depth.supports)
    return int(np.argmin([abs(height) for height in foot]))


def _inner_distance(mask: Array, surface: _Surface, depth: Depth) -> float | None:
    """Stereo matching blends the background into an outline, so the distance comes from within."""
    assert depth.metres is not None and depth.confidence is not None
    inner = cv2.erode(mask.view(np.uint8), np.ones((5, 5)), borderValue=0) > 0
    inner &= depth.confidence[surface.window] > FILLED
    if np.count_nonzero(inner) < LEAST_CELLS // 4:
        return None
    return quantile(np.sort(depth.metres[surface.window][inner]), 0.5)
