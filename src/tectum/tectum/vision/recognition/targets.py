"""Choosing the object that a user means, or refusing where it may be another."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from tectum.errors import TectumError
from tectum.geometry.boxes import areas, as_array, intersections
from tectum.geometry.transforms import rotation_of, transform_points
from tectum.records import Array, Box, Depth, Frame, Object
from tectum.vision.detection.categories import HOLDERS

Choice = Callable[[Frame, Depth, Sequence[Object]], Object]
MIDDLE = 0.2
"""Of the image's width and height."""
NOTICEABLE = 0.05
"""Of a place's cells."""
HOLE = 0.25
"""Of the middle without readings, as when a thing is held too near for the sensor."""
RAISED = 0.03
"""Metres over a support."""
APART = 0.1
"""Metres before or behind an object, from which a thing is apart from it."""
LARGEST_THING = 0.5
CONTAINED = 0.8
"""Of a box, that lies in another."""
REMEDY = "put it on a table or the floor, in full view"


def central() -> Choice:
    """The object nearest to the image's middle, unless something else is shown there."""
    shown_at = np.inf

    def choose(frame: Frame, depth: Depth, objects: Sequence[Object]) -> Object:
        nonlocal shown_at
        assert frame.image is not None
        size = np.array(frame.image.shape[1::-1])
        middle = tuple(np.outer((1 - MIDDLE, 1 + MIDDLE), size / 2).ravel().tolist())
        found = _least(
            _foremost(objects), lambda x: np.linalg.norm(_centre(x.box) - size / 2), "in sight"
        )
        if found.distance is None or found.position is None or depth.metres is None:
            return found
        is_there = intersections(as_array([found.box]), as_array([middle]))[0, 0] > 0
        limit = _front(found) - APART if is_there else found.distance + APART
        # The box of a table or a person may hide the very thing that is shown.
        # Nor is a chair in the middle passed over for something beside it.
        hiding = ("person",) if is_there else ("person", "chair")
        apart = [x for x in objects if not (_is_surface(x) or _is_seen_as(x, *hiding))]
        others = _unexplained(middle, frame, depth, found, apart)
        if np.mean(others < limit) > NOTICEABLE:
            shown_at = min(shown_at, float(np.median(others[others < limit])))
        if np.isnan(others).mean() > HOLE and found.distance_source == "depth":
            shown_at = 0.0
        # What was shown may leave the middle for a moment; what stands behind it is not meant.
        if shown_at < limit:
            raise TectumError(
                f"what is in the middle of the picture is not found as an object; {REMEDY}, or "
                "point at the one that is meant"
            )
        return found

    return choose


def with_id(number: int) -> Choice:
    return lambda _, __, objects: _least(
        [x for x in objects if x.id == number], lambda x: 0, f"with the id {number}"
    )


def at_pixel(column: float, row: float) -> Choice:
    """The smallest box round it, of the objects that nothing hides there."""
    seen_at = np.inf

    def choose(frame: Frame, depth: Depth, objects: Sequence[Object]) -> Object:
        nonlocal seen_at
        depths = _points_in((column - 4, row - 4, column + 5, row + 5), frame, depth)[:, 2]
        if np.isfinite(depths).any():
            seen_at = min(seen_at, float(np.nanmedian(depths)))
        elif depths.size and depth.source == "depth":
            seen_at = 0.0
        objects = [x for x in objects if not _is_surface(x)]
        hit = [x for x in objects if x.box[0] <= column <= x.box[2] and x.box[1] <= row <= x.box[3]]
        return _least(
            [
                x
                for x in hit
                if x.distance_source in (None, "support") or seen_at > _front(x) - APART
            ],
            lambda x: (x.box[2] - x.box[0]) * (x.box[3] - x.box[1]),
            f"at {column:g},{row:g}",
        )

    return choose


def near_point(point: Array, frame_name: str) -> Choice:
    def choose(frame: Frame, _: Depth, objects: Sequence[Object]) -> Object:
        if (to_frame := frame.transform_to(frame_name)) is None:
            known = {frame.header.frame_id, frame.target_frame or frame.header.frame_id}
            known |= set() if frame.pose is None else {frame.pose_frame}
            raise TectumError(f"the point is in '{frame_name}'; use {' or '.join(sorted(known))}")
        seen = transform_points(np.linalg.inv(to_frame), point)
        gaps = {
            x.id: np.linalg.norm(x.position - seen) - np.linalg.norm(x.size) / 2
            for x in objects
            if x.size and not _is_surface(x)
        }
        return _least(
            [x for x in objects if gaps.get(x.id, np.inf) < 0.05],
            lambda x: np.linalg.norm(x.position - seen),
            "at that point",
        )

    return choose


def _is_surface(found: Object) -> bool:
    """Whoever points at a table means something on it."""
    return found.category in HOLDERS and max(found.size or (np.inf,)) > LARGEST_THING


def _foremost(objects: Sequence[Object]) -> list[Object]:
    """Without the room's furniture and people, or any other category's box round a thing."""
    things = [x for x in objects if not _is_surface(x) and not _is_seen_as(x, "chair", "person")]
    boxes = as_array([x.box for x in things])
    contains = intersections(boxes, boxes) > CONTAINED * areas(boxes)
    holds: Array = np.any(contains & (areas(boxes)[:, None] > 2 * areas(boxes)), axis=1)
    return [x for x, is_holder in zip(things, holds, strict=True) if not (x.category and is_holder)]


def _is_seen_as(found: Object, *categories: str) -> bool:
    """By the general model, and not by a detector that the user has chosen."""
    return found.category in categories and found.raw_score is None


def _centre(box: Box) -> Array:
    return np.reshape(box, (2, 2)).mean(axis=0)


def _front(found: Object) -> float:
    """The depth of its nearest part."""
    assert found.distance is not None
    if found.points is None:
        return found.distance - max(found.size or (0,))
    return float(found.points[:, 2].min(initial=found.distance))


def _points_in(box: Box, frame: Frame, depth: Depth) -> Array:
    """The points (n, 3) of an image box's cells; NaN without a reading."""
    if depth.metres is None or depth.camera is None or frame.image is None:
        return np.empty((0, 3))
    grid = depth.metres.shape[::-1]
    cells = np.reshape(box, (2, 2)) * grid / frame.image.shape[1::-1]
    (left, top), (right, bottom) = np.ceil(cells.clip(0, grid)).astype(int).tolist()
    rows, columns = np.ogrid[top:bottom, left:right]
    return depth.camera.unproject(columns, rows, depth.metres[rows, columns]).reshape(-1, 3)


def _unexplained(
    box: Box, frame: Frame, depth: Depth, chosen: Object, objects: Sequence[Object]
) -> Array:
    """The depths in a box; infinite on the objects, and on or under the chosen one's support."""
    points = _points_in(box, frame, depth)
    explained = np.zeros(len(points), bool)
    assert chosen.position is not None
    below = (x for x in depth.supports[::-1] if np.dot(x.normal, chosen.position) + x.offset > 0)
    if support := next(below, None):
        explained |= points @ support.normal + support.offset < RAISED
    for found in objects:
        if found.position and found.size and found.orientation:
            within = (points - found.position) @ rotation_of(found.orientation)
            explained |= (np.abs(within) < np.divide(found.size, 2) + RAISED).all(axis=1)
    return np.where(explained, np.inf, points[:, 2])


def _least(objects: Sequence[Object], key: Callable[[Object], Any], where: str) -> Object:
    if not objects:
        raise TectumError(f"there is no object {where}; {REMEDY}")
    return min(objects, key=key)
