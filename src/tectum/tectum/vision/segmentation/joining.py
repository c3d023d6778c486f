"""Joining the surfaces that belong to one object: a bowl's two walls, or the ends of a hidden
box."""

from collections.abc import Collection, Mapping, Sequence
from itertools import combinations, compress

import cv2
import numpy as np
from scipy.spatial.distance import cdist

from tectum._util.compiled import kernel
from tectum.geometry.boxes import as_array, intersections
from tectum.geometry.supports import level_axes
from tectum.records import Array, Depth, Region, Support
from tectum.vision.segmentation.parts import Part, measure_part
from tectum.vision.segmentation.surfaces import CELLS

MOST_PARTS = 60
NEAR_CELLS = 12
SAME_HEIGHT = 0.012
TOUCHING = 0.02
SCRAP = 0.0009
"""Square metres in view, under which a surface beside a larger one is taken for a piece of it."""
HIDDEN_SPAN = 0.3
SAME_LINE = 0.012


def join_parts(labels: Array, table: Array, depth: Depth, widest: float) -> Array:
    """For each label, that of the object it belongs to."""
    owners = np.arange(len(table), dtype=np.int32)
    numbers = np.argsort(-table[:, CELLS], kind="stable")[:MOST_PARTS]
    numbers = numbers[table[numbers, CELLS] > 0]
    axes = level_axes(depth.supports[0].normal)
    shapes = {n: measure_part(labels, n, table[n], depth, axes, widest) for n in numbers.tolist()}
    sized = {n: part for n, part in shapes.items() if part}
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
        elif small.area < min(SCRAP, large.area / 4) and (gap := large.gap_to(small)) < TOUCHING:
            hosts[j] = min(hosts.get(j, (np.inf, i)), (gap, i))
    for scrap, (_, host) in hosts.items():
        joined[host, scrap] |= not joined[:, scrap].any()
    owners[numbers] = numbers[_first_of_group(joined | joined.T)]
    return owners


def resting(
    found: Mapping[int, Region],
    supports: Sequence[Support],
    slack: float,
    noise: float,
    footless: Collection[int],
) -> dict[int, Region]:
    """Those that stand on a support, or lean on or hide behind one that does. The rest are
    glimpses of furniture. The `footless` are taken to stand, as their foot is out of view."""
    placed = {n: x for n, x in found.items() if x.box3d}
    if not placed:
        return {}
    centres, sizes = (
        np.array([getattr(x.box3d, name) for x in placed.values()]) for name in ("position", "size")
    )
    feet = (
        centres @ np.array([x.normal for x in supports]).T
        + [x.offset for x in supports]
        - sizes[:, 2:] / 2
    )
    standing = (np.abs(feet) < slack + noise * centres[:, 2:]).any(axis=1)
    standing |= [number in footless for number in placed]
    boxes = as_array([x.box for x in placed.values()]) + np.array([-8, -8, 8, 8])
    reach = np.linalg.norm(sizes, axis=1) / 2 + 0.05
    touching = (intersections(boxes, boxes) > 0) & (
        cdist(centres, centres) < reach + reach[:, None]
    )
    heaps = _first_of_group(touching)
    return dict(compress(placed.items(), np.bincount(heaps, standing)[heaps]))


def _first_of_group(linked: Array) -> Array:
    """For each item, the first that any chain of mutual links leads to.

    SciPy's connected_components spends longer on checking so small a graph.
    """
    firsts = np.arange(len(linked))
    while True:
        lower = np.where(linked, firsts, firsts[:, None]).min(axis=1, initial=len(linked))
        if np.array_equal(lower, firsts):
            return firsts
        firsts = lower[lower]


@kernel("b1(f4[:, ::1], f4[:, :, ::1], f8, f8)")
def _mostly_within(points: Array, outline: Array, low: float, high: float) -> bool:
    """Whether they lie between two heights and, by some 16 of them, in a convex outline."""
    step, between, tried, inside = 1 + len(points) // 16, 0, 0, 0
    for n in range(len(points)):
        x, y, height = points[n]
        if not low < height < high:
            continue
        if between % step == 0:
            margin = np.inf
            for k in range(len(outline)):
                (x0, y0), (x1, y1) = outline[k - 1, 0], outline[k, 0]
                side = (x1 - x0) * (y - y0) - (y1 - y0) * (x - x0)
                margin = min(margin, side / (np.hypot(x1 - x0, y1 - y0) + 1e-12))
            tried, inside = tried + 1, inside + (margin > 0.004)
        between += 1
    share = between / len(points)
    return share >= 0.4 and inside * share > 0.5 * tried


def _overlap(large: Part, small: Part) -> bool:
    """Two things cannot fill the same space."""
    return _mostly_within(small.points, large.outline, large.low, large.high - SAME_HEIGHT)


def _walls_of_one_vessel(one: Part, other: Part) -> bool:
    far, near = sorted((one, other), key=lambda part: -part.ahead)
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
            and large.gap_to(small) < TOUCHING
        )
    shared = min(far.box[3], near.box[3]) - max(far.box[1], near.box[1])
    return bool(shared > 0.6 * max(far.box[3] - far.box[1], near.box[3] - near.box[1]))


def _one_behind_another_thing(one: Part, other: Part, depth: Depth) -> bool:
    """Two ends of equal height and in line, with something nearer all the way between them."""
    assert depth.metres is not None
    left, right = sorted((one, other), key=lambda part: part.box[1])
    if abs(left.high - right.high) > SAME_HEIGHT:
        return False
    row = (max(left.box[0], right.box[0]) + min(left.box[2], right.box[2])) // 2
    between = depth.metres[row, left.box[3] : right.box[1]]
    if np.count_nonzero(between > max(left.depth, right.depth) - SAME_HEIGHT) > 0.1 * len(between):
        return False
    _, sides, angle = cv2.minAreaRect(np.vstack([left.outline, right.outline]))
    if max(sides) > HIDDEN_SPAN or np.isnan(between).mean() > 0.6:
        return False
    turn = np.radians(angle + 90 * (sides[0] > sides[1]))
    fronts = [
        np.sort(part.outline[:, 0] @ (np.cos(turn), np.sin(turn)))[[0, -1]]
        for part in (left, right)
    ]
    return bool(np.abs(fronts[0] - fronts[1]).min() < SAME_LINE)
