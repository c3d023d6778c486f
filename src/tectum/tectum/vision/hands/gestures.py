"""Moving gestures: paths that are compared by their shape, and spotted in a stream."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tectum.errors import TectumError
from tectum.learn.device import squared_distances
from tectum.records import UNKNOWN, Array

STEPS = 20
DEADBAND, SMOOTHING = 0.012, 0.05
"""Metres within which a hand has not moved, and seconds over which its place is averaged."""
LEAST_LENGTH, MOST_POINTS = 0.06, 1000
LONGEST_PAUSE = 0.25
"""Seconds that a pause counts for at most, in a gesture's duration."""
BEGINNINGS = (0.4, 0.55, 0.7, 0.85)
SIZE_RANGE, PACE_RANGE = 1.6, 2.5
"""Factors by which a gesture may be longer or shorter than its example, and slower or faster."""
TOLERANCE, MOST_TOLERANCE = 0.075, 0.75
"""The gap that a match may have, for each time that its example is as long as it is wide: chance
seldom draws a winding path."""
PROMISE = 0.45
"""Share of that, within which a gesture's beginning is worth waiting on."""
PREFERENCE = 1.0
"""Of the tolerance, that a match gains over a part of it that is shorter by a factor of e."""
SETTLING = 0.2


class Trail:
    """A path with its standstills and jitter taken out. Each point is time, length, then place."""

    def __init__(self, path: Array | None = None) -> None:
        """A `path` has rows of seconds and then any coordinates."""
        self.points = np.empty((0, 0))
        self.moved_at = self._seconds = 0.0
        for row in () if path is None else path:
            self.add(row[0], row[1:])

    def add(self, seconds: float, place: Array) -> bool:
        """Whether the hand has moved."""
        if not self.points.size:
            self._place, self._seconds, self.moved_at = place, seconds, seconds
            self.points = np.array([[0.0, 0.0, *place]])
            return False
        self._place = place + (self._place - place) * np.exp((self._seconds - seconds) / SMOOTHING)
        last, self._seconds = self.points[-1], seconds
        if (step := np.linalg.norm(self._place - last[2:])) < DEADBAND:
            return False
        taken, self.moved_at = min(seconds - self.moved_at, LONGEST_PAUSE), seconds
        point = (last[0] + taken, last[1] + step, *self._place)
        self.points = np.vstack([self.points[1 - MOST_POINTS :], point])
        return True

    @property
    def length(self) -> float:
        return float(self.points[-1][1])

    def pieces(self, starts: Array, ends: Array) -> tuple[Array, Array]:
        """The shape and the duration between each two lengths along it."""
        points = self.points[max(np.searchsorted(self.points[:, 1], starts.min()) - 1, 0) :]
        along = np.linspace(starts, ends, STEPS + 1, axis=1)
        times, _, *axes = (np.interp(along, points[:, 1], column) for column in points.T)
        places = np.stack(axes, axis=2)
        parts = (places - places.mean(axis=1, keepdims=True), np.diff(places, axis=1))
        flat = [x.reshape(len(along), -1) for x in parts]
        shapes = np.hstack([x / np.linalg.norm(x, axis=1, keepdims=True).clip(1e-9) for x in flat])
        return shapes, np.maximum(times[:, -1] - times[:, 0], 1e-3)


def check_path(path: Array) -> None:
    if Trail(path).length < LEAST_LENGTH:
        raise TectumError("the hand hardly moved; make the gesture larger, or teach a posture")


class Gestures:
    """Examples whose paths have the same coordinates."""

    def __init__(self, examples: Sequence[tuple[str, Array]]) -> None:
        self.labels = np.array([label for label, _ in examples], object)
        trails, shares = [Trail(path) for _, path in examples], np.array([1.0, *BEGINNINGS])
        self.lengths = np.outer([trail.length for trail in trails], shares)
        """Of each example, whole and then as far as each of its beginnings."""
        pieces = [x.pieces(0 * ends, ends) for x, ends in zip(trails, self.lengths, strict=True)]
        self.shapes, self.durations = map(np.array, zip(*pieces, strict=True))
        widths = [np.linalg.norm(trail.points[:, 2:].std(axis=0)) for trail in trails]
        self.tolerances = np.minimum(TOLERANCE * self.lengths[:, 0] / widths, MOST_TOLERANCE)

    def recognize(self, path: Array, *, reject: bool = True) -> tuple[str, float]:
        """A path that is one gesture from end to end, of any size and pace."""
        trail = Trail(path)
        shape = trail.pieces(np.zeros(1), np.array([trail.length]))[0]
        gaps = squared_distances(shape, self.shapes[:, 0])[0]
        score = _score(gaps.min() / self.tolerances[gaps.argmin()])
        return (
            (UNKNOWN, 1 - score) if reject and score < 0.5 else (self.labels[gaps.argmin()], score)
        )


@dataclass(frozen=True)
class _Match:
    label: str
    gap: float
    start: float
    end: float
    seconds: float

    @property
    def merit(self) -> float:
        return PREFERENCE * np.log(self.end - self.start) - self.gap


class Spotter:
    """Finds gestures in the endless path of one hand. A match waits while a better one may follow,
    or while it could be the beginning of a longer gesture."""

    def __init__(self, gestures: Gestures) -> None:
        self._gestures, self.trail = gestures, Trail()
        shortest = gestures.lengths[:, 0].min() / SIZE_RANGE
        longest = gestures.lengths.max() * SIZE_RANGE
        self._windows = shortest * 1.07 ** np.arange(1 + np.log(longest / shortest) // np.log(1.07))
        self._best: _Match | None = None
        self._spent = self._promising = 0.0

    @property
    def pending(self) -> bool:
        return self._best is not None

    def add(self, seconds: float, place: Array) -> tuple[str, float] | None:
        """The label and score of a gesture that has just ended."""
        if self.trail.add(seconds, place):
            self._match(seconds)
        if self._best and seconds - max(self._best.seconds, self._promising) > SETTLING:
            return self.finish()
        return None

    def finish(self) -> tuple[str, float] | None:
        """Stop waiting, as when the hand has gone."""
        best, self._best = self._best, None
        if best is None:
            return None
        self._spent = best.end
        return best.label, _score(best.gap)

    def _match(self, seconds: float) -> None:
        known, end = self._gestures, self.trail.length
        # A window that reaches back into the last gesture ends where that did.
        windows = np.unique(
            np.minimum(self._windows, end - max(self._spent, self.trail.points[0][1]))
        )
        shapes, durations = self.trail.pieces(end - windows, np.full(len(windows), end))
        gaps = squared_distances(shapes, known.shapes.reshape(-1, shapes.shape[1]))
        gaps = gaps.reshape(len(windows), *known.lengths.shape) / known.tolerances[:, None]
        size = windows[:, None, None] / known.lengths
        pace = durations[:, None, None] / known.durations
        gaps[
            (np.abs(np.log(size)) > np.log(SIZE_RANGE))
            | (np.abs(np.log(pace)) > np.log(PACE_RANGE))
        ] = np.inf
        window, example = np.unravel_index(gaps[..., 0].argmin(), gaps.shape[:2])
        match = _Match(
            known.labels[example], gaps[window, example, 0], end - windows[window], end, seconds
        )
        if match.gap < 1 and (self._best is None or match.merit > self._best.merit):
            self._best = match
        if best := self._best:
            covering = end - windows < best.start + 0.25 * (best.end - best.start)
            if (gaps[covering][:, known.labels != best.label, 1:] < PROMISE).any():
                self._promising = seconds


def _score(gap: float) -> float:
    return float(1 / (1 + gap**3))
