"""The ground and the tables on it, and the height of every pixel over them."""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from tectum._util.compiled import kernel
from tectum.records import Array, Camera, Support

SAMPLES = 4000
HYPOTHESES = 120
LEAST_SHARE = 0.04
"""Of the valid samples, that a support must hold."""
LEAST_AREA = 0.1
"""Square metres; a smaller level surface is the top of an object."""
LEAST_BREADTH = 8
"""Times the tolerance. A narrower band is a slice through something near and upright."""
MOST_BELOW = 0.2
"""Of the samples, that may lie well under the ground."""
MAX_ROLL = math.radians(35)
MAX_PITCH_UP = math.radians(20)
PARALLEL = math.cos(math.radians(12))

Outlined = tuple[Support, Array]
"""A support, and the 3D corners of its convex outline."""


def level_axes(normal: Sequence[float]) -> Array:
    """Rows: the directions right, ahead and up on a plane with this unit normal."""
    x, y, z = normal
    level = math.hypot(y, z)
    return np.array(((level, -x * y / level, -x * z / level), (0, z / level, -y / level), normal))


def find_supports(
    metres: Array, camera: Camera, tolerance: float, reach: float, limit: int, max_pitch: float
) -> list[Outlined]:
    """Up to `limit` parallel, roughly level planes within `reach` metres, the lowest first.

    The camera looks down on them by at most `max_pitch` radians.
    """
    step = max(1, round(math.sqrt(metres.size / SAMPLES)))
    rows, columns = np.ogrid[step // 2 : camera.height : step, step // 2 : camera.width : step]
    grid = camera.unproject(columns, rows, metres[rows, columns]).astype(np.float32)
    open_cells = grid[..., 2] < reach
    least = max(LEAST_SHARE * np.count_nonzero(open_cells), 20)
    planes = _propose_planes(grid, open_cells)
    found: list[Outlined] = []
    while len(found) < limit and len(planes) and np.count_nonzero(open_cells) >= least:
        points = grid[open_cells]
        votes = _votes(planes, points.T.copy(), tolerance)
        # A wall ahead looks like a table seen from above, so the more level reading wins.
        best = planes[np.argmax(votes * (0.05 + planes[:, 1] ** 2))]
        normal, offset = _refit(points, best[:3], best[3], tolerance)
        gap = np.abs(grid @ normal + offset)
        members = open_cells & (gap < tolerance)
        open_cells &= gap > 3 * tolerance
        # Where the plane merely cuts through a wall, it leaves a thin line.
        members = cv2.morphologyEx(members.view(np.uint8), cv2.MORPH_OPEN, np.ones((3, 3)))
        if np.count_nonzero(members) < least / 2:
            break
        outline, area, breadth = _outline(grid, members, normal)
        is_surface = area > LEAST_AREA and breadth > LEAST_BREADTH * tolerance
        is_level = offset > 0 and -normal[2] <= math.sin(max_pitch)
        # Where the ground alone is wanted, the roof of the car ahead is not it.
        is_roof = limit == 1 and np.mean(points @ normal + offset < -5 * tolerance) > MOST_BELOW
        if is_surface and is_level and not is_roof:
            found.append((Support(tuple(normal.tolist()), offset), outline))
        if not found:
            continue
        planes = planes[planes[:, :3] @ np.array(found[0][0].normal) > PARALLEL]
    return sorted(found, key=lambda outlined: -outlined[0].offset)


def _propose_planes(grid: Array, valid: Array) -> Array:
    """Planes (n, 4) through three nearby samples that could be level under this camera."""
    random = np.random.default_rng(0)
    corners = np.argwhere(valid)
    if not len(corners):
        return np.empty((0, 4), np.float32)
    first = random.choice(corners, 8 * HYPOTHESES)
    others = first + random.integers(-10, 11, (2, *first.shape))
    others = np.clip(others, 0, np.array(valid.shape) - 1)
    a, b, c = (grid[cells[:, 0], cells[:, 1]] for cells in (first, *others))
    with np.errstate(invalid="ignore"):
        normals = np.cross(b - a, c - a)
        normals /= np.linalg.norm(normals, axis=1, keepdims=True)
    planes = np.column_stack([normals, -np.sum(normals * a, axis=1)])
    planes *= np.sign(planes[:, 3:])
    x, y, z = planes[:, :3].T
    level = (np.abs(x) < math.sin(MAX_ROLL)) & (y < 0.1) & (z < math.sin(MAX_PITCH_UP))
    return planes[level & (planes[:, 3] > 0)][:HYPOTHESES]


@kernel("f4[::1](f4[:, :], f4[:, ::1], f4)", fastmath=True)
def _votes(planes: Array, coordinates: Array, tolerance: float) -> Array:
    """A point votes for a plane by how far within the tolerance it lies."""
    votes = np.zeros(len(planes), np.float32)
    xs, ys, zs = coordinates[0], coordinates[1], coordinates[2]
    for k in range(len(planes)):
        (a, b, c, offset), total = planes[k], np.float32(0)
        for n in range(len(xs)):
            gap = abs(a * xs[n] + b * ys[n] + c * zs[n] + offset)
            total += max(tolerance - gap, np.float32(0))
        votes[k] = total
    return votes


@kernel("f8[:, ::1](f4[:, ::1], f8[::1], f8, f8)")
def _inlier_sums(points: Array, normal: Array, offset: float, tolerance: float) -> Array:
    """The sums of products of x, y, z and 1."""
    sums = np.zeros((4, 4))
    for n in range(len(points)):
        x, y, z = points[n, 0], points[n, 1], points[n, 2]
        if abs(normal[0] * x + normal[1] * y + normal[2] * z + offset) < tolerance:
            terms = (x, y, z, np.float32(1))
            for i in range(4):
                for j in range(4):
                    sums[i, j] += np.float64(terms[i]) * terms[j]
    return sums


def _refit(points: Array, normal: Array, offset: float, tolerance: float) -> tuple[Array, float]:
    for _ in range(3):
        sums = _inlier_sums(points, normal.astype(float), offset, tolerance)
        if sums[3, 3] < 3:
            break
        centre = sums[3, :3] / sums[3, 3]
        fitted = np.linalg.eigh(sums[:3, :3] - sums[:3, 3:] * centre)[1][:, 0]
        normal = fitted if fitted @ normal > 0 else -fitted
        offset = -centre @ normal
    return normal.astype(float), float(offset)


def _outline(grid: Array, members: Array, normal: Array) -> tuple[Array, float, float]:
    _, patches, stats, _ = cv2.connectedComponentsWithStats(members)
    patch = (patches == 1 + np.argmax(stats[1:, cv2.CC_STAT_AREA])).view(np.uint8)
    points = grid[patch > cv2.erode(patch, None, borderValue=0)]  # its rim has the same hull
    flat = (points @ level_axes(normal.tolist())[:2].T).astype(np.float32)
    hull = cv2.convexHull(flat, returnPoints=False).ravel()
    return points[hull], cv2.contourArea(flat[hull]), min(cv2.minAreaRect(flat[hull])[1])


def elevation_map(metres: Array, camera: Camera, supports: list[Outlined], slack: float) -> Array:
    """Height over the highest support under each pixel. Only the lowest support is endless."""
    elevation = np.full(metres.shape, np.nan, np.float32)
    for rank, (support, outline) in enumerate(supports):
        plane = (*support.normal, support.offset)
        fences = _fences(outline, np.array(support.normal), 2 * slack) if rank else ()
        planes = np.array([plane, *fences], np.float32)
        _raise_over(metres, *grid_rays(camera), planes, -slack if rank else -np.inf, elevation)
    return elevation


def grid_rays(camera: Camera) -> tuple[Array, Array]:
    """Those of every column and row, for a kernel."""
    across, down = camera.rays(np.arange(camera.width), np.arange(camera.height))
    return across.astype(np.float32), down.astype(np.float32)


def _fences(outline: Array, normal: Array, margin: float) -> Array:
    """Upright planes (n, 4) round an outline, positive inside."""
    inward = np.cross(normal, np.roll(outline, -1, axis=0) - outline)
    inward /= np.linalg.norm(inward, axis=1, keepdims=True)
    return np.column_stack([inward, margin - np.sum(inward * outline, axis=1)])


@kernel("void(f4[:, ::1], f4[::1], f4[::1], f4[:, ::1], f4, f4[:, ::1])")
def _raise_over(
    metres: Array, across: Array, down: Array, planes: Array, floor: float, out: Array
) -> None:
    """The height over the first plane, where that is above the floor and within all others."""
    heights = np.empty(len(across), np.float32)
    for row in range(len(down)):
        depths, written = metres[row], out[row]
        for k in range(len(planes)):
            a, b, c, offset = planes[k]
            rise, left = b * down[row] + c, 0
            for column in range(len(across)):
                height = (a * across[column] + rise) * depths[column] + offset
                if k:
                    height = heights[column] if height >= 0 else np.float32(np.nan)
                heights[column] = height
                left += height > floor
            if not left:
                break
        for column in range(len(across)):
            written[column] = heights[column] if heights[column] > floor else written[column]
