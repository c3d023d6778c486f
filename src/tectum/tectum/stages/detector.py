"""Detections, from trained detectors or from another one's boxes."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Literal, NamedTuple

import numpy as np
from pydantic import Field
from scipy.special import expit

from tectum.evaluate.classes import class_of
from tectum.geometry.boxes import as_array
from tectum.models.description import DEFAULT_MODEL
from tectum.records import Array, Confidence, Depth, DetectionArray, Frame, ObjectArray, Priors
from tectum.stages.base import (
    DEPTH,
    DETECTIONS,
    FRAME,
    GIVEN_BOXES,
    PRIORS,
    Settings,
    Stage,
    Topic,
    fixed,
)
from tectum.vision.context.scores import ScoreScale
from tectum.vision.detection.detector import Detector
from tectum.vision.detection.features import Backbone, FeatureMaps, shared_backbone, working_size
from tectum.vision.detection.finding import Findings, detect, rescore
from tectum.vision.detection.hog import HogHead
from tectum.vision.detection.selection import Cells
from tectum.vision.segmentation.boxes import lift_detections

CONFIDENCE = Topic("confidence", Confidence)
LEAST_MEASURED = 0.1
"""Score under which a detection of our own is not worth placing in 3D."""


class DetectorSettings(Settings):
    source: Literal["auto", "trained", "given"] = "auto"
    """`auto` runs the trained detectors, until another detector's boxes are given."""
    hog_people: bool = False
    """Find people without any training, by HOG. It takes up to half a second a frame."""
    given_threshold: float = Field(0.5, ge=0, le=1)
    """The score from which another detector's box is reported, once it is rescored."""
    facing_margin: float = Field(0.1, ge=0, le=1)
    """The lead over the next side without which `facing` stays empty."""
    model: str = fixed(DEFAULT_MODEL)
    """A hub name or a folder of MobileNetV3-small weights."""
    providers: tuple[str, ...] = fixed(("CPUExecutionProvider",), min_length=1)
    """ONNX Runtime's execution providers, in order of preference."""

    def backbone(self) -> Backbone:
        return shared_backbone(self.model, self.providers)


class Detected(NamedTuple):
    detections: DetectionArray
    confidence: Confidence


class DetectorStage(Stage[DetectorSettings]):
    """Confidence maps, of trained detectors or from another detector's boxes, times the priors;
    then detections, with their facing, distance and 3D box."""

    kind = "detector"
    reads = (FRAME, DEPTH, GIVEN_BOXES, PRIORS)
    writes = (DETECTIONS, CONFIDENCE)

    def setup(self) -> None:
        self._trained: dict[int, Detector] = {}
        self._scale, self._given = ScoreScale(), False

    def prepare(self) -> None:
        if self.settings.source != "given":
            loaded = self.jobs.load(
                self.name, versions := self.store.detectors(), lambda: self._load(versions)
            )
            self._trained = self._trained if loaded is None else loaded

    def _load(self, versions: Mapping[str, int]) -> dict[int, Detector]:
        trained = {}
        for label, version in versions.items():
            if version in self._trained:
                trained[version] = replace(self._trained[version], label=label)
            elif arrays := self.store.detector(version):
                trained[version] = Detector.restored(label, arrays)
                trained[version].try_out(self.settings.backbone())
        return trained

    def process(self, frame: Frame, depth: Depth, given: ObjectArray, priors: Priors) -> Detected:
        self._given |= bool(given.objects)
        source, parts = self.settings.source, []
        if external := source == "given" or (source == "auto" and self._given):
            parts = list(self._rescore(given, priors, depth))
        elif frame.image is not None:
            parts = list(self._detect(frame.image, priors, depth))
        found = [x for part in parts for x in part.detections]
        if frame.camera is not None:
            least, size = (
                -1 if external else LEAST_MEASURED,
                (frame.camera.width, frame.camera.height),
            )
            lifted = iter(
                lift_detections([x for x in found if x.category.score > least], depth, size)
            )
            found = [next(lifted) if x.category.score > least else x for x in found]
        boxes = np.vstack([np.empty((0, 4)), *(x.cells.boxes for x in parts)])
        logits = np.concatenate([[], *(x.cells.logits for x in parts)])
        gains = np.concatenate([[], *(x.gains for x in parts)])
        confidence = Confidence(
            frame.header, priors.lens, boxes, expit(logits), expit(logits + gains)
        )
        return Detected(DetectionArray(frame.header, tuple(found)), confidence)

    def _detect(self, image: Array, priors: Priors, depth: Depth) -> Iterator[Findings]:
        self.prepare()
        detectors = list(self._trained.values())
        if self.settings.hog_people and all(class_of(x.label) != "person" for x in detectors):
            detectors.append(Detector("person", HogHead()))
        if detectors:
            image, scale = working_size(image)
            feature_maps, margin = (
                FeatureMaps(image, self.settings.backbone()),
                self.settings.facing_margin,
            )
            yield from (detect(x, feature_maps, scale, priors, depth, margin) for x in detectors)

    def _rescore(self, given: ObjectArray, priors: Priors, depth: Depth) -> Iterator[Findings]:
        logits = self._scale.logits(np.array([x.score for x in given.objects], float))
        cells = Cells(as_array([x.box for x in given.objects]), logits)
        labels = [x.label for x in given.objects]
        for label in dict.fromkeys(labels):
            own = cells.take(np.array([x == label for x in labels]))
            yield rescore(label, own, priors, depth, self.settings.given_threshold)
