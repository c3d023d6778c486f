"""One event for each sign that a hand makes."""

from collections.abc import Sequence

import numpy as np

from tectum.records import UNKNOWN, Hand
from tectum.vision.hands.gestures import Spotter
from tectum.vision.hands.signs import COORDINATES, Signs, coordinates

GONE = 0.3
"""Seconds without a hand, after which its path has ended."""
ECHO = 0.6
"""Seconds within which a second sensor's gesture is the same one."""
AT_REST = 0.03
"""Metres that a hand may stray while it holds a posture."""


class Debouncer:
    """A posture counts once it has been held, and again only after something else has been."""

    def __init__(self) -> None:
        self._label: str | None = None
        self._announced: str | None = None
        self._since, self._place = 0.0, np.zeros(3)

    def add(self, seconds: float, label: str | None, hands: Sequence[Hand], hold: float) -> bool:
        """Whether this posture is an event now."""
        place = np.array(hands[0].position) if hands else self._place
        if label != self._label or np.linalg.norm(place - self._place) > AT_REST:
            self._label, self._since, self._place = label, seconds, place
        if seconds - self._since < hold or label == self._announced:
            return False
        self._announced = label
        return label not in (None, UNKNOWN)

    def pass_over(self) -> None:
        """The posture in which a gesture ends is no command of its own."""
        self._announced = self._label


class GestureWatch:
    """Follows the hand in each sensor."""

    def __init__(self, signs: Signs) -> None:
        self._gestures = {n: x for (n, count), x in signs.gestures.items() if count == COORDINATES}
        self._spotters: dict[int, Spotter] = {}
        self._seen: dict[int, float] = {}
        self._announced = -np.inf

    @property
    def pending(self) -> bool:
        return any(spotter.pending for spotter in self._spotters.values())

    def add(self, seconds: float, hands: Sequence[Hand]) -> tuple[str, float] | None:
        gone = [n for n in self._spotters if seconds - self._seen[n] > GONE]
        spotted = [self._spotters.pop(n).finish() for n in gone]
        for hand in (x for x in hands if x.sensor in self._gestures):
            if hand.sensor not in self._spotters:
                self._spotters[hand.sensor] = Spotter(self._gestures[hand.sensor])
            self._seen[hand.sensor] = seconds
            spotted.append(self._spotters[hand.sensor].add(seconds, coordinates(hand)))
        best = max(filter(None, spotted), key=lambda x: x[1], default=None)
        if best is None or seconds - self._announced < ECHO:
            return None
        self._announced = seconds
        return best
