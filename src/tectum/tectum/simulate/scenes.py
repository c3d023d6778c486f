"""Simulated recordings with their true values."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from tectum.errors import TectumError, suggest
from tectum.geometry.boxes import moved
from tectum.geometry.lenses import ideal_calibration
from tectum.geometry.transforms import rigid, to_quaternion
from tectum.io.labels.boxes import Annotation, Annotations
from tectum.io.sources.base import Source, SourceOptions
from tectum.records import NANOSECONDS, Array, Camera, Capture, Header, Object, ObjectArray
from tectum.simulate.render import Body, camera_pose, render

RED, BLUE, GREEN, YELLOW = (45, 45, 205), (200, 110, 35), (60, 170, 60), (40, 200, 225)
PLASTER, WOOD, SKIN = (185, 190, 192), (135, 160, 175), (120, 150, 205)
KINECT = Camera(640, 480, 525.0, 525.0, 319.5, 239.5)
DEPTH_NOISE = 0.0012
"""Metres at 1 m."""
START_NS = 1000 * NANOSECONDS
"""ROS reads a stamp of 0 as 'the latest', so simulated time starts later."""


@dataclass(frozen=True)
class Scene:
    """A camera with a baseline is a stereo pair; one without has a depth sensor."""

    camera: Camera
    at: Callable[[float], tuple[Array, list[Body]]]
    """The camera's pose and the bodies, at a time in seconds."""
    frames: int
    profile: str = "indoor"
    floor_grain: float = 0.02


def _two_objects(seconds: float) -> tuple[Array, list[Body]]:
    """A can 20 cm high and a carton 30 cm high wander, each by itself, from 0.75 to 2 m."""

    def ahead(rate: float, phase: float) -> float:
        return 1.375 + 0.625 * math.sin(rate * seconds + phase + math.sin(0.37 * rate * seconds))

    return camera_pose((0, 0, 0.2)), [
        Body("can", (0.1, 0.1, 0.2), (ahead(0.9, 0) + 0.045, 0.24, 0), RED, round=True),
        Body("carton", (0.1, 0.16, 0.3), (ahead(0.7, 2) + 0.05, -0.24, 0), BLUE),
        Body(None, (0.1, 12, 3), (3.6, 0, 0), PLASTER, grain=0.1),
    ]


def _table(seconds: float) -> tuple[Array, list[Body]]:
    """Four things stand on a table while the camera swings round it."""
    angle = 0.5 * math.sin(0.5 * seconds)
    eye = (-1.0 * math.cos(angle), -1.0 * math.sin(angle), 1.25)
    return camera_pose(eye, angle, 0.5), [
        Body("can", (0.07, 0.07, 0.12), (-0.15, 0.26, 0.7), RED, round=True),
        Body("carton", (0.18, 0.07, 0.24), (0.2, 0.08, 0.7), BLUE, yaw=1.2),
        Body("tin", (0.12, 0.12, 0.07), (-0.2, -0.06, 0.7), GREEN, round=True),
        Body("box", (0.16, 0.09, 0.08), (0.02, -0.3, 0.7), YELLOW, yaw=-0.6),
        Body(None, (0.8, 1.1, 0.04), (0, 0, 0.66), WOOD),
    ]


def _street(seconds: float) -> tuple[Array, list[Body]]:
    """The camera drives at 8 m/s past parked cars, behind one that does 9 m/s."""
    here, paints = 8.0 * seconds, (RED, BLUE, GREEN, YELLOW)
    bodies = [Body("car", (4.2, 1.8, 1.5), (12 + 9.0 * seconds, 0.3, 0), BLUE, grain=0.08)]
    for k in range(int(here // 13), int(here // 13) + 4):
        size, foot = (4.0, 1.7, 1.4 + 0.05 * (k % 4)), (10.0 + 13 * k, 4.5 * (-1) ** k, 0.0)
        bodies.append(Body("car", size, foot, paints[k % 4], grain=0.08))
    walls = [Body(None, (2e3, 1, 7), (0, side, 0), WOOD, grain=0.15) for side in (-11, 11)]
    return camera_pose((here, 0, 1.65)), bodies + walls


def _pavement(seconds: float) -> tuple[Array, list[Body]]:
    """The camera rolls at 3 m/s among people, posts, bins and shrubs."""
    here, bodies = 3.0 * seconds, []
    for k in range(int(here // 3) - 2, int(here // 3) + 9):
        random = np.random.default_rng(k + 2)
        side = (-1) ** k * random.uniform(1.2, 4.5)
        paints = random.uniform(20, 220, (2, 3)).tolist()
        ahead, height, pace = 6.0 + 3 * k, random.uniform(1.55, 1.9), random.uniform(-1, 1)
        if k % 3:
            foot = (ahead + 2 * math.sin(0.5 * pace * seconds), side, 0.0)
            bodies.append(_person(foot, height, paints, math.sin(6 * seconds + k)))
        else:
            width, height = ((0.12, 3.5), (0.55, 1.0), (0.7, height))[random.integers(3)]
            size, shaped = (width, width, height), bool(pace > 0)
            bodies.append(Body(None, size, (ahead, side, 0), paints[0], round=shaped, grain=0.05))
    walls = [Body(None, (2e3, 1, 7), (0, side, 0), WOOD, grain=0.15) for side in (-8, 8)]
    return camera_pose((here, 0, 1.4)), bodies + walls


def _person(foot: tuple[float, float, float], height: float, paints: Any, stride: float) -> Body:
    def limb(width: float, low: float, high: float, ahead: float, left: float, paint: Any) -> Body:
        place = (foot[0] + ahead, foot[1] + left, low * height)
        return Body(
            None, (width, width, (high - low) * height), place, paint, round=True, grain=0.05
        )

    parts = [limb(0.36, 0.47, 0.86, 0, 0, paints[0]), limb(0.18, 0.86, 1, 0, 0, SKIN)]
    parts += [limb(0.15, 0, 0.47, 0.2 * x * stride, 0.1 * x, paints[1]) for x in (-1, 1)]
    parts += [limb(0.1, 0.45, 0.83, -0.1 * x * stride, 0.23 * x, paints[0]) for x in (-1, 1)]
    return Body("person", (0.56, 0.5, height), foot, SKIN, math.pi / 2, parts=tuple(parts))


SCENES = {
    "two_objects": Scene(KINECT, _two_objects, 300),
    "table": Scene(KINECT, _table, 120),
    "street": Scene(Camera(960, 320, 600, 600, 479.5, 139.5, 0.54), _street, 60, "road", 0.06),
    "pavement": Scene(Camera(640, 320, 450, 450, 319.5, 149.5, 0.3), _pavement, 200, "road", 0.06),
}


class Simulation(Source):
    """A scene as a recording. `scale` resizes the camera, and `noise` scales the sensors' noise."""

    kind = "simulation"
    rate = 10.0

    def __init__(
        self, scene: str | Scene, frames: int | None = None, scale: float = 1.0, noise: float = 1.0
    ) -> None:
        if isinstance(scene, str) and scene not in SCENES:
            raise TectumError(f"there is no scene '{scene}'; {suggest(scene, SCENES)}")
        super().__init__(Path(scene if isinstance(scene, str) else "scene"), SourceOptions())
        self._scene = SCENES[scene] if isinstance(scene, str) else scene
        self._length, self._noise = frames or self._scene.frames, noise
        self.profile, full = self._scene.profile, self._scene.camera
        self.camera = full.resized(round(full.width * scale), round(full.height * scale))

    def __len__(self) -> int:
        return self._length

    def read(self, frames: range) -> Iterator[Capture]:
        return (self.observe(index)[0] for index in frames)

    def annotations(self) -> Annotations:
        truths = (self.observe(index)[1] for index in range(len(self)))
        return {i: [Annotation(x) for x in truth.objects] for i, truth in enumerate(truths)}

    def observe(self, index: int) -> tuple[Capture, ObjectArray]:
        """What the sensors give for one frame, and what is truly there."""
        camera, grain = self.camera, self._scene.floor_grain
        header = Header(START_NS + round(index * NANOSECONDS / self.rate), "sim_camera")
        pose, bodies = self._scene.at(index / self.rate)
        image, depth, owner = render(bodies, camera, pose, grain)
        random = np.random.default_rng(index)
        capture = Capture(
            header, self._exposed(image, random), ideal_calibration(camera), pose=pose, index=index
        )
        if camera.baseline:
            beside = pose @ rigid(np.eye(3), (camera.baseline, 0, 0))
            right = self._exposed(render(bodies, camera, beside, grain)[0], random)
            lens = ideal_calibration(camera, right=True)
            capture = replace(capture, right=right, right_calibration=lens)
        else:
            error = random.standard_normal(depth.shape, np.float32) * (self._noise * DEPTH_NOISE)
            capture = replace(capture, depth=np.where(depth < 8, depth + error * depth**2, np.nan))
        seen = (_truth(body, owner == k, depth) for k, body in enumerate(bodies) if body.label)
        to_camera = np.linalg.inv(pose)
        return capture, ObjectArray(header, tuple(moved(x, to_camera) for x in seen if x))

    def _exposed(self, image: Array, random: np.random.Generator) -> Array:
        grain = random.integers(0, round(4 * self._noise) + 1, image.shape, np.uint8)
        return cv2.add(image, grain)


def _truth(body: Body, mask: Array, depth: Array) -> Object | None:
    if np.count_nonzero(mask) < 100 or body.label is None:
        return None
    left, top, width, height = cv2.boundingRect(mask.view(np.uint8))
    return Object(
        (float(left), float(top), float(left + width), float(top + height)),
        body.label,
        position=tuple(body.pose[:3, 3].tolist()),
        size=body.size,
        orientation=to_quaternion(body.pose),
        distance=float(np.median(depth[mask])),
    )
