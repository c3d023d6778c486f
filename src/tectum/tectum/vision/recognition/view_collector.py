"""Following the object that is being taught, for views that differ."""

import uuid
from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np

from tectum.errors import TectumError
from tectum.records import Array, Depth, Frame, Object, View
from tectum.vision.recognition.corrections import teaching_of_track
from tectum.vision.recognition.targets import Choice, with_id
from tectum.vision.recognition.views import full_view_of, on_plain_ground, view_of

MOST_CANDIDATES = 100
LEAST_CHANGE = 6.0
"""Grey levels, between two small pictures, under which a view adds nothing."""


class ViewCollector:
    """Give it each frame. `problem` says why it has no views, for as long as it has none.

    Collectors that watch the same run of a tracker share `run`.
    """

    def __init__(self, label: str, choose: Choice, run: uuid.UUID | None = None) -> None:
        self.label, self._choose = label, choose
        self.problem = "no frame has come; check the camera"
        self._run = run or uuid.uuid4()
        self._track: int | None = None
        self.lost = self._broken = False
        self._candidates: list[tuple[View, Array]] = []

    def __len__(self) -> int:
        return len(self._candidates)

    def watch(self, frame: Frame, depth: Depth, objects: Sequence[Object]) -> None:
        if frame.image is None:
            return
        # After a jump in time ids start again, and another object must not be collected.
        self._broken |= self._track is not None and not frame.follows
        self.lost = self._track is not None
        if self._broken:
            return
        objects = [x for x in objects if x.score >= x.threshold and not x.bridged]
        try:
            choose = self._choose if self._track is None else with_id(self._track)
            found = choose(frame, depth, objects)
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
            view = full_view_of(frame, depth, found, self.label)
            teaching = teaching_of_track(self._run, found.id)
            self._candidates.append((replace(view, teaching=teaching), look))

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
