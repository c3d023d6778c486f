"""Choosing the object that a user means, and following it for views that differ."""

from collections.abc import Callable, Sequence
from typing import Any

import cv2
import numpy as np

from tectum.errors import TectumError
from tectum.geometry.transforms import transform_points
from tectum.records import Array, Frame, Object, View
from tectum.vision.recognition.views import on_plain_ground, view_of

Choice = Callable[[Frame, Sequence[Object]], Object]
MOST_CANDIDATES = 100
LEAST_CHANGE = 6.0
"""Grey levels, between two small pictures, under which a view adds nothing."""


def central(frame: Frame, objects: Sequence[Object]) -> Object:
    assert frame.image is not None
    middle = np.divide(frame.image.shape[1::-1], 2)
    return _least(
        objects,
        lambda x: np.linalg.norm(np.reshape(x.box, (2, 2)).mean(axis=0) - middle),
        "in sight",
    )


def with_id(number: int) -> Choice:
    return lambda _, objects: _least(
        [x for x in objects if x.id == number], lambda x: 0, f"with the id {number}"
    )


def at_pixel(column: float, row: float) -> Choice:
    def choose(_: Frame, objects: Sequence[Object]) -> Object:
        hit = [x for x in objects if x.box[0] <= column <= x.box[2] and x.box[1] <= row <= x.box[3]]
        return _least(
            hit, lambda x: (x.box[2] - x.box[0]) * (x.box[3] - x.box[1]), f"at {column:g},{row:g}"
        )

    return choose


def near_point(point: Array, frame_name: str) -> Choice:
    def choose(frame: Frame, objects: Sequence[Object]) -> Object:
        if (to_frame := frame.transform_to(frame_name)) is None:
            raise TectumError(
                f"the point is in '{frame_name}'; use the camera's frame, odom or target_frame"
            )
        seen = transform_points(np.linalg.inv(to_frame), point)
        gaps = {
            x.id: np.linalg.norm(x.position - seen) - np.linalg.norm(x.size) / 2
            for x in objects
            if x.size
        }
        return _least(
            [x for x in objects if gaps.get(x.id, np.inf) < 0.05],
            lambda x: np.linalg.norm(x.position - seen),
            "at that point",
        )

    return choose


def _least(objects: Sequence[Object], key: Callable[[Object], Any], where: str) -> Object:
    if not objects:
        raise TectumError(
            f"there is no object {where}; put it on a table or the floor, in full view"
        )
    return min(objects, key=key)


class Lesson:
    """Give it each frame. `problem` says why it has no views, for as long as it has none."""

    def __init__(self, label: str, choose: Choice = central) -> None:
        self.label, self._choose = label, choose
        self.problem = "no frame has come; check the camera"
        self._track: int | None = None
        self.lost = self._broken = False
        self._candidates: list[tuple[View, Array]] = []

    def __len__(self) -> int:
        return len(self._candidates)

    def watch(self, frame: Frame, objects: Sequence[Object]) -> None:
        if frame.image is None:
            return
        # After a jump in time ids start again, and another object must not join the lesson.
        self._broken |= self._track is not None and not frame.follows
        self.lost = self._track is not None
        if self._broken:
            return
        objects = [x for x in objects if x.score >= x.threshold and not x.bridged]
        try:
            found = (self._choose if self._track is None else with_id(self._track))(frame, objects)
        except TectumError as error:
            self.problem = str(error)
            return
        self.lost = False
        self._track, view = found.id, view_of(frame.image, found, self.label)
        look = cv2.resize(on_plain_ground(view, 64), (16, 16), interpolation=cv2.INTER_AREA).astype(
            float
        )
        if all(np.abs(look - other).mean() > LEAST_CHANGE for _, other in self._candidates):
            if len(self._candidates) == MOST_CANDIDATES:
                del self._candidates[1::2]
            self._candidates.append((view, look))

    def views(self, count: int) -> list[View]:
        """The first view, then again and again the one least like those taken."""
        if not (candidates := list(self._candidates)):
            raise TectumError(self.problem)
        looks, taken = np.array([look.ravel() for _, look in candidates]), [0]
        while len(taken) < min(count, len(candidates)):
            taken.append(
                int(np.abs(looks[:, None] - looks[taken]).mean(axis=2).min(axis=1).argmax())
            )
        return [candidates[index][0] for index in sorted(taken)]
