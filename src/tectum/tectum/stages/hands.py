"""Signs that a hand makes before one depth sensor or two."""

import logging
from collections import deque
from dataclasses import replace

import numpy as np
from pydantic import Field

from tectum.geometry.volumes import cells_inside
from tectum.records import Array, Camera, Frame, Hand, HandEvent, Hands, Ranging, Zone
from tectum.stages.base import FRAME, RANGING, Settings, Stage, Topic, Volume, fixed
from tectum.vision.hands.classifiers import Learner
from tectum.vision.hands.cutting import cut_hand
from tectum.vision.hands.events import Debouncer, GestureWatch
from tectum.vision.hands.postures import Evidence, Fusion, verdict
from tectum.vision.hands.signs import Signs

HANDS = Topic("hands", Hands)
BEFORE_THE_SENSOR = Volume(centre=(0, 0, 0.6), size=(0.8, 0.7, 0.9))
ENOUGH_FOCAL = 260
"""Pixels, at which one is as fine as a depth patch's cell at a metre."""
log = logging.getLogger(__name__)


class HandsSettings(Settings):
    volume: Volume = fixed(BEFORE_THE_SENSOR)
    """The [volume of interest](hands.md#the-volume-of-interest): a box, perhaps on a TF frame."""
    second_volume: Volume = fixed(BEFORE_THE_SENSOR)
    """The same for a second sensor, always in that sensor's optical frame."""
    learner: Learner = fixed("propre")
    """`mlp`, `svm`, `stacked` and `temporal` are the thesis's, trained anew after each teaching."""
    fusion: Fusion = fixed("late")
    """Of two sensors: `early` joins their descriptors, and `late` their answers."""
    frames: int = Field(3, ge=1, le=100)
    """The latest frames that a posture is fused over."""
    hold: float = Field(0.5, ge=0, le=60)
    """Seconds for which a posture must be held still to become an event."""

    def signs(self) -> Signs:
        return Signs(self.learner, self.fusion)


class HandsStage(Stage[HandsSettings]):
    """The taught posture of the hand in a volume of interest, and one event for each posture or
    gesture that it makes."""

    kind = "hands"
    standard = False
    reads = (FRAME, RANGING)
    writes = (HANDS,)

    def setup(self) -> None:
        self.links = (self.settings.volume.frame,) if self.settings.volume.frame else ()
        self.signs, self._seconds, self._problem = self.settings.signs(), 0.0, ""
        self._restart()

    def prepare(self) -> None:
        if self.signs.catch_up(self.store.signs(), self.store.sign):
            self._restart()

    def process(self, frame: Frame, ranging: Ranging) -> tuple[Hands]:
        self.prepare()
        last, seconds = self._seconds, frame.header.seconds
        if not 0 <= seconds - last < 2:
            self._restart()
        self._seconds, hands = seconds, self._find(frame, ranging)
        posture, score, event = None, 0.0, None
        if hands:
            self._looks.append(
                self.signs.postures.identify({x.sensor: x.depth_patch for x in hands})
            )
            latest = list(self._looks)[-self.settings.frames :]
            posture, score = verdict([look for looks in latest for look in looks])
        else:
            self._looks.clear()
        gesture = self._gestures.add(seconds, hands)
        hold = np.inf if gesture or self._gestures.pending else self.settings.hold
        if self._debouncer.add(seconds, posture, hands, hold) and posture:
            event = HandEvent(frame.header, "posture", posture, score)
        if gesture:
            self._debouncer.pass_over()
            event = HandEvent(frame.header, "gesture", *gesture)
        volume = self.settings.volume
        zone = Zone(volume.frame or frame.header.frame_id, volume.centre, volume.size)
        return (Hands(frame.header, zone, hands, posture, score, event),)

    def _restart(self) -> None:
        self._looks: deque[list[Evidence]] = deque(maxlen=100)
        self._debouncer, self._gestures = Debouncer(), GestureWatch(self.signs)

    def _find(self, frame: Frame, ranging: Ranging) -> tuple[Hand, ...]:
        volume, found, problem = self.settings.volume, [], ""
        if ranging.second is not None and ranging.second_camera:
            found.append(
                find_hand(1, ranging.second, ranging.second_camera, self.settings.second_volume)
            )
        if ranging.depth is None or frame.camera is None:
            problem = "" if found else "hands need a calibrated depth image; check the sensor"
        elif (pose := frame.transform_to(volume.frame)) is None:
            problem = f"TF does not reach {volume.frame}, so no hand is looked for; publish it"
        else:
            found.insert(0, find_hand(0, ranging.depth, frame.camera, volume, pose))
        if problem and problem != self._problem:
            log.warning("%s", problem)
        self._problem = problem
        return tuple(filter(None, found))


def find_hand(
    sensor: int, metres: Array, camera: Camera, volume: Volume, pose: Array | None = None
) -> Hand | None:
    """`pose` leads from the sensor to the volume's frame."""
    step = max(int(camera.fx / ENOUGH_FOCAL), 1)
    metres = np.ascontiguousarray(metres[::step, ::step], np.float32)
    camera = Camera(
        *metres.shape[::-1], *(x / step for x in (camera.fx, camera.fy, camera.cx, camera.cy))
    )
    inside = cells_inside(
        metres, camera, np.eye(4) if pose is None else pose, volume.centre, volume.size
    )
    hand = cut_hand(sensor, metres, camera, inside)
    return hand and replace(hand, box=tuple(step * edge for edge in hand.box))
