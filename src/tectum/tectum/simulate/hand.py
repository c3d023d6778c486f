"""A hand with the thesis's ten postures, before two depth sensors."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from tectum._util.compiled import kernel
from tectum.geometry.lenses import ideal_calibration
from tectum.io.depth import depth_as_image
from tectum.io.sources.base import Source, SourceOptions
from tectum.records import NANOSECONDS, Array, Camera, Capture, Header
from tectum.simulate.scenes import START_NS

SENSOR = Camera(320, 240, 290.0, 290.0, 159.5, 119.5)
MIDDLE, BESIDE = np.array([0, 0.03, 0.55]), Rotation.from_euler("y", 40, degrees=True)
"""Where the hand is held, and the turn round that point to the second sensor."""
POSTURES = {
    "one": (1, 0, 1, 1, 1, 0.3, 0),
    "two": (1, 0, 0, 1, 1, 1, 0),
    "three": (0, 0, 0, 1, 1, 1, 0),
    "four": (1, 0, 0, 0, 0, 1, 0),
    "five": (0, 0, 0, 0, 0, 1, 0),
    "fist": (1, 1, 1, 1, 1, 0, 0),
    "flat": (0.25, 0, 0, 0, 0, 0, 0),
    "grab": (0.35, 0.4, 0.4, 0.4, 0.4, 0.9, 0),
    "pinch": (0.6, 0.55, 1, 1, 1, 0, 0),
    "point": (1, 0, 1, 1, 1, 0.3, 1.1),
}
"""The curl of the thumb and each finger, their spread, and the hand's tilt towards the sensor."""
GESTURES = ("swipe left", "swipe right", "circle", "open")
FINGERS = ((0.03, 0.075), (0.01, 0.083), (-0.01, 0.077), (-0.029, 0.062))
"""Each one's place across the palm, and its length."""


@dataclass(frozen=True)
class Moment:
    joints: Array
    """As in POSTURES."""
    offset: Array
    turn: Array


class HandSimulation(Source):
    """A person makes each of `signs` in turn, and takes the hand away in between."""

    kind = "simulation"
    profile = "hands"
    rate = 15.0
    SHOWN, AWAY = 24, 8
    """Frames."""

    def __init__(
        self, signs: tuple[str, ...] = (*POSTURES, *GESTURES), person: int = 0, take: int = 0
    ) -> None:
        super().__init__(Path("hands"), SourceOptions())
        self.signs, self._seed = signs, (person, take)
        random = np.random.default_rng(person)
        self._scale, self._girth = random.uniform(0.86, 1.12), random.uniform(0.85, 1.2)
        self._lengths, self._habit = random.uniform(0.9, 1.1, 4), random.normal(0, 0.12, 3)

    def __len__(self) -> int:
        return len(self.signs) * (self.SHOWN + self.AWAY)

    def read(self, frames: range) -> Iterator[Capture]:
        lens = ideal_calibration(SENSOR)
        for index in frames:
            number, step = divmod(index, self.SHOWN + self.AWAY)
            spheres = (
                self._spheres(self._moment(number, step)) if step < self.SHOWN else np.empty((0, 4))
            )
            random, depths = np.random.default_rng((*self._seed, index)), []
            for view in (Rotation.identity(), BESIDE):
                depth = np.full((SENSOR.height, SENSOR.width), 1.4, np.float32)
                seen = np.column_stack([spheres[:, :3] @ view.as_matrix() + MIDDLE, spheres[:, 3]])
                _draw(seen, SENSOR.fx, depth)
                depths.append(depth + 0.002 * random.standard_normal(depth.shape, np.float32))
            header = Header(START_NS + round(index * NANOSECONDS / self.rate), "sim_camera")
            yield Capture(
                header,
                depth_as_image(depths[0]),
                lens,
                depth=depths[0],
                second=depths[1],
                second_calibration=lens,
                index=index,
            )

    def _moment(self, number: int, step: int) -> Moment:
        sign = self.signs[number]
        random = np.random.default_rng((*self._seed, number, len(self.signs[number])))
        joints = np.array(POSTURES.get(sign, POSTURES["flat"]), float)
        offset = random.normal(0, (0.03, 0.02, 0.05))
        turn = self._habit + 0.18 * np.sin(
            random.uniform(0, 6.3, 3) + step / self.rate * random.uniform(1, 3, 3)
        )
        done = (1 - np.cos(np.pi * np.clip((step - 1) / random.uniform(13, 17), 0, 1))) / 2
        size = random.uniform(0.85, 1.15)
        if sign.startswith("swipe"):
            offset[0] += size * 0.3 * (done - 0.5) * (1 if sign == "swipe left" else -1)
        elif sign == "circle":
            offset[:2] += (
                size * 0.07 * np.array([np.sin(2 * np.pi * done), np.cos(2 * np.pi * done)])
            )
        elif sign == "open":
            joints = np.add(
                np.multiply(POSTURES["fist"], 1 - done), np.multiply(POSTURES["five"], done)
            )
        return Moment(
            joints + random.normal(0, 0.05, 7), offset, turn / (3 if sign in GESTURES else 1)
        )

    def _spheres(self, moment: Moment) -> Array:
        """Rows of x, y, z and radius. The fingers point up, and curl towards the sensor."""
        thumb, *curls, spread, tilt = moment.joints
        bones = []
        for (across, length), curl, stretch in zip(FINGERS, curls, self._lengths, strict=True):
            joint, fan = np.array([across, -0.045, 0]), across * (9 * spread - 1.2)
            bones.append((np.array([0.65 * across, 0.035, 0]), joint, 0.014))
            for share, bend in zip((0.45, 0.3, 0.25), (1.35, 3.0, 4.0), strict=True):
                along, out = np.cos(bend * curl), np.sin(bend * curl)
                heading = np.array([np.sin(fan) * along, -np.cos(fan) * along, -out])
                bones.append((joint, joint := joint + share * stretch * length * heading, 0.0085))
        joint = np.array([0.022, 0.03, -0.005])
        for length, bend, radius in ((0.04, 1.2, 0.014), (0.033, 2.3, 0.01), (0.028, 2.7, 0.009)):
            heading = np.array([np.cos(bend * thumb), -0.8, -0.8 * np.sin(bend * thumb)])
            bones.append(
                (joint, joint := joint + length * heading / np.linalg.norm(heading), radius)
            )
        turn = Rotation.from_euler("xyz", moment.turn + np.array([tilt, 0, 0])).as_matrix()
        bones = [(turn @ start, turn @ end, radius) for start, end, radius in bones]
        wrist, arm = turn @ (0, 0.055, 0.003), np.array([0.02, 0.09, 0.05])
        bones += [(wrist + n * arm, wrist + (n + 1) * arm, 0.024 + 0.005 * n) for n in range(3)]
        spheres = np.vstack(
            [np.linspace((*a, r * self._girth), (*b, r * self._girth), 14) for a, b, r in bones]
        )
        return self._scale * spheres + (*moment.offset, 0)


@kernel("void(f8[:, :], f8, f4[:, ::1])")
def _draw(spheres: Array, focal: float, depth: Array) -> None:
    height, width = depth.shape
    for x, y, z, radius in spheres:
        column, row = x / z * focal + (width - 1) / 2, y / z * focal + (height - 1) / 2
        reach = radius / z * focal
        for v in range(max(int(row - reach), 0), min(int(row + reach) + 2, height)):
            for u in range(max(int(column - reach), 0), min(int(column + reach) + 2, width)):
                rest = 1 - ((u - column) ** 2 + (v - row) ** 2) / reach**2
                if rest > 0:
                    depth[v, u] = min(depth[v, u], z - radius * np.sqrt(rest))
