"""Everyday things by name, from a pretrained detector in the background."""

import logging
import os
from dataclasses import dataclass, replace
from functools import partial

from pydantic import Field, field_validator

from tectum.errors import TectumError
from tectum.evaluate.classes import class_of
from tectum.geometry.boxes import as_array
from tectum.models.description import DEFAULT_DETECTOR, ModelDescription, Predictions
from tectum.models.fetching import needs_download
from tectum.models.process import shared_process
from tectum.records import Array, Category, Depth, Detection, DetectionArray, Frame, ObjectArray
from tectum.stages.base import CATEGORIZED, DEPTH, FRAME, GIVEN_BOXES, Job, Settings, Stage, fixed
from tectum.vision.detection.categories import updated
from tectum.vision.segmentation.boxes import lift_detections
from tectum.vision.tracking.key_frames import ImageMotion, KeyFrame, Thumbnail

OFF = "none"
OFFLINE_INTERVAL, NEW_VIEW = 0.5, 0.1
"""A recording has a key frame after these seconds, or once this share of the view is new."""
MOST_FAILURES = 3
"""In a row, after which the model is given up."""
log = logging.getLogger(__name__)


class CategorySettings(Settings):
    model: str = fixed(DEFAULT_DETECTOR)
    """A [detector](models.md) by hub name, folder or Ultralytics ONNX file; `none` for no
    categories."""
    size: int = fixed(0, ge=0, le=2048)
    """Pixels of its input's short side. 0 takes the model's own."""
    providers: tuple[str, ...] = fixed(("CPUExecutionProvider",), min_length=1)
    """ONNX Runtime's execution providers, in order of preference."""
    interval: float = Field(-1.0, ge=-1, le=3600)
    """Least seconds between two key frames. Below 0: none, but for a slow model offline half a
    second, or until a tenth of the view is new."""

    @field_validator("model", mode="before")
    @classmethod
    def _switched_off(cls, model: object) -> object:
        """YAML reads `off`, `no` and `false` as False."""
        return model or OFF


@dataclass(frozen=True)
class _Findings:
    """Detections in a key frame's own pixels."""

    key: KeyFrame
    detections: list[Detection]

    def carried(self, now: Thumbnail) -> list[Detection]:
        boxes, same = self.key.carry(as_array([x.box for x in self.detections]), now)
        pairs = zip(self.detections, boxes.tolist(), same.tolist(), strict=True)
        return [Detection(tuple(box), x.category, x.mask) for x, box, kept in pairs if kept]


class CategoryStage(Stage[CategorySettings]):
    """Categories, such as `cup`, found in key frames and carried to every frame by image motion,
    with a mask and a 3D box. Given boxes take its place, and so does a trained detector for its
    own class."""

    kind = "categories"
    reads = (FRAME, DEPTH, GIVEN_BOXES)
    writes = (CATEGORIZED,)

    def setup(self) -> None:
        settings, live = self.settings, self.jobs.live
        self._is_on = settings.model.lower() != OFF
        # Where several recordings run at once, joblib shares the cores out by this variable.
        threads = 1 if live or os.getenv("OMP_NUM_THREADS") == "1" else 2
        self._model = shared_process(
            settings.model, settings.size, settings.providers, threads, live
        )
        self._description: ModelDescription | None = None
        self._failures = 0
        self._restart()

    def prepare(self) -> None:
        if self.jobs.live:
            self._is_ready()

    def process(self, frame: Frame, depth: Depth, given: ObjectArray) -> tuple[DetectionArray]:
        self._is_on &= not given.objects
        if not frame.follows:
            self._restart()
        if frame.image is None or not self._is_ready():
            return (DetectionArray(frame.header),)
        try:
            found = self._carried(frame, frame.image)
        except TectumError as error:
            self._fail(error)
            return (DetectionArray(frame.header),)
        size = (frame.image.shape[1], frame.image.shape[0])
        reported = lift_detections([x for x in found if x.category.is_reported], depth, size)
        doubtful = (x for x in found if not x.category.is_reported)
        return (DetectionArray(frame.header, (*reported, *doubtful)),)

    def _restart(self) -> None:
        self._motion = ImageMotion()
        self._shown: _Findings | None = None
        self._pending: tuple[Job[Predictions], _Findings] | None = None
        self._asked_at: float | None = None

    def _is_ready(self) -> bool:
        if self._is_on and self._description is None:
            try:
                self._description = self.jobs.load(self.name, self._model, self._load)
            except TectumError as error:
                self._fail(error)
        return self._is_on and self._description is not None

    def _load(self) -> ModelDescription:
        if needs_download(self.settings.model):
            log.warning(
                "the model for categories is downloaded first; categories.model=none does without"
            )
        return self._model.load()

    def _fail(self, error: TectumError) -> None:
        self._failures += 1
        self._is_on = self._description is not None and self._failures < MOST_FAILURES
        self.problems.report("model", f"there are no categories: {error}")
        self._restart()

    def _carried(self, frame: Frame, image: Array) -> list[Detection]:
        now = Thumbnail.of(image)
        followed = [x.key for x in (self._shown, self._pending and self._pending[1]) if x]
        if (flow := self._motion.step(now)) is not None:
            for key in followed:
                key.follow(flow)
        self._collect(frame)
        found = self._shown.carried(now) if self._shown else []
        if self._is_key_frame(frame, now) and self.jobs.may_start(self.name):
            work, model = partial(self._model, image.copy()), self._model
            job = self.jobs.submit(self.name, work, frame.header, lambda: model.cpu_seconds)
            key = KeyFrame(now, (image.shape[1], image.shape[0]))
            self._pending, self._asked_at = (job, _Findings(key, found)), frame.header.seconds
            found = self._collect(frame) or found
        return found

    def _is_key_frame(self, frame: Frame, now: Thumbnail) -> bool:
        """Whatever comes, goes or moves changes the view; a still scene needs no second look."""
        assert self._description is not None
        if self._pending or not self._shown or self._asked_at is None:
            return not self._pending
        interval = self.settings.interval
        if interval < 0:
            is_free = self.jobs.live or self._description.quick
            interval = (
                0 if is_free or self._shown.key.share_new(now) > NEW_VIEW else OFFLINE_INTERVAL
            )
        if frame.header.seconds - self._asked_at < interval - 1e-3:
            return False
        return now.differs_from(self._shown.key.thumbnail)

    def _collect(self, frame: Frame) -> list[Detection] | None:
        """Take a job's result if it is due, and give all its detections, the doubtful ones too."""
        if not (self._pending and self.jobs.is_due(self._pending[0], frame.header)):
            return None
        assert self._description is not None
        (job, earlier), self._pending = self._pending, None
        predicted, threshold = job.future.result(), self._description.threshold
        masks = predicted.masks or (None,) * len(predicted.labels)
        rows = zip(
            predicted.boxes.tolist(),
            predicted.labels,
            predicted.scores.tolist(),
            masks,
            strict=True,
        )
        trained = set(map(class_of, self.store.detectors()))
        new = [
            Detection(tuple(box), Category(label, score, threshold), mask)
            for box, label, score, mask in rows
            if class_of(label) not in trained
        ]
        found = updated(earlier.detections, new)
        self._shown = replace(earlier, detections=[x for x in found if x.category.is_reported])
        self._failures = 0
        self.problems.report("model", None)
        return found
