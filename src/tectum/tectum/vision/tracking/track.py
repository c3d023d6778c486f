"""One object over time."""

import math

import numpy as np
from scipy.special import expit

from tectum._util.compiled import kernel
from tectum.geometry.boxes import moved
from tectum.geometry.transforms import rotation_of, to_quaternion, transform_points, turn_about_z
from tectum.records import Array, Expectation, Frame, Object
from tectum.vision.context.dynamic import LIFETIME, Belief
from tectum.vision.context.particles import BoxFilter
from tectum.vision.tracking.motion import Motion

STILL = np.eye(4)
SQUARE = 1.15
LEAST_FIXES = 3
"""Positions that a velocity rests on."""
GUESSING = 0.8
"""Log-odds by which a bridged box must be surer than a sighting, to be reported."""
SURE, EXACT = 3.0, 8.0
"""Log-odds from which a detector's box is smoothed less, and from which it is left as it is."""


class Track:
    """One object's last sighting, how it was moving, and how sure a detector has been of it."""

    def __init__(self, number: int, found: Object, frame: Frame, random: np.random.Generator):
        self.number, self.last = number, found
        self.stamp_ns, self.pose = frame.header.stamp_ns, frame.pose
        self.filter = BoxFilter(np.array(found.box, float), random)
        self.motion: Motion | None = None
        self.belief = Belief()
        self.detection: Object | None = None
        """The last sighting that a detector made."""
        self.carried, self.distance = self.filter.box, math.nan
        """The box and distance in the latest frame, had the object stood still."""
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
        self, found: Object, frame: Frame, acceleration: float, muddle: float, smooth: bool
    ) -> Object:
        """The sighting, with its id and velocity. `muddle` scales the noise of its box."""
        box = found.box
        if found is not self.last:
            logit = SURE if found.raw_score is None else to_logit(found.raw_score)
            doubt = min(max((EXACT - logit) / (EXACT - SURE), 0), 1)
            self.filter.update(
                self.age(frame), self.carried, np.array(box, float), muddle * max(doubt, 0.2)
            )
            if smooth and doubt and found.raw_score is not None:
                box = tuple((box + (self.filter.box - box) / muddle).tolist())
        found = _with_continuous_yaw(found, self)
        velocity = _update_motion(self, found, frame, acceleration)
        self.last = found.but(box=box, id=self.number, velocity=velocity)
        self.stamp_ns, self.pose, self.expected = frame.header.stamp_ns, frame.pose, self.filter.box
        if found.raw_score is not None:
            self.detection = self.last
        return self.last

    def bridged_score(self, strength: float) -> float:
        """Of this frame, in which the detector missed it; 0 once it is expected no more."""
        if self.detection is None or self.belief.unseen > LIFETIME or not strength:
            return 0.0
        logit = self.belief.bridged_logit(to_logit(self.detection.score), strength)
        return float(expit(logit))

    def named_region(self, strength: float) -> Object:
        """Depth may still show what the detector has just missed; it then keeps its name."""
        named, score = self.detection, self.bridged_score(strength)
        if named is None or score <= named.threshold:
            return self.last
        return self.last.but(label=named.label, score=score, threshold=named.threshold)

    def bridged(self, frame: Frame, score: float) -> Object:
        """The object where it should be by now."""
        assert self.detection is not None
        last, box = self.last, tuple(self.expected.tolist())
        threshold = float(expit(to_logit(self.detection.threshold) + GUESSING))
        guess = Object(
            box, self.detection.label, score, self.number, bridged=True, threshold=threshold
        )
        if last.position is None or last.distance is None:
            return guess
        position = np.add(last.position, np.multiply(last.velocity or 0.0, self.age(frame)))
        guess = guess.but(
            position=tuple(position.tolist()),
            size=last.size,
            orientation=last.orientation,
            velocity=last.velocity,
            covariance=last.covariance,
            distance_source=last.distance_source,
        )
        guess = guess if self.shift is None else moved(guess, self.shift)
        assert guess.position is not None
        return guess.but(distance=max(last.distance + guess.position[2] - last.position[2], 0.01))

    def expectation(self, frame: Frame) -> Expectation | None:
        seen = self.detection is self.last and not self.age(frame)
        if self.detection is None or (self.belief.unseen > LIFETIME and not seen):
            return None
        box, drift = (tuple(x.tolist()) for x in (self.expected, self.filter.drift))
        label = self.detection.label
        belief = self.belief
        left = max(LIFETIME - self.belief.unseen, 0)
        return Expectation(label, box, drift, belief.logit, belief.presence, left, seen)

    def _carried(self, frame: Frame) -> tuple[Array, float]:
        box, distance = self.filter.box, self.last.distance
        if self.shift is None or frame.camera is None:
            return box, distance or math.nan
        # Without a distance the object is put far away, where only turning moves it.
        box, depth = _reprojected(box, distance or 1e4, self.shift, frame.camera.intrinsics)
        return box, depth if distance else math.nan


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


def _with_continuous_yaw(found: Object, track: Track) -> Object:
    """A box looks the same turned half round, and a round thing at any yaw: keep the last one's."""
    last = track.last
    if found is last or not (found.orientation and found.size and last.orientation):
        return found
    now, before = rotation_of(found.orientation), rotation_of(last.orientation)[:, 0]
    along, across, _ = (before if track.shift is None else track.shift[:3, :3] @ before) @ now
    yaw = math.atan2(across, along)
    # A box nearly square may swap its sides; its size then stays in order, within a seventh.
    step = math.pi / 2 if found.size[0] < SQUARE * found.size[1] else math.pi
    yaw = yaw if step < math.pi and _is_round(found, now) else round(yaw / step) * step
    return found.but(orientation=to_quaternion(now @ turn_about_z(yaw))) if yaw else found


def _is_round(found: Object, axes: Array) -> bool:
    """Whether nothing of it reaches into the corners of its box."""
    if found.points is None or not (found.position and found.size):
        return True
    along, across = axes.T[:2] @ found.points.T - (axes.T[:2] @ found.position)[:, None]
    return bool((along * along + across * across).max() < (0.61 * found.size[0]) ** 2)


def _update_motion(
    track: Track, found: Object, frame: Frame, acceleration: float
) -> tuple[float, ...] | None:
    if found.position is None or (frame.pose is None) != (track.pose is None):
        track.motion = None
    if found.position is None or found.covariance is None:
        return None
    pose = STILL if frame.pose is None else frame.pose
    rotation = pose[:3, :3]
    position = transform_points(pose, np.array(found.position, float))
    noise = rotation @ np.array(found.covariance, float).reshape(3, 3) @ rotation.T
    if track.motion is None or track.age(frame) <= 0:
        track.motion = Motion(position, noise, speed=3 * acceleration)
    else:
        track.motion.update(track.age(frame), acceleration, position, noise)
    if track.motion.fixes < LEAST_FIXES:
        return None
    return tuple((rotation.T @ track.motion.state[3:]).tolist())
