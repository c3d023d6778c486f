"""All taught postures and gestures, kept up with a memory; and the gathering of new ones."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np

from tectum.errors import TectumError
from tectum.records import UNKNOWN, Array, Hand, Hands
from tectum.vision.hands.classifiers import Learner
from tectum.vision.hands.cutting import PITCH, SIDE
from tectum.vision.hands.gestures import Gestures, check_path
from tectum.vision.hands.postures import Fusion, Postures, verdict

Sign = Mapping[str, Array]
"""One example: a posture's `PATCH 0` and `PATCH 1`, or a gesture's `path 0` and `path 1`."""
PATCH = "relief"
"""The key under which a memory stores a depth patch."""
SENSORS = (0, 1)
COORDINATES = 5
"""Of a hand that a sensor follows: its position, and its width and height."""
MOST_FRAMES = 50
OPENING = 8.0
"""Metres of path for a metre of the hand's spread, so that opening it counts like a swipe."""


def coordinates(hand: Hand) -> Array:
    rows, columns = np.nonzero(np.isfinite(hand.depth_patch))
    return np.array([*hand.position, *(OPENING * PITCH * x.std() for x in (columns, rows))])


def parts(sign: Sign, kind: str) -> dict[int, Array]:
    return {n: sign[f"{kind} {n}"] for n in SENSORS if f"{kind} {n}" in sign}


def posture_signs(frames: Sequence[Hands]) -> list[Sign]:
    """From the frames that show a hand, spread evenly if there are many."""
    signs = [
        {f"{PATCH} {x.sensor}": x.depth_patch for x in frame.hands}
        for frame in frames
        if frame.hands
    ]
    if not signs:
        raise TectumError("there is no hand in the volume of interest; hold it before the sensor")
    return [*signs[:: -(-len(signs) // MOST_FRAMES)]]


def gesture_sign(frames: Sequence[Hands]) -> Sign:
    posture_signs(frames)
    rows: dict[str, list[Array]] = {}
    for frame in frames:
        for hand in frame.hands:
            seconds = (frame.header.stamp_ns - frames[0].header.stamp_ns) / 1e9
            rows.setdefault(f"path {hand.sensor}", []).append(np.append(seconds, coordinates(hand)))
    # A sensor that saw only a part of it would learn another gesture.
    most = max(map(len, rows.values()))
    sign = {key: np.array(path) for key, path in rows.items() if len(path) > 0.8 * most}
    for path in sign.values():
        check_path(path)
    return sign


class Signs:
    def __init__(self, learner: Learner, fusion: Fusion) -> None:
        self._learner, self._fusion = learner, fusion
        self.postures = Postures(learner, fusion)
        self.gestures: dict[tuple[int, int], Gestures] = {}
        """By sensor and number of coordinates."""
        self._taught: Mapping[str, str] = {}
        self._paths: dict[tuple[int, int], list[tuple[str, Array]]] = {}

    def catch_up(self, taught: Mapping[str, str], load: Callable[[str], Sign | None]) -> bool:
        """Take the label of each sign by id; only new ones are learnt. True if any changed."""
        if taught is self._taught or taught == self._taught:
            return False
        if not self._taught.items() <= taught.items():
            self.postures, self._taught, self._paths = Postures(self._learner, self._fusion), {}, {}
        new = [
            (x, _checked(x, sign))
            for key, x in taught.items()
            if key not in self._taught and (sign := load(key))
        ]
        self.postures.learn([(label, parts(sign, PATCH)) for label, sign in new])
        for label, sign in new:
            for sensor, path in parts(sign, "path").items():
                self._paths.setdefault((sensor, path.shape[1] - 1), []).append((label, path))
        self.gestures = {key: Gestures(examples) for key, examples in self._paths.items()}
        self._taught = taught
        return True

    def recognize(self, signs: Sequence[Sign], *, reject: bool = True) -> tuple[str, float]:
        """Of one gesture, or of one posture in any number of frames."""
        for sensor, path in parts(signs[0], "path").items():
            if gestures := self.gestures.get((sensor, path.shape[1] - 1)):
                return gestures.recognize(path, reject=reject)
        looks = [look for sign in signs for look in self.postures.identify(parts(sign, PATCH))]
        return verdict(looks, reject=reject) if looks else (UNKNOWN, 1.0)


def _checked(label: str, sign: Sign) -> Sign:
    sound = all(
        x.shape == (SIDE, SIDE) and x.dtype == np.float32 and np.isfinite(x[16:48, 16:48]).any()
        for x in parts(sign, PATCH).values()
    ) and all(
        x.ndim == 2 and min(x.shape) > 1 and np.isfinite(x).all() and np.ptp(x[:, 1:], axis=0).any()
        for x in parts(sign, "path").values()
    )
    if not sound:
        raise TectumError(f"an example of '{label}' is malformed; forget and teach it again")
    return sign
