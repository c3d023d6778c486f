"""One object over time."""

import math
from dataclasses import replace

import numpy as np
from scipy.special import expit

from tectum._util.compiled import kernel
from tectum.geometry.transforms import rotation_of, to_quaternion, transform_points, turn_about_z
from tectum.records import Array, Box3D, Category, Expectation, Frame, Track
from tectum.vision.context.dynamic import LIFETIME, Belief
from tectum.vision.context.particles import BoxFilter
from tectum.vision.tracking.category_votes import CategoryVotes
from tectum.vision.tracking.motion import Motion

STILL = np.eye(4)
SQUARE = 1.15
LEAST_FIXES = 3
"""Positions that a velocity rests on."""
GUESSING = 0.8
"""The logit by which a bridged box must be surer than a sighting, to be reported."""
SURE, EXACT = 3.0, 8.0
"""Logits from which a detector's box is smoothed less, and from which it is left as it is."""


def detected(track: Track) -> Category | None:
    """Its category, if a detector has seen it in this very frame."""
    return track.category if track.category and track.category.raw_score is not None else None


class Tracklet:
    """The state behind a track: its last sighting, its motion in the image and in space, and how
    sure a detector has been of it."""

    def __init__(self, number: int, first: Track, frame: Frame, random: np.random.Generator):
        self.number, self.last = number, first
        self.stamp_ns, self.pose = frame.header.stamp_ns, frame.pose
        self.filter = BoxFilter(np.array(first.box, float), random)
        self.motion: Motion | None = None
        self.belief = Belief()
        self.category: Category | None = None
        """Of the last sighting that a detector made."""
        self.last_category: Category | None = None
        """From a key frame too."""
        self._votes = CategoryVotes()
        self.carried, self.distance = self.filter.box, math.nan
        """The box and distance in the latest frame, had the thing stood still."""
        self.expected = self.filter.box
        self.shift: Array | None = None
        """From the camera at the last sighting to the latest one, if their poses are known."""

    def age(self, frame: Frame) -> float:
        return (frame.header.stamp_ns - self.stamp_ns) / 1e9

    def predict(self, frame: Frame, to_camera: Array | None) -> None:
        """`to_camera` is the inverse of the frame's pose."""
        self.shift = None if to_camera is None or self.pose is None else to_camera @ self.pose
        self.carried, self.distance = self._carried(frame)
        self.expected = self.carried + self.filter.drift * self.age(frame)

    def see(
        self, sighting: Track, frame: Frame, acceleration: float, noise: float, smooth: bool
    ) -> Track:
        """The sighting, with its id and velocity. `noise` scales that of its box."""
        box, box3d, category = sighting.box, sighting.box3d, detected(sighting)
        if sighting is not self.last:
            logit = SURE if category is None else to_logit(category.raw_score or 0)
            doubt = min(max((EXACT - logit) / (EXACT - SURE), 0), 1)
            seen = np.array(box, float)
            self.filter.update(self.age(frame), self.carried, seen, noise * max(doubt, 0.2))
            if smooth and doubt and category:
                box = tuple((seen + (self.filter.box - seen) / noise).tolist())
            if box3d and self.last.box3d:
                box3d = _with_continuous_yaw(box3d, self.last.box3d, self.shift)
        velocity = self._update_motion(box3d, frame, acceleration)
        voted = category or self._votes.update(sighting, frame.image, self.age(frame))
        self.last = sighting.but(
            id=self.number, box=box, box3d=box3d, category=voted, velocity=velocity
        )
        self.stamp_ns, self.pose, self.expected = frame.header.stamp_ns, frame.pose, self.filter.box
        self.category = category or self.category
        self.last_category = voted or self.last_category
        return self.last

    def bridged_score(self, strength: float) -> float:
        """Of this frame, in which the detector missed it; 0 once it is expected no more."""
        if self.category is None or self.belief.unseen > LIFETIME or not strength:
            return 0.0
        return float(expit(self.belief.bridged_logit(to_logit(self.category.score), strength)))

    def with_recent_category(self, strength: float) -> Track:
        """Depth may still show what the detector has just missed; it then keeps its category."""
        recent, score = self.category, self.bridged_score(strength)
        if recent is None or score <= recent.threshold:
            return self.last
        return self.last.but(category=Category(recent.label, score, recent.threshold))

    def bridged(self, frame: Frame, score: float) -> Track:
        """The thing where it should be by now."""
        assert self.category is not None
        threshold = float(expit(to_logit(self.category.threshold) + GUESSING))
        category, box = (
            Category(self.category.label, score, threshold),
            tuple(self.expected.tolist()),
        )
        guess = Track(self.number, box, category=category, bridged=True)
        if (was := self.last.box3d) is None:
            return guess
        shift, velocity = STILL if self.shift is None else self.shift, self.last.velocity
        turn, ahead = shift[:3, :3], np.multiply(velocity or 0.0, self.age(frame))
        position = transform_points(shift, np.add(was.position, ahead)).tolist()
        box3d = Box3D(
            tuple(position),
            was.size,
            to_quaternion(turn @ rotation_of(was.orientation)),
            tuple((turn @ np.reshape(was.covariance, (3, 3)) @ turn.T).ravel().tolist()),
            max(was.distance + position[2] - was.position[2], 0.01),
            was.source,
        )
        return guess.but(box3d=box3d, velocity=velocity and tuple((turn @ velocity).tolist()))

    def expectation(self, frame: Frame) -> Expectation | None:
        belief, seen = self.belief, detected(self.last) is not None and not self.age(frame)
        if self.category is None or (belief.unseen > LIFETIME and not seen):
            return None
        box, drift = (tuple(x.tolist()) for x in (self.expected, self.filter.drift))
        left = max(LIFETIME - belief.unseen, 0)
        label = self.category.label
        return Expectation(label, box, drift, belief.logit, belief.presence, left, seen)

    def _carried(self, frame: Frame) -> tuple[Array, float]:
        box, distance = self.filter.box, self.last.distance
        if self.shift is None or frame.camera is None:
            return box, distance or math.nan
        # Without a distance the object is put far away, where only turning moves it.
        box, depth = _reprojected(box, distance or 1e4, self.shift, frame.camera.intrinsics)
        return box, depth if distance else math.nan

    def _update_motion(
        self, box3d: Box3D | None, frame: Frame, acceleration: float
    ) -> tuple[float, ...] | None:
        if box3d is None or (frame.pose is None) != (self.pose is None):
            self.motion = None
        if box3d is None:
            return None
        pose = STILL if frame.pose is None else frame.pose
        rotation = pose[:3, :3]
        position = transform_points(pose, np.array(box3d.position, float))
        noise = rotation @ np.array(box3d.covariance, float).reshape(3, 3) @ rotation.T
        if self.motion is None or self.age(frame) <= 0:
            self.motion = Motion(position, noise, speed=3 * acceleration)
        else:
            self.motion.update(self.age(frame), acceleration, position, noise)
        if self.motion.fixes < LEAST_FIXES:
            return None
        return tuple((rotation.T @ self.motion.state[3:]).tolist())


@kernel("Tuple((f8[::1], f8))(f8[::1], f8, f8[:, ::1], f8[::1])")
def _reprojected(box: Array, depth: float, shift: Array, lens: Array) -> tuple[Array, float]:
    """A flat box and its depth after the camera's motion; nothing, if it has been passed."""
    fx, fy, cx, cy = lens
    points = np.empty((2, 3))
    for corner in range(2):
        x, y = (box[2 * corner] - cx) / fx, (box[2 * corner + 1] - cy) / fy
        for k in range(3):
            ray = shift[k, 0] * x + shift[k, 1] * y + shift[k, 2]
            points[corner, k] = ray * depth + shift[k, 3]
    (x0, y0, z0), (x1, y1, z1) = points[0], points[1]
    if min(z0, z1) < 0.05:
        return np.zeros(4), np.nan
    x0, y0, x1, y1 = x0 / z0 * fx + cx, y0 / z0 * fy + cy, x1 / z1 * fx + cx, y1 / z1 * fy + cy
    return np.array((min(x0, x1), min(y0, y1), max(x0, x1), max(y0, y1))), (z0 + z1) / 2


def to_logit(probability: float) -> float:
    return math.log(max(probability, 1e-15) / max(1 - probability, 1e-15))


def _with_continuous_yaw(found: Box3D, last: Box3D, shift: Array | None) -> Box3D:
    """A box looks the same turned half round, and a round thing at any yaw: keep the last one's."""
    now, before = rotation_of(found.orientation), rotation_of(last.orientation)[:, 0]
    along, across, _ = (before if shift is None else shift[:3, :3] @ before) @ now
    yaw = math.atan2(across, along)
    # A box nearly square may swap its sides; its size then stays in order, within a seventh.
    step = math.pi / 2 if found.size[0] < SQUARE * found.size[1] else math.pi
    yaw = yaw if step < math.pi and _is_round(found, now) else round(yaw / step) * step
    return replace(found, orientation=to_quaternion(now @ turn_about_z(yaw))) if yaw else found


def _is_round(found: Box3D, axes: Array) -> bool:
    """Whether nothing of it reaches into the corners of its box."""
    if found.points is None:
        return True
    along, across = axes.T[:2] @ found.points.T - (axes.T[:2] @ found.position)[:, None]
    return bool((along * along + across * across).max() < (0.61 * found.size[0]) ** 2)
