"""Deciding which sighting continues which track."""

from collections.abc import Sequence

import numpy as np

from tectum.geometry.boxes import areas, as_array, best_pairs, intersections, iou
from tectum.records import UNKNOWN, Array, Forecast, Frame, Object
from tectum.vision.tracking.track import Track, to_logit

SEARCH_MARGIN = 0.3
"""Share of its size by which a box grows on each side, so that fast small ones still overlap."""
LEAST_OVERLAP = 0.15
SETTLED_OVERLAP, SETTLING = 0.65, 0.1
"""For a doubtful detection and a track with this presence, which knows where it is going."""
HUDDLE = 2.5
"""The noise of a box that lies on another track too is this many times greater."""
DEPTH_JUMP = 1.35
IN_VIEW = 0.8
"""Share of a predicted box that must lie in the image."""
TAKEN = 0.7
"""Overlap from which a sighting stands for a missed track."""
SOLID = ("position", "size", "orientation", "covariance", "distance", "distance_source", "points")


def merge(regions: Sequence[Object], detections: Sequence[Object]) -> list[Object]:
    """One object for each thing: a detection absorbs the regions in it, and takes their 3D."""
    merged = [x for x in detections if x.score >= x.threshold]
    if not regions or not merged:
        return [*detections, *regions]
    region_boxes, boxes = (as_array([x.box for x in group]) for group in (regions, merged))
    overlap = iou(boxes, region_boxes)
    for found, grown in best_pairs(overlap, 0.5):
        if regions[grown].distance is not None:
            merged[found] = merged[found].but(**{x: getattr(regions[grown], x) for x in SOLID})
    inside = intersections(boxes, region_boxes) > 0.6 * areas(region_boxes)
    absorbed = np.sum(inside | (overlap > 0.3), axis=0)
    merged += [x for x in detections if x.score < x.threshold]
    return merged + [region for region, gone in zip(regions, absorbed, strict=True) if not gone]


class Tracker:
    """Gives objects ids that last, and velocities."""

    def __init__(self) -> None:
        self._tracks: list[Track] = []
        self._issued = self._stamp_ns = 0
        self._random = np.random.default_rng(0)
        self._extent = np.zeros(4)

    def update(
        self,
        frame: Frame,
        found: Sequence[Object],
        patience: float,
        acceleration: float,
        strength: float,
    ) -> tuple[Object, ...]:
        """Follow this frame's objects. A track unseen for `patience` seconds ends.

        With a `strength`, detections are smoothed and missed ones bridged.
        """
        latest, self._stamp_ns = self._stamp_ns, frame.header.stamp_ns
        elapsed = (self._stamp_ns - latest) / 1e9 if frame.follows else 0.05
        # However slow the camera, what the last frame showed is still looked for.
        tracks = [t for t in self._tracks if t.age(frame) <= patience or t.stamp_ns == latest]
        tracks = tracks if frame.follows else []
        to_camera = None if frame.pose is None else np.linalg.inv(frame.pose).astype(float)
        for track in tracks:
            track.predict(frame, to_camera)
        boxes = as_array([x.box for x in found])
        followed = dict(best_pairs(_affinity(frame, found, boxes, tracks), 1e-6))
        missed = [tracks[n] for n in sorted({*range(len(tracks))} - {*followed.values()})]
        # Where things pass each other, a box may be of both, and must not turn either.
        overlap = iou(boxes, as_array([track.expected for track in tracks]))
        overlap *= [min(3 * track.belief.presence, 1) for track in tracks]
        overlap[list(followed), list(followed.values())] = 0
        muddle, objects = (1 + HUDDLE * overlap.max(axis=1, initial=0)).tolist(), []
        for index, sighting in enumerate(found):
            if index in followed:
                track = tracks[followed[index]]
            else:
                self._issued += 1
                tracks.append(track := Track(self._issued, sighting, frame, self._random))
            seen = track.see(sighting, frame, acceleration, muddle[index], smooth=strength > 0)
            raw = seen.raw_score
            track.belief.update(elapsed, None if raw is None else to_logit(raw))
            objects.append(track.named_region(strength) if raw is None else seen)
        for track in missed:
            track.belief.update(elapsed, None)
        self._tracks = tracks
        return (*objects, *self._bridge(frame, missed, boxes, strength))

    def forecast(self, frame: Frame) -> Forecast:
        expected = (track.expectation(frame) for track in self._tracks)
        return Forecast(frame.header, tuple(filter(None, expected)))

    def _bridge(
        self, frame: Frame, missed: list[Track], seen: Array, strength: float
    ) -> list[Object]:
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


def _affinity(frame: Frame, found: Sequence[Object], boxes: Array, tracks: list[Track]) -> Array:
    """How well each sighting goes with each track; 0 where it cannot."""
    overlap = iou(_widened(boxes), _widened(as_array([track.expected for track in tracks])))
    detected = np.array([x.raw_score is not None for x in found], bool)[:, None]
    presence = np.array([track.belief.presence for track in tracks])
    scores = np.array([x.score for x in found])[:, None]
    ages = np.array([track.age(frame) for track in tracks])
    strictness = detected * np.exp(-ages) * (1 - np.exp(-presence / SETTLING)) * (1 - scores**8)
    least = LEAST_OVERLAP + (SETTLED_OVERLAP - LEAST_OVERLAP) * strictness
    distances = np.array([x.distance or np.nan for x in found])[:, None]
    jump = np.abs(np.log(distances / [track.distance for track in tracks]))
    new = np.array([x.label for x in found], object)[:, None]
    old = np.array([track.last.label for track in tracks], object)
    other = (new != old) & (new != UNKNOWN) & (old != UNKNOWN)
    # A strong detection, and a track that has lasted, get the first choice.
    merit = np.where(detected, (0.25 + 0.75 * scores) * (0.45 + 0.55 * presence), 0.5)
    return overlap * merit * ((overlap >= least) & ~(jump > np.log(DEPTH_JUMP)) & ~other)


def _widened(boxes: Array) -> Array:
    margin = SEARCH_MARGIN * np.maximum(boxes[:, 2:] - boxes[:, :2], 0)
    return boxes + np.hstack([-margin, margin])
