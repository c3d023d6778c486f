"""Waiting for an object to be seen steadily."""

from collections import deque
from collections.abc import Sequence

import numpy as np

from tectum.records import Object

STEADY_FRAMES = 3
STEADY_METRES = 0.01
"""For each metre of distance, and at least for one."""


class Search:
    """Give it each frame's objects. `found` holds those of that name or category whose place has
    settled."""

    def __init__(self, label: str) -> None:
        self.label, self.ever_seen = label, False
        self.found: list[Object] = []
        self._places: dict[int, deque[tuple[float, ...]]] = {}

    def watch(self, objects: Sequence[Object]) -> None:
        named = [x for x in objects if self.label in (x.label, x.category)]
        self.ever_seen |= bool(named)
        # A learnt distance is nothing to grasp by.
        measured = {x.id: x for x in named if x.position and x.size}
        self._places = {n: self._places.get(n, deque(maxlen=STEADY_FRAMES)) for n in measured}
        found = []
        for number, sighting in measured.items():
            (places := self._places[number]).append(sighting.position or ())
            allowed = STEADY_METRES * max(sighting.distance or 0, 1)
            if len(places) == STEADY_FRAMES and np.ptp(places, axis=0).max() < allowed:
                found.append(sighting)
        self.found = sorted(found, key=lambda x: -x.score)
