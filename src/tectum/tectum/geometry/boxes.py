"""Boxes in the image and in space."""

from collections.abc import Sequence
from itertools import product

import numpy as np
from scipy.optimize import linear_sum_assignment

from tectum._util.compiled import kernel
from tectum.geometry.transforms import from_quaternion, rotation_of, to_quaternion, transform_points
from tectum.records import SIDES, Array, Box, Object

UNIT_CORNERS = np.array(list(product((-0.5, 0.5), repeat=3)))


def as_array(boxes: Sequence[Box | Array] | Array) -> Array:
    return np.array(boxes, float).reshape(-1, 4)


def areas(boxes: Array) -> Array:
    return (boxes[:, 2] - boxes[:, 0]) * (boxes[:, 3] - boxes[:, 1])


def intersections(first: Array, second: Array) -> Array:
    """The area that each box of `first` shares with each of `second`."""
    return _shared(as_array(first), as_array(second).T.copy(), False)


def iou(first: Array, second: Array) -> Array:
    return _shared(as_array(first), as_array(second).T.copy(), True)


@kernel("f8[:, ::1](f8[:, :], f8[:, ::1], b1)")
def _shared(boxes: Array, edges: Array, over_union: bool) -> Array:
    shared = np.empty((len(boxes), edges.shape[1]))
    lefts, tops, rights, bottoms = edges[0], edges[1], edges[2], edges[3]
    for i in range(len(boxes)):
        left, top, right, bottom = boxes[i]
        for j in range(len(lefts)):
            across = max(min(right, rights[j]) - max(left, lefts[j]), 0.0)
            area = across * max(min(bottom, bottoms[j]) - max(top, tops[j]), 0.0)
            both = (right - left) * (bottom - top) + (rights[j] - lefts[j]) * (bottoms[j] - tops[j])
            shared[i, j] = area / max(both - area, 1e-9) if over_union else area
    return shared


def widened(boxes: Array, share: float) -> Array:
    """On each side, by a share of their size."""
    margin = share * np.maximum(boxes[:, 2:] - boxes[:, :2], 0)
    return boxes + np.hstack([-margin, margin])


def best_pairs(affinity: Array, least: float) -> list[tuple[int, int]]:
    """The one-to-one pairs of row and column with the most affinity, none under `least`."""
    rows, columns = linear_sum_assignment(np.where(affinity >= least, affinity, 0), maximize=True)
    pairs = zip(rows.tolist(), columns.tolist(), strict=True)
    return [pair for pair in pairs if affinity[pair] >= least]


def side_of(heading: float) -> str | None:
    """The `facing` of a heading, anticlockwise from the viewing ray; None between two of them."""
    quarters = heading / (np.pi / 2)
    return SIDES[round(quarters) % 4] if abs(quarters - round(quarters)) <= 35 / 90 else None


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
        orientation = to_quaternion(rotation @ rotation_of(orientation))
    if velocity is not None:
        velocity = tuple((rotation @ velocity).tolist())
    if covariance is not None:
        turned = rotation @ np.reshape(covariance, (3, 3)) @ rotation.T
        covariance = tuple(turned.ravel().tolist())
    position = tuple(transform_points(transform, np.array(found.position)).tolist())
    points = (
        None if found.points is None else transform_points(transform, found.points).astype("f4")
    )
    return found.but(
        position=position,
        orientation=orientation,
        velocity=velocity,
        covariance=covariance,
        points=points,
    )
