"""One object over time."""

import math
from dataclasses import replace

import numpy as np
from scipy.special import expit

from tectum.geometry.transforms import from_quaternion, to_quaternion, transform_points
from tectum.records import Array, Expectation, Frame, Object
from tectum.vision.context.dynamic import LIFETIME, Belief
from tectum.vision.context.particles import BoxFilter

SQUARE = 1.15
LEAST_FIXES = 3
"""Positions that a velocity rests on."""
GUESSING = 0.8
"""Log-odds by which a bridged box must be surer than a sighting, to be reported."""
SURE, EXACT = 3.0, 8.0
"""Log-odds from which a detector's box is smoothed less, and from which it is left as it is."""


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

    def age(self, frame: Frame) -> float:
        return (frame.header.stamp_ns - self.stamp_ns) / 1e9

    def predict(self, frame: Frame) -> None:
        self.carried, self.distance = self._carried(frame)
        self.expected = self.carried + self.filter.drift * self.age(frame)

    def see(
        self, found: Object, frame: Frame, acceleration: float, muddle: float, smooth: bool
    ) -> Object:
        """The sighting, with its id and velocity. `muddle` scales the noise of its box."""
        box = found.box
        if found is not self.last:
            odds = SURE if found.raw_score is None else log_odds(found.raw_score)
            doubt = min(max((EXACT - odds) / (EXACT - SURE), 0), 1)
            self.filter.update(
                self.age(frame), self.carried, np.array(box, float), muddle * max(doubt, 0.2)
            )
            if smooth and doubt and found.raw_score is not None:
                box = tuple((box + (self.filter.box - box) / muddle).tolist())
        found = _steadied(found, self, frame)
        velocity = _update_motion(self, found, frame, acceleration)
        self.last = replace(found, box=box, id=self.number, velocity=velocity)
        self.stamp_ns, self.pose, self.expected = frame.header.stamp_ns, frame.pose, self.filter.box
        if found.raw_score is not None:
            self.detection = self.last
        return self.last

    def bridged_score(self, strength: float) -> float:
        """Of this frame, in which the detector missed it; 0 once it is expected no more."""
        if self.detection is None or self.belief.unseen > LIFETIME or not strength:
            return 0.0
        odds = self.belief.bridged_odds(log_odds(self.detection.score), strength)
        return float(expit(odds))

    def named_region(self, strength: float) -> Object:
        """Depth may still show what the detector has just missed; it then keeps its name."""
        named, score = self.detection, self.bridged_score(strength)
        if named is None or score <= named.threshold:
            return self.last
        return replace(self.last, label=named.label, score=score, threshold=named.threshold)

    def bridged(self, frame: Frame, score: float) -> Object:
        """The object where it should be by now."""
        assert self.detection is not None
        last, box = self.last, tuple(self.expected.tolist())
        threshold = float(expit(log_odds(self.detection.threshold) + GUESSING))
        guess = Object(
            box, self.detection.label, score, self.number, bridged=True, threshold=threshold
        )
        if last.position is None or last.distance is None:
            return guess
        position = np.add(last.position, np.multiply(last.velocity or 0.0, self.age(frame)))
        if frame.pose is not None and self.pose is not None:
            position = transform_points(np.linalg.solve(frame.pose, self.pose), position)
        return replace(
            guess,
            position=tuple(position.tolist()),
            size=last.size,
            orientation=last.orientation,
            velocity=last.velocity,
            covariance=last.covariance,
            distance=max(last.distance + float(position[2]) - last.position[2], 0.01),
            distance_source=last.distance_source,
        )

    def expectation(self, frame: Frame) -> Expectation | None:
        seen = self.detection is self.last and not self.age(frame)
        if self.detection is None or (self.belief.unseen > LIFETIME and not seen):
            return None
        box, drift = (tuple(x.tolist()) for x in (self.expected, self.filter.drift))
        label = self.detection.label
        belief = self.belief
        left = max(LIFETIME - self.belief.unseen, 0)
        return Expectation(label, box, drift, belief.odds, belief.presence, left, seen)

    def _carried(self, frame: Frame) -> tuple[Array, float]:
        box, distance = self.filter.box, self.last.distance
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


def log_odds(probability: float) -> float:
    return math.log(max(probability, 1e-15) / max(1 - probability, 1e-15))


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
