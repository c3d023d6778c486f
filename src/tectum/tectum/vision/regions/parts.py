"""Joining the surfaces that belong to one object: a bowl's two walls, or the ends of a hidden
box."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations

import cv2
import numpy as np
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import cdist

from tectum.geometry.boxes import as_array, intersections
from tectum.geometry.supports import level_axes
from tectum.records import Array, Depth, Object, Support
from tectum.vision.regions.surfaces import CELLS

MOST_PARTS = 60
NEAR_CELLS = 12
SAME_HEIGHT = 0.012
TOUCHING = 0.02
SCRAP = 0.0009
"""Square metres in view, under which a surface beside a larger one is taken for a piece of it."""
HOLLOW = 0.08
HIDDEN_SPAN = 0.3
SAME_LINE = 0.012


@dataclass(frozen=True)
class _Part:
    box: Array
    """Top, left, bottom and right, in cells."""
    area: float
    points: Array
    """Right, ahead and up on the support."""
    outline: Array
    low: float
    high: float
    depth: float
    hollow: bool


def join_parts(labels: Array, table: Array, depth: Depth, widest: float) -> Array:
    """For each label, that of the object it belongs to."""
    owners = np.arange(len(table), dtype=np.int32)
    numbers = np.argsort(-table[:, CELLS], kind="stable")[:MOST_PARTS]
    numbers = numbers[table[numbers, CELLS] > 0]
    sized = {
        n: part for n in numbers.tolist() if (part := _part(labels, n, table[n], depth, widest))
    }
    numbers, parts = np.array(list(sized), int), list(sized.values())
    corners = table[numbers, :CELLS]
    gaps = np.maximum(corners[:, None, :2], corners[:, :2]) - np.minimum(
        corners[:, None, 2:], corners[:, 2:]
    )
    near, abreast = (gaps.max(axis=2) <= NEAR_CELLS).tolist(), (gaps[..., 0] < 0).tolist()
    joined = np.zeros((len(parts), len(parts)), bool)
    hosts: dict[int, tuple[float, int]] = {}
    for (i, large), (j, small) in combinations(enumerate(parts), 2):
        if not near[i][j]:
            joined[i, j] = abreast[i][j] and _one_behind_another_thing(large, small, depth)
        elif _overlap(large, small) or _walls_of_one_vessel(large, small):
            joined[i, j] = True
        elif small.area < min(SCRAP, large.area / 4) and (apart := _apart(large, small)) < TOUCHING:
            hosts[j] = min(hosts.get(j, (np.inf, i)), (apart, i))
    for scrap, (_, host) in hosts.items():
        joined[host, scrap] |= not joined[:, scrap].any()
    groups = connected_components(joined, directed=False)[1]
    owners[numbers] = numbers[np.unique(groups, return_index=True)[1]][groups]
    return owners


def resting(
    found: Mapping[int, Object], supports: Sequence[Support], slack: float, noise: float
) -> dict[int, Object]:
    """Those that stand on a support, or lean on or hide behind one that does. The rest are
    glimpses of furniture."""
    placed = {n: x for n, x in found.items() if x.position and x.size}
    if not placed:
        return {}
    centres, sizes = (
        np.array([getattr(x, name) for x in placed.values()]) for name in ("position", "size")
    )
    feet = (
        centres @ np.array([x.normal for x in supports]).T
        + [x.offset for x in supports]
        - sizes[:, 2:] / 2
    )
    standing = (np.abs(feet) < slack + noise * centres[:, 2:]).any(axis=1)
    boxes = as_array([x.box for x in placed.values()]) + np.array([-8, -8, 8, 8])
    reach = np.linalg.norm(sizes, axis=1) / 2 + 0.05
    touching = (intersections(boxes, boxes) > 0) & (
        cdist(centres, centres) < reach + reach[:, None]
    )
    heaps = connected_components(touching, directed=False)[1]
    return {
        n: x
        for (n, x), heap in zip(placed.items(), heaps, strict=True)
        if standing[heaps == heap].any()
    }


def _part(labels: Array, label: int, entry: Array, depth: Depth, widest: float) -> _Part | None:
    """None for a wall or a piece of furniture."""
    assert depth.metres is not None and depth.camera
    top, left, bottom, right, cells = entry
    step = max(int((cells / 300) ** 0.5), 1)
    rows, columns = np.nonzero(labels[top:bottom:step, left:right:step] == label)
    if not len(rows):
        step, (rows, columns) = 1, np.nonzero(labels[top:bottom, left:right] == label)
    rows, columns = top + step * rows, left + step * columns
    metres = depth.metres[rows, columns]
    if max(right - left, bottom - top) * metres.min() > widest * depth.camera.fx:
        return None
    axes = level_axes(np.array(depth.supports[0].normal))
    points = (depth.camera.unproject(columns, rows, metres) @ axes.T).astype("f4")
    distance = float(metres.mean())
    return _Part(
        entry[:CELLS],
        cells * (distance / depth.camera.fx) ** 2,
        points,
        cv2.convexHull(np.ascontiguousarray(points[:, :2])),
        float(points[:, 2].min()),
        float(points[:, 2].max()),
        distance,
        _is_hollow(points),
    )


def _is_hollow(points: Array) -> bool:
    """Whether its upper edge curves round the viewer, as the far wall of a bowl does."""
    upper = points[points[:, 2] > points[:, 2].max() - 0.3 * np.ptp(points[:, 2])]
    if len(upper) < 12 or (width := np.ptp(upper[:, 0])) < 0.02:
        return False
    across = (upper[:, 0] - upper[:, 0].mean()) / width
    terms = np.column_stack(
        [across**2, across, np.ones_like(across), upper[:, 2] - upper[:, 2].mean()]
    )
    fit = np.linalg.solve(terms.T @ terms + 1e-9 * np.eye(4), terms.T @ upper[:, 1])
    sag = -fit[0] / 4
    return bool(sag > HOLLOW * width and sag > 2 * np.std(terms @ fit - upper[:, 1]))


def _apart(one: _Part, other: _Part) -> float:
    return float(cdist(one.points, other.points[::2]).min())


def _overlap(large: _Part, small: _Part) -> bool:
    """Two things cannot fill the same space."""
    between = (small.points[:, 2] < large.high - SAME_HEIGHT) & (small.points[:, 2] > large.low)
    if between.mean() < 0.4:
        return False
    some = small.points[between, :2][:: 1 + len(small.points) // 16]
    inside = sum(cv2.pointPolygonTest(large.outline, tuple(x), True) > 0.004 for x in some.tolist())
    return inside > 0.5 * len(some) / between.mean()


def _walls_of_one_vessel(one: _Part, other: _Part) -> bool:
    far, near = sorted((one, other), key=lambda part: -part.points[:, 1].mean())
    if abs(far.high - near.high) > SAME_HEIGHT:
        return False
    if not far.hollow:
        # A mug's inner wall is too small to show its curve, but is seen only from its rim down.
        small, large = sorted((one, other), key=lambda part: part.area)
        within = (small.box[1] >= large.box[1] - 3) and (small.box[3] <= large.box[3] + 3)
        return bool(
            within
            and small.low > large.low + SAME_HEIGHT
            and small.area < large.area / 2
            and _apart(large, small) < TOUCHING
        )
    shared = min(far.box[3], near.box[3]) - max(far.box[1], near.box[1])
    return bool(shared > 0.6 * max(far.box[3] - far.box[1], near.box[3] - near.box[1]))


def _one_behind_another_thing(one: _Part, other: _Part, depth: Depth) -> bool:
    """Two ends of equal height and in line, with something nearer all the way between them."""
    assert depth.metres is not None
    left, right = sorted((one, other), key=lambda part: part.box[1])
    if abs(left.high - right.high) > SAME_HEIGHT:
        return False
    both = np.vstack([left.outline, right.outline])
    (_, sides, angle) = cv2.minAreaRect(both)
    row = (max(left.box[0], right.box[0]) + min(left.box[2], right.box[2])) // 2
    between = depth.metres[row, left.box[3] : right.box[1]]
    farther = between > max(left.depth, right.depth) - SAME_HEIGHT
    if max(sides) > HIDDEN_SPAN or farther.mean() > 0.1 or np.isnan(between).mean() > 0.6:
        return False
    turn = np.radians(angle + 90 * (sides[0] > sides[1]))
    fronts = [
        np.sort(part.outline[:, 0] @ (np.cos(turn), np.sin(turn)))[[0, -1]]
        for part in (left, right)
    ]
    return bool(np.abs(fronts[0] - fronts[1]).min() < SAME_LINE)
