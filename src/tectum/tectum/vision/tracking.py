"""Following objects from frame to frame."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from tectum.geometry.boxes import areas, as_array, best_pairs, intersections, iou
from tectum.geometry.transforms import from_quaternion, to_quaternion, transform_points
from tectum.records import UNKNOWN, Array, Frame, Object

SEARCH_MARGIN = 0.3
"""Share of its size by which a box grows on each side, so that fast small ones still overlap."""
LEAST_OVERLAP = 0.15
DEPTH_JUMP = 1.35
SQUARE = 1.15
LEAST_FIXES = 3
"""Positions that a velocity rests on."""


def merge(regions: Sequence[Object], detections: Sequence[Object]) -> list[Object]:
    """One object for each thing: a detection absorbs the regions in it, and takes their 3D."""
    if not regions or not detections:
        return [*detections, *regions]
    region_boxes, boxes = (as_array([x.box for x in group]) for group in (regions, detections))
    overlap, merged = iou(boxes, region_boxes), list(detections)
    for found, grown in best_pairs(overlap, 0.5):
        if regions[grown].distance is not None:
            box, label, score = merged[found].box, merged[found].label, merged[found].score
            merged[found] = replace(regions[grown], box=box, label=label, score=score, mask=None)
    inside = intersections(boxes, region_boxes) > 0.6 * areas(region_boxes)
    absorbed = np.sum(inside | (overlap > 0.3), axis=0)
    return merged + [region for region, gone in zip(regions, absorbed, strict=True) if not gone]


class Motion:
    """A constant-velocity Kalman filter on a point in space."""

    def __init__(self, position: Array, noise: Array, speed: float) -> None:
        self.state = np.concatenate([position, np.zeros(3)])
        self.covariance = np.eye(6) * speed**2
        self.covariance[:3, :3] = noise
        self.fixes = 1

    def update(self, elapsed: float, acceleration: float, position: Array, noise: Array) -> None:
        advance = np.eye(6) + elapsed * np.eye(6, k=3)
        push = acceleration * np.vstack([elapsed**2 / 2 * np.eye(3), elapsed * np.eye(3)])
        state = advance @ self.state
        covariance = advance @ self.covariance @ advance.T + push @ push.T
        gain = covariance[:, :3] @ np.linalg.inv(covariance[:3, :3] + noise + 1e-9 * np.eye(3))
        self.state = state + gain @ (position - state[:3])
        self.covariance = covariance - gain @ covariance[:3]
        self.fixes += 1


class Track:
    """One object's last sighting, and how it was moving."""

    def __init__(self, number: int, found: Object, frame: Frame) -> None:
        self.number, self.last = number, found
        self.stamp_ns, self.pose = frame.header.stamp_ns, frame.pose
        self.drift: Array | None = None
        """Pixels a second of each edge of the box, beyond what the camera's motion explains."""
        self.motion: Motion | None = None

    def age(self, frame: Frame) -> float:
        return (frame.header.stamp_ns - self.stamp_ns) / 1e9

    def carried(self, frame: Frame) -> tuple[Array, float]:
        """The box and distance (NaN if unknown) in this frame, had the object stood still."""
        box, distance = np.array(self.last.box), self.last.distance
        if frame.pose is None or self.pose is None or frame.camera is None:
            return box, distance or np.nan
        # Without a distance the object is put far away, where only turning moves it.
        points = frame.camera.unproject(box[::2], box[1::2], distance or 1e4)
        points = transform_points(np.linalg.solve(frame.pose, self.pose), points)
        depth = float(points[:, 2].mean())
        if points[:, 2].min() < 0.05:
            return np.zeros(4), np.nan
        (x0, y0), (x1, y1) = frame.camera.project(points)
        box = np.array([min(x0, x1), min(y0, y1), max(x0, x1), max(y0, y1)])
        return box, depth if distance else np.nan


class Tracker:
    """Gives objects ids that last, and velocities."""

    def __init__(self) -> None:
        self._tracks: list[Track] = []
        self._issued = self._stamp_ns = 0

    def update(
        self, frame: Frame, found: Sequence[Object], patience: float, acceleration: float
    ) -> tuple[Object, ...]:
        """Follow this frame's objects. A track unseen for `patience` seconds ends."""
        latest, self._stamp_ns = self._stamp_ns, frame.header.stamp_ns
        # However slow the camera, what the last frame showed is still looked for.
        tracks = [t for t in self._tracks if t.age(frame) <= patience or t.stamp_ns == latest]
        tracks = tracks if frame.follows else []
        carried = [track.carried(frame) for track in tracks]
        pairs = best_pairs(_affinity(frame, found, tracks, carried), LEAST_OVERLAP)
        followed, objects = dict(pairs), []
        for index, sighting in enumerate(found):
            if index in followed:
                track = tracks[followed[index]]
                _update_drift(track, np.array(sighting.box) - carried[followed[index]][0], frame)
            else:
                self._issued += 1
                tracks.append(track := Track(self._issued, sighting, frame))
            sighting = _steadied(sighting, track, frame)
            velocity = _update_motion(track, sighting, frame, acceleration)
            track.last, track.stamp_ns, track.pose = sighting, frame.header.stamp_ns, frame.pose
            objects.append(replace(sighting, id=track.number, velocity=velocity))
        self._tracks = tracks
        return tuple(objects)


def _affinity(
    frame: Frame, found: Sequence[Object], tracks: list[Track], carried: list[tuple[Array, float]]
) -> Array:
    expected = as_array([tuple(box) for box, _ in carried])
    for box, track in zip(expected, tracks, strict=True):
        if track.drift is not None:
            box += track.drift * track.age(frame)
    affinity = iou(_widened(as_array([x.box for x in found])), _widened(expected))
    distances = np.array([x.distance or np.nan for x in found])[:, None]
    jump = np.abs(np.log(distances / [distance for _, distance in carried]))
    affinity[jump > np.log(DEPTH_JUMP)] = 0
    new = np.array([x.label for x in found], object)[:, None]
    old = np.array([track.last.label for track in tracks], object)
    affinity[(new != old) & (new != UNKNOWN) & (old != UNKNOWN)] = 0
    return affinity


def _widened(boxes: Array) -> Array:
    margin = SEARCH_MARGIN * np.maximum(boxes[:, 2:] - boxes[:, :2], 0)
    return boxes + np.hstack([-margin, margin])


def _steadied(found: Object, track: Track, frame: Frame) -> Object:
    """A box looks the same turned half round, and a round thing at any yaw: keep the last one's."""
    last = track.last
    if found is last or not (found.orientation and found.size and last.orientation):
        return found
    now, before = (from_quaternion(x, (0, 0, 0)) for x in (found.orientation, last.orientation))
    if frame.pose is not None and track.pose is not None:
        before = np.linalg.solve(frame.pose, track.pose) @ before
    along, across = before[:3, 0] @ now[:3, :2]
    yaw = np.arctan2(across, along)
    # A box nearly square may swap its sides; its size then stays in order, within a seventh.
    step = np.pi / 2 if found.size[0] < SQUARE * found.size[1] else np.pi
    yaw = yaw if step < np.pi and _is_round(found) else np.round(yaw / step) * step
    turn = from_quaternion((0, 0, np.sin(yaw / 2), np.cos(yaw / 2)), (0, 0, 0))
    return replace(found, orientation=to_quaternion(now @ turn))


def _is_round(found: Object) -> bool:
    """Whether nothing of it reaches into the corners of its box."""
    if found.points is None or not (found.orientation and found.position and found.size):
        return True
    axes = from_quaternion(found.orientation, (0, 0, 0))[:3, :2]
    return bool(
        np.linalg.norm((found.points - found.position) @ axes, axis=1).max() < 0.61 * found.size[0]
    )


def _update_drift(track: Track, shift: Array, frame: Frame) -> None:
    if (elapsed := track.age(frame)) > 0:
        # Opposite edges share their shift: a change of size is mostly noise.
        drift = np.tile((shift[:2] + shift[2:]) / 2, 2) / elapsed
        track.drift = drift if track.drift is None else 0.6 * track.drift + 0.4 * drift


def _update_motion(
    track: Track, found: Object, frame: Frame, acceleration: float
) -> tuple[float, ...] | None:
    if found.position is None or (frame.pose is None) != (track.pose is None):
        track.motion = None
    if found.position is None or found.covariance is None:
        return None
    pose = np.eye(4) if frame.pose is None else frame.pose
    rotation = pose[:3, :3]
    position = transform_points(pose, np.array(found.position))
    noise = rotation @ np.reshape(found.covariance, (3, 3)) @ rotation.T
    if track.motion is None or track.age(frame) <= 0:
        track.motion = Motion(position, noise, speed=3 * acceleration)
    else:
        track.motion.update(track.age(frame), acceleration, position, noise)
    if track.motion.fixes < LEAST_FIXES:
        return None
    return tuple((rotation.T @ track.motion.state[3:]).tolist())
