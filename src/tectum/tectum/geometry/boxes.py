"""Boxes in the image and in space."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import product

import cv2
import numpy as np
from scipy.optimize import linear_sum_assignment

from tectum.geometry.supports import level_axes
from tectum.geometry.transforms import from_quaternion, to_quaternion, transform_points
from tectum.records import FILLED, SIDES, Array, Box, Depth, Object

LEVEL_CAMERA_UP = (0.0, -1.0, 0.0)
MOST_POINTS = 1000
UNIT_CORNERS = np.array(list(product((-0.5, 0.5), repeat=3)))


def as_array(boxes: Sequence[Box | Array] | Array) -> Array:
    return np.array(boxes, float).reshape(-1, 4)


def areas(boxes: Array) -> Array:
    return (boxes[:, 2] - boxes[:, 0]) * (boxes[:, 3] - boxes[:, 1])


def intersections(first: Array, second: Array) -> Array:
    """The area that each box of `first` shares with each of `second`."""
    low = np.maximum(first[:, None, :2], second[None, :, :2])
    high = np.minimum(first[:, None, 2:], second[None, :, 2:])
    return np.maximum(high - low, 0).prod(axis=2)


def iou(first: Array, second: Array) -> Array:
    shared = intersections(first, second)
    return shared / np.maximum(areas(first)[:, None] + areas(second) - shared, 1e-9)


def best_pairs(affinity: Array, least: float) -> list[tuple[int, int]]:
    """The one-to-one pairs of row and column with the most affinity, none under `least`."""
    rows, columns = linear_sum_assignment(np.where(affinity >= least, affinity, 0), maximize=True)
    pairs = zip(rows.tolist(), columns.tolist(), strict=True)
    return [pair for pair in pairs if affinity[pair] >= least]


def side_of(heading: float) -> str | None:
    """The `facing` of a heading, anticlockwise from the viewing ray; None between two of them."""
    quarters = heading / (np.pi / 2)
    return SIDES[round(quarters) % 4] if abs(quarters - round(quarters)) <= 35 / 90 else None


def lift(found: Object, rows: Array, columns: Array, depth: Depth, foot: float) -> Object:
    """Give an object the distance and the upright 3D box of these cells of the depth grid.

    A box that ends within `foot` metres of its support is stood on it.
    """
    assert depth.metres is not None and depth.confidence is not None and depth.camera
    measured = depth.confidence[rows, columns] > FILLED
    if not measured.any():
        return found
    step = 1 + np.count_nonzero(measured) // MOST_POINTS
    rows, columns = rows[measured][::step], columns[measured][::step]
    points = depth.camera.unproject(columns, rows, depth.metres[rows, columns])
    distance = float(np.median(points[:, 2]))

    axes = level_axes(np.array(depth.supports[0].normal if depth.supports else LEVEL_CAMERA_UP))
    # Depth strays along the ray at an outline; the extremes would stretch the box.
    by_depth = np.argsort(points[:, 2], kind="stable")
    strays = len(points) // (200 if depth.source == "depth" else 30)
    core = points[np.sort(by_depth[strays : len(points) - strays])]
    middle, (length, width), degrees = cv2.minAreaRect((core @ axes[:2].T).astype(np.float32))
    if width > length:
        length, width, degrees = width, length, degrees + 90
    yaw = np.radians((degrees + 90) % 180 - 90)
    heights = points @ axes[2]
    bottom, top = heights.min(), heights.max()
    if depth.elevation is not None:
        gap = depth.elevation[rows, columns][np.argmin(heights)]
        if 0 < gap < foot:
            bottom -= gap
    turn = np.array([[np.cos(yaw), -np.sin(yaw), 0], [np.sin(yaw), np.cos(yaw), 0], [0, 0, 1]])
    position = axes.T @ (*middle, (bottom + top) / 2)
    size = (float(length), float(width), float(top - bottom))
    return replace(
        found,
        position=tuple(position.tolist()),
        size=size,
        orientation=to_quaternion(axes.T @ turn),
        # The far side is hidden, so the centre is known only to a share of the size.
        covariance=ray_covariance(position, depth.error * distance**2, 0.1 * max(size)),
        distance=distance,
        distance_source=depth.source,
        points=core.astype(np.float32),
    )


def ray_covariance(position: Array, along: float, around: float) -> tuple[float, ...]:
    """Of a point whose depth deviates by `along`, besides `around` in every direction."""
    ray = position / position[2]
    return tuple((along**2 * np.outer(ray, ray) + around**2 * np.eye(3)).ravel().tolist())


def corners(found: Object) -> Array | None:
    """The eight corners of an object's 3D box; those whose indices differ by one bit adjoin."""
    if found.position is None or found.size is None or found.orientation is None:
        return None
    pose = from_quaternion(found.orientation, found.position)
    return transform_points(pose, UNIT_CORNERS * found.size)


def moved(found: Object, transform: Array) -> Object:
    """An object in another frame. Its image box and distance stay the camera's."""
    if found.position is None:
        return found
    rotation = transform[:3, :3]
    orientation, velocity, covariance = found.orientation, found.velocity, found.covariance
    if orientation is not None:
        orientation = to_quaternion(transform @ from_quaternion(orientation, (0, 0, 0)))
    if velocity is not None:
        velocity = tuple((rotation @ velocity).tolist())
    if covariance is not None:
        turned = rotation @ np.reshape(covariance, (3, 3)) @ rotation.T
        covariance = tuple(turned.ravel().tolist())
    position = tuple(transform_points(transform, np.array(found.position)).tolist())
    points = (
        None if found.points is None else transform_points(transform, found.points).astype("f4")
    )
    return replace(
        found,
        position=position,
        orientation=orientation,
        velocity=velocity,
        covariance=covariance,
        points=points,
    )
