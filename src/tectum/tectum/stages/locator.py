"""The finished objects."""

import math

from pydantic import Field

from tectum.geometry.boxes import moved
from tectum.geometry.lifting import ray_covariance
from tectum.records import Camera, Frame, Header, NeuralMap, Object, ObjectArray, TrackArray
from tectum.stages.base import FRAME, OBJECTS, RECOGNIZED, Settings, Stage, fixed, map_topic


class LocatorSettings(Settings):
    prediction: str = fixed("associator/distance")
    """The map that holds each object's learnt distance."""
    min_score: float = Field(-1.0, ge=-1, le=1)
    """Objects that score less are left out. Below 0, each detector's own threshold holds."""


class LocatorStage(Stage[LocatorSettings]):
    """Objects in the target frame, with a learnt distance that stands in for a missing one."""

    kind = "locator"
    writes = (OBJECTS,)

    def setup(self) -> None:
        self.reads = (FRAME, RECOGNIZED, map_topic(self.settings.prediction))

    def process(self, frame: Frame, seen: TrackArray, learnt: NeuralMap) -> tuple[ObjectArray]:
        readings = zip(learnt.ids, learnt.values, learnt.spreads, strict=False)
        least = self.settings.min_score
        guesses = {number: (value, spread) for number, value, spread in readings}
        objects = [
            _with_guess(
                found.as_object(), *guesses.get(found.id, (math.nan, math.nan)), frame.camera
            )
            for found in seen.tracks
            if found.score >= (found.threshold if least < 0 else least)
        ]
        if frame.target_frame is None or frame.to_target is None:
            return (ObjectArray(frame.header, tuple(objects)),)
        header = Header(frame.header.stamp_ns, frame.target_frame)
        return (ObjectArray(header, tuple(moved(found, frame.to_target) for found in objects)),)


def _with_guess(found: Object, distance: float, spread: float, camera: Camera | None) -> Object:
    if math.isnan(distance) or camera is None:
        return found
    found = found.but(learned_distance=distance, learned_spread=spread)
    if found.distance is not None:
        return found
    left, top, right, bottom = found.box
    position = camera.unproject((left + right - 1) / 2, (top + bottom - 1) / 2, distance)
    width = (right - left) * distance / camera.fx
    return found.but(
        distance=distance,
        distance_source="learned",
        position=tuple(position.tolist()),
        covariance=ray_covariance(position.tolist(), spread, 0.25 * width),
    )
