"""Following sightings from frame to frame."""

from collections.abc import Iterator, Sequence

import numpy as np

from tectum.geometry.boxes import areas, as_array, best_pairs, intersections, iou
from tectum.records import Array, Forecast, Frame, Track
from tectum.vision.tracking.association import affinity
from tectum.vision.tracking.tracklet import Tracklet, detected, to_logit

CROSSING_NOISE = 2.5
"""The noise of a box that lies on another track too is this many times greater."""
IN_VIEW = 0.8
"""Share of a predicted box that must lie in the image."""
TAKEN = 0.7
"""Overlap from which a sighting stands for a missed track."""


class Tracker:
    """Gives sightings ids that last, drawn from `ids`, and velocities."""

    def __init__(self, ids: Iterator[int]) -> None:
        self._tracklets: list[Tracklet] = []
        self._ids, self._stamp_ns = ids, 0
        self._random = np.random.default_rng(0)
        self._extent = np.zeros(4)

    def update(
        self,
        frame: Frame,
        sightings: Sequence[Track],
        patience: float,
        acceleration: float,
        strength: float,
    ) -> tuple[Track, ...]:
        """The sightings in their order, then what is bridged. A track that is unseen for
        `patience` seconds ends. With a `strength`, detections are smoothed and missed ones bridged.
        """
        elapsed = (frame.header.stamp_ns - self._stamp_ns) / 1e9 if frame.follows else 0.05
        tracklets = self._predicted(frame, patience)
        boxes = as_array([x.box for x in sightings])
        followed = dict(best_pairs(affinity(frame, sightings, tracklets), 1e-6))
        missed = [tracklets[n] for n in sorted({*range(len(tracklets))} - {*followed.values()})]
        noises, tracks = _box_noises(boxes, tracklets, followed), []
        for index, sighting in enumerate(sightings):
            if index in followed:
                tracklet = tracklets[followed[index]]
            else:
                tracklet = Tracklet(next(self._ids), sighting, frame, self._random)
                tracklets.append(tracklet)
            track = tracklet.see(sighting, frame, acceleration, noises[index], smooth=strength > 0)
            category = detected(track)
            tracklet.belief.update(elapsed, to_logit(category.raw_score or 0) if category else None)
            tracks.append(track if category else tracklet.with_recent_category(strength))
        for tracklet in missed:
            tracklet.belief.update(elapsed, None)
        self._tracklets, self._stamp_ns = tracklets, frame.header.stamp_ns
        return (*tracks, *self._bridge(frame, missed, boxes, strength))

    def forecast(self, frame: Frame) -> Forecast:
        expected = (tracklet.expectation(frame) for tracklet in self._tracklets)
        return Forecast(frame.header, tuple(filter(None, expected)))

    def _predicted(self, frame: Frame, patience: float) -> list[Tracklet]:
        """However slow the camera, what the last frame showed is still looked for."""
        earlier = self._tracklets if frame.follows else []
        alive = [x for x in earlier if x.age(frame) <= patience or x.stamp_ns == self._stamp_ns]
        to_camera = None if frame.pose is None else np.linalg.inv(frame.pose).astype(float)
        for tracklet in alive:
            tracklet.predict(frame, to_camera)
        return alive

    def _bridge(
        self, frame: Frame, missed: list[Tracklet], seen: Array, strength: float
    ) -> list[Track]:
        """Of the missed tracks, those that are still in view and that no sighting stands for."""
        if frame.image is None:  # boxes alone tell how large the image is at least
            self._extent[2:] = np.vstack([seen, self._extent])[:, 2:].max(axis=0)
        else:
            self._extent[2:] = frame.image.shape[1::-1]
        scored = [(track, x) for track in missed if (x := track.bridged_score(strength)) > 0.02]
        if not scored:
            return []
        boxes = as_array([track.expected for track, _ in scored])
        wanted = intersections(boxes, self._extent[None])[:, 0] > IN_VIEW * np.abs(areas(boxes))
        wanted &= iou(boxes, seen).max(axis=1, initial=0) < TAKEN
        return [
            x.bridged(frame, score) for (x, score), ok in zip(scored, wanted, strict=True) if ok
        ]


def _box_noises(boxes: Array, tracklets: list[Tracklet], followed: dict[int, int]) -> list[float]:
    """Where things pass each other, a box may be of both, and must not turn either."""
    overlap = iou(boxes, as_array([x.expected for x in tracklets]))
    overlap *= [min(3 * x.belief.presence, 1) for x in tracklets]
    overlap[list(followed), list(followed.values())] = 0
    return (1 + CROSSING_NOISE * overlap.max(axis=1, initial=0)).tolist()
