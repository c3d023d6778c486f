"""The ground and the tables on it, and the height of every pixel over them."""

import math

import cv2
import numpy as np

from tectum.compiled import kernel
from tectum.records import Array, Camera, Support

SAMPLES = 4000
HYPOTHESES = 120
LEAST_SHARE = 0.04
"""Of the valid samples, that a support must hold."""
LEAST_AREA = 0.1
"""Square metres; a smaller level surface is the top of an object."""
MAX_ROLL = math.radians(35)
MAX_PITCH_UP = math.radians(20)
PARALLEL = math.cos(math.radians(12))

Outlined = tuple[Support, Array]
"""A support, and the 3D corners of its convex outline."""


def level_axes(normal: Array) -> Array:
    """Rows: the directions right, ahead and up on a plane with this normal."""
    right = np.array([1.0, 0, 0]) - normal[0] * normal
    right /= np.linalg.norm(right)
    (nx, ny, nz), (rx, ry, rz) = normal, right
    return np.array([right, (ny * rz - nz * ry, nz * rx - nx * rz, nx * ry - ny * rx), normal])


def find_supports(
    metres: Array, camera: Camera, tolerance: float, reach: float, limit: int
) -> list[Outlined]:
    """Up to `limit` parallel, roughly level planes within `reach` metres, the lowest first."""
    step = max(1, round(math.sqrt(metres.size / SAMPLES)))
    rows, columns = np.ogrid[step // 2 : camera.height : step, step // 2 : camera.width : step]
    grid = camera.unproject(columns, rows, metres[rows, columns]).astype(np.float32)
    open_cells = grid[..., 2] < reach
    least = max(LEAST_SHARE * np.count_nonzero(open_cells), 20)
    planes = _propose_planes(grid, open_cells)
    found: list[Outlined] = []
    while len(found) < limit and len(planes) and np.count_nonzero(open_cells) >= least:
        points = grid[open_cells]
        gaps = np.abs(planes[:, :3] @ points.T + planes[:, 3:])
        votes = np.maximum(tolerance - gaps, 0).sum(axis=1)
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
        outline, area = _outline(grid, members, normal)
        if area > LEAST_AREA:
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


def _refit(points: Array, normal: Array, offset: float, tolerance: float) -> tuple[Array, float]:
    for _ in range(3):
        inliers = points[np.abs(points @ normal + offset) < tolerance]
        if len(inliers) < 3:
            break
        centre = inliers.mean(axis=0, dtype=float)
        fitted = np.linalg.eigh((inliers - centre).T @ (inliers - centre))[1][:, 0]
        normal = fitted if fitted @ normal > 0 else -fitted
        offset = -centre @ normal
    return normal.astype(float), float(offset)


def _outline(grid: Array, members: Array, normal: Array) -> tuple[Array, float]:
    _, patches, stats, _ = cv2.connectedComponentsWithStats(members)
    points = grid[patches == 1 + np.argmax(stats[1:, cv2.CC_STAT_AREA])]
    flat = (points @ level_axes(normal)[:2].T).astype(np.float32)
    hull = cv2.convexHull(flat, returnPoints=False).ravel()
    return points[hull], cv2.contourArea(flat[hull])


def elevation_map(metres: Array, camera: Camera, supports: list[Outlined], slack: float) -> Array:
    """Height over the highest support under each pixel. Only the lowest support is endless."""
    elevation = np.full(metres.shape, np.nan, np.float32)
    rays_x = ((np.arange(camera.width) - camera.cx) / camera.fx).astype(np.float32)
    rays_y = ((np.arange(camera.height) - camera.cy) / camera.fy).astype(np.float32)
    for rank, (support, outline) in enumerate(supports):
        normal = np.array(support.normal)
        fences = _fences(outline, normal, 2 * slack) if rank else np.empty((0, 4))
        plane, floor = np.append(normal, support.offset), -slack if rank else -np.inf
        _raise_over(metres, rays_x, rays_y, plane, fences, floor, elevation)
    return elevation


def _fences(outline: Array, normal: Array, margin: float) -> Array:
    """Upright planes (n, 4) round an outline, positive inside."""
    inward = np.cross(normal, np.roll(outline, -1, axis=0) - outline)
    inward /= np.linalg.norm(inward, axis=1, keepdims=True)
    return np.column_stack([inward, margin - np.sum(inward * outline, axis=1)])


@kernel("void(f4[:, ::1], f4[::1], f4[::1], f8[::1], f8[:, ::1], f8, f4[:, ::1])")
def _raise_over(
    metres: Array,
    rays_x: Array,
    rays_y: Array,
    plane: Array,
    fences: Array,
    floor: float,
    out: Array,
) -> None:
    for row in range(metres.shape[0]):
        for column in range(metres.shape[1]):
            z = metres[row, column]
            x, y = rays_x[column] * z, rays_y[row] * z
            height = plane[0] * x + plane[1] * y + plane[2] * z + plane[3]
            if not height > floor:
                continue
            for k in range(len(fences)):
                if fences[k, 0] * x + fences[k, 1] * y + fences[k, 2] * z + fences[k, 3] < 0:
                    break
            else:
                out[row, column] = height
