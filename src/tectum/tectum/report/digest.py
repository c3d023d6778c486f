"""What a report needs of a run, gathered in memory that does not grow with its length."""

import random
from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple

import cv2
import numpy as np

from tectum.io import drawing
from tectum.pipeline.runner import Result
from tectum.records import Array, HandEvent, NeuralMap, Stranger
from tectum.stages.base import DEPTH, PRIORS
from tectum.stages.detector import CONFIDENCE
from tectum.stages.recognizer import STRANGERS
from tectum.stages.saliency import SALIENCY

SNAPSHOTS = 6
SAMPLES = 2000
PICTURE_WIDTH = 1280


class Snapshot(NamedTuple):
    frame: int
    source: str | None
    pictures: dict[str, bytes]
    """JPEG files by title."""


class Sample(NamedTuple):
    frame: int
    label: str
    measured: float | None
    learnt: float


@dataclass
class Digest:
    """Add each frame's result. `span` is the frames expected, over which snapshots are spread."""

    span: range
    frames: int = 0
    sightings: Counter[str] = field(default_factory=Counter)
    snapshots: list[Snapshot] = field(default_factory=list)
    samples: list[Sample] = field(default_factory=list)
    """An even draw from all learnt distances."""
    maps: dict[str, NeuralMap] = field(default_factory=dict)
    maps_frame: int = 0
    strangers: tuple[Stranger, ...] = ()
    events: Counter[str] = field(default_factory=Counter)
    signs: list[tuple[int, HandEvent, bytes]] = field(default_factory=list)
    """The first events of a hand, each with its frame and a picture."""
    traces: dict[str, dict[int, tuple[float, float]]] = field(default_factory=dict)
    """Without a camera: each map's first number, lowest and highest, by frame."""
    _total_ms: dict[str, float] = field(default_factory=dict)
    _ids: set[int] = field(default_factory=set)
    _offered: int = 0
    _random: random.Random = field(default_factory=lambda: random.Random(0))

    @property
    def stage_ms(self) -> dict[str, float]:
        return {stage: round(total / self.frames, 3) for stage, total in self._total_ms.items()}

    @property
    def tracks(self) -> int:
        return len(self._ids)

    def add(self, index: int, result: Result) -> None:
        self.frames += 1
        for stage, ms in result.stage_ms.items():
            self._total_ms[stage] = self._total_ms.get(stage, 0.0) + ms
        if (hands := result.records.get("hands")) and hands.event:
            self.events[hands.event.label] += 1
            if len(self.signs) < 4 * SNAPSHOTS:
                picture = jpeg(drawing.hands_picture(result.frame, hands), 320)
                self.signs.append((index, hands.event, picture))
        if "objects" not in result.records:
            self._trace(index, result)
            return
        self.strangers = result[STRANGERS].strangers
        for found in result.objects:
            self.sightings[found.label] += 1
            self._ids |= {found.id} - {-1}
            if found.learned_distance is not None:
                measured = None if found.distance_source == "learned" else found.distance
                self._draw(Sample(index, found.label, measured, found.learned_distance))
        if any(found.distance_source != "learned" for found in result.objects) or not self.maps:
            self.maps = {k: x for k, x in result.records.items() if isinstance(x, NeuralMap)}
            self.maps_frame = index
        if index - self.span.start >= (len(self.snapshots) + 0.5) * len(self.span) // SNAPSHOTS:
            self._snap(index, result)

    def _trace(self, index: int, result: Result) -> None:
        """Keep each signal's extremes over a stretch of frames, so that no spike is thinned out."""
        self.maps = {k: x for k, x in result.records.items() if isinstance(x, NeuralMap)}
        self.maps_frame = index
        stretch = index - (index - self.span.start) % (1 + len(self.span) // SAMPLES)
        for name, neural_map in self.maps.items():
            if neural_map.values:
                trace, value = self.traces.setdefault(name, {}), neural_map.values[0]
                low, high = trace.get(stretch, (value, value))
                trace[stretch] = (float(np.fmin(low, value)), float(np.fmax(high, value)))

    def _draw(self, sample: Sample) -> None:
        self._offered += 1
        if len(self.samples) < SAMPLES:
            self.samples.append(sample)
        elif (place := self._random.randrange(self._offered)) < SAMPLES:
            self.samples[place] = sample

    def _snap(self, index: int, result: Result) -> None:
        image, depth = result.frame.image, result[DEPTH]
        if image is None:
            return
        saliency = result[SALIENCY]
        attention = drawing.saliency_picture(saliency)
        if attention is not None and saliency.points is not None:
            attention = cv2.resize(attention, image.shape[1::-1], interpolation=cv2.INTER_CUBIC)
            for point in saliency.points.astype(int).tolist():
                cv2.circle(attention, point, len(image) // 50, (255, 255, 255), 2, cv2.LINE_AA)
        drawn = {
            "Objects": drawing.annotated(result.frame, result.objects),
            "Saliency and points of interest": attention,
            "Depth and free area": drawing.depth_picture(depth),
        }
        if len((confidence := result[CONFIDENCE]).boxes):
            maps = {
                "Confidence": drawing.confidence_picture(confidence, before=True),
                "Priors": drawing.prior_picture(result[PRIORS], depth),
                "Confidence times priors": drawing.confidence_picture(confidence),
            }
            drawn |= {title: _over(image, x) for title, x in maps.items() if x is not None}
        files = {title: jpeg(picture) for title, picture in drawn.items() if picture is not None}
        self.snapshots.append(Snapshot(index, depth.source, files))


def _over(image: Array, heat: Array) -> Array:
    grey = cv2.cvtColor(cv2.cvtColor(image, cv2.COLOR_BGR2GRAY), cv2.COLOR_GRAY2BGR)
    return cv2.addWeighted(cv2.resize(heat, image.shape[1::-1]), 0.75, grey, 0.3, 0)


def jpeg(picture: Array, width: int = PICTURE_WIDTH) -> bytes:
    shrink = min(width / picture.shape[1], 1)
    picture = cv2.resize(picture, None, fx=shrink, fy=shrink, interpolation=cv2.INTER_AREA)
    return cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, 82])[1].tobytes()
