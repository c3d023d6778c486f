"""Frames through the stages, in order."""

import time
import uuid
from collections.abc import Callable, Collection, Generator, Iterable, Mapping, Sequence
from contextlib import ExitStack, closing, nullcontext
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from threadpoolctl import ThreadpoolController

from tectum._util.overlap import Turn, in_turns
from tectum._util.settings import is_fixed
from tectum.errors import TectumError, suggest
from tectum.geometry.boxes import moved
from tectum.memory.store import Memory
from tectum.memory.teaching import Teaching, plan_teaching
from tectum.pipeline.config import BACKGROUND, Config, by_stage, check_settings
from tectum.pipeline.graph import wire
from tectum.pipeline.scheduler import Scheduler
from tectum.records import Capture, Depth, Frame, Header, Object, Readings, Signal
from tectum.stages.base import CAPTURE, DEPTH, FRAME, OBJECTS, SAMPLED, R, Stage, Topic
from tectum.stages.camera import CameraStage
from tectum.stages.recognizer import RecognizerStage
from tectum.vision.recognition.corrections import teaching_of_track
from tectum.vision.recognition.recognizer import Recognizer
from tectum.vision.recognition.views import full_view_of


@dataclass(frozen=True)
class Result:
    """All that the stages gave for one frame."""

    records: Mapping[str, Any]
    """By topic name."""
    stage_ms: Mapping[str, float]

    def __getitem__(self, topic: Topic[R]) -> R:
        return self.records[topic.name]

    @property
    def header(self) -> Header:
        """That of the input."""
        return next(iter(self.records.values())).header

    @property
    def frame(self) -> Frame:
        return self[FRAME]

    @property
    def objects(self) -> tuple[Object, ...]:
        return self[OBJECTS].objects


class Pipeline:
    """Frames in, objects out. It learns as it goes, and keeps that only when told to `save`.

    `config` is a `Config` or the name of a profile. `only` names the stages to run here, when
    the others run elsewhere. With `live`, no frame waits for a model or a background job.
    """

    def __init__(
        self,
        config: Config | str = "indoor",
        memory: Memory | str | Path | None = None,
        only: Collection[str] | None = None,
        *,
        live: bool = False,
    ) -> None:
        self.config = config if isinstance(config, Config) else Config.load(config)
        self.memory = Memory.of(memory)
        self.scheduler = Scheduler(self.config.background, live=live)
        entries = self.config.stages
        self.all_stages = wire(
            [x.stage(name, x.settings, self.memory, self.scheduler) for name, x in entries.items()]
        )
        for name in set(only or ()) - entries.keys():
            raise TectumError(f"there is no stage '{name}'; {suggest(name, entries)}")
        self.stages = [stage for stage in self.all_stages if only is None or stage.name in only]
        self._note_stills()
        for stage in self.stages:
            stage.prepare()
        self._learners: list[Stage[Any]] = []
        self._note_learners()
        self._previous: dict[str, Any] = {}
        self._depth: Depth | None = None
        self._thread_pools = ThreadpoolController()

    @property
    def outputs(self) -> list[Topic[Any]]:
        return [topic for stage in self.stages for topic in stage.writes]

    @property
    def all_outputs(self) -> list[Topic[Any]]:
        """Those of the stages that run elsewhere too."""
        return [topic for stage in self.all_stages for topic in stage.writes]

    @property
    def inputs(self) -> list[Topic[Any]]:
        """What these stages read and do not write."""
        own = {topic.name for topic in self.outputs}
        return list(dict.fromkeys(t for s in self.stages for t in s.reads if t.name not in own))

    @property
    def signals(self) -> list[Signal]:
        """The numbers that a pipeline without a camera wants, the one that sets the pace first."""
        stages = {stage.name: stage for stage in self.all_stages}
        return list(dict.fromkeys(x for name in self.config.stages for x in stages[name].signals))

    @property
    def links(self) -> tuple[str, ...]:
        """The TF frames that the stages want with each capture."""
        return tuple(dict.fromkeys(name for stage in self.all_stages for name in stage.links))

    @property
    def problems(self) -> list[str]:
        """What is wrong with the latest input. Each kind was logged when it first came."""
        return [problem for stage in self.stages for problem in stage.problems.current]

    def process(self, given: Capture | Readings) -> Result:
        return self.step(_entering(given))

    def step(self, inputs: Mapping[str, Any], feedback: Mapping[str, Any] | None = None) -> Result:
        """Run on one record for each input, and on the last frame's from stages elsewhere."""
        self._previous |= feedback or {}
        # The products here are small: BLAS threads would only spin on the cores that OpenCV needs.
        with self._thread_pools.limit(limits=1, user_api="blas"):
            return self._advance(self.stages, self._working_time, Result(inputs, {}))

    def run(self, inputs: Iterable[Capture | Readings]) -> Generator[Result, None, None]:
        """What `process` would give, sooner: two threads take the next frames through the stages
        that work ahead. A stage's time is then its thread's processor time."""
        early = [stage for stage in self.stages if stage.works_ahead]
        late = [stage for stage in self.stages if not stage.works_ahead]

        def prepare(given: Capture | Readings, turn: Turn | None = None) -> Result:
            return self._advance(early, time.thread_time, Result(_entering(given), {}), turn)

        with ExitStack() as running:
            running.enter_context(self._thread_pools.limit(limits=1, user_api="blas"))
            running.callback(cv2.setNumThreads, cv2.getNumThreads())
            cv2.setNumThreads(1)
            results = in_turns(prepare, inputs) if early else (prepare(x) for x in inputs)
            for result in running.enter_context(closing(results)):
                yield self._advance(late, time.thread_time, result)

    def _working_time(self) -> float:
        """A clock that stands still while a background job is waited for."""
        return time.perf_counter() - self.scheduler.waited_seconds

    def _advance(
        self,
        stages: Sequence[Stage[Any]],
        clock: Callable[[], float],
        so_far: Result,
        turn: Turn | None = None,
    ) -> Result:
        records, stage_ms = dict(so_far.records), dict(so_far.stage_ms)
        for stage in stages:
            given = [(self._previous if t.feedback else records).get(t.name) for t in stage.reads]
            start = clock()
            begun = stage.begin(*given)
            with turn or nullcontext():
                results = stage.process(*begun)
            stage_ms[stage.name] = (clock() - start) * 1000
            records.update(zip((topic.name for topic in stage.writes), results, strict=True))
        for topic in (t for stage in stages for t in stage.reads if t.feedback):
            if topic.name in records:
                self._previous[topic.name] = records[topic.name]
        if turn is None:  # else the frame is one that is being worked ahead
            self._depth = records.get(DEPTH.name)
        return Result(records, stage_ms)

    def change(self, overrides: Mapping[str, Any]) -> None:
        """Change settings, named STAGE.NAME, between two frames: all of them, or none."""
        stages, changed = {stage.name: stage for stage in self.stages}, []
        for name, values in by_stage(overrides).items():
            if name == BACKGROUND:
                raise TectumError(f"{name} cannot change while running; set it at the start")
            if name not in stages:
                raise TectumError(f"there is no stage '{name}'; {suggest(name, stages)}")
            stage, model = stages[name], stages[name].settings_type
            changed.append((stage, check_settings(name, model, dict(stage.settings) | values)))
            for key in (key for key in values if is_fixed(model.model_fields[key])):
                raise TectumError(f"{name}.{key} cannot change while running; set it at the start")
        for stage, settings in changed:
            stage.settings = settings
        self._note_stills()
        self._note_learners()

    def teach(
        self,
        label: str,
        frame: Frame,
        found: Object,
        depth: Depth | None = None,
        *,
        correct: bool | None = None,
    ) -> Teaching:
        """Name an object of a frame. It is saved at once, and known from the next frame on. Give
        the `depth` of any frame but the latest. `correct` is as for `Teacher.teach`."""
        if frame.to_target is not None:
            found = moved(found, np.linalg.inv(frame.to_target))
        if depth is None and self._depth and self._depth.header.stamp_ns == frame.header.stamp_ns:
            depth = self._depth
        view = full_view_of(frame, depth, found)
        views = [replace(view, teaching=teaching_of_track(self._teaching_run, found.id))]
        teaching = plan_teaching(self.memory, self._teaching_recognizer, label, views, correct)
        teaching.save(self.memory)
        return teaching

    @cached_property
    def _teaching_run(self) -> uuid.UUID:
        return uuid.uuid4()

    @cached_property
    def _teaching_recognizer(self) -> Recognizer:
        """Not the stage's own, which must notice for itself that the memory has changed."""
        for stage in self.all_stages:
            if isinstance(stage, RecognizerStage):
                return stage.settings.recognizer()
        raise TectumError("these settings have no recognizer; teach with the indoor profile")

    def claim_memory(self) -> None:
        """Fail now, and not when saving, if another process saves for these stages."""
        if self._learners:
            self.memory.check_writable()
        for stage in self._learners:
            self.memory.claim(stage.name)

    def save(self) -> None:
        """Keep what the stages have learnt."""
        self.memory.save({stage.name: stage.learnt() for stage in self._learners})

    def reset(self, name: str) -> None:
        """Clear what a stage has learnt by itself, here and in the memory, between two frames."""
        learners = {x.name: x for x in self.stages if "learn" in x.settings_type.model_fields}
        if name not in learners:
            raise TectumError(f"no stage '{name}' learns here; {suggest(name, learners)}")
        self.memory.reset(name, self.memory.namespace)
        learners[name].setup()

    def _note_stills(self) -> None:
        cameras = (stage for stage in self.all_stages if isinstance(stage, CameraStage))
        self.scheduler.stills = any(camera.settings.stills for camera in cameras)

    def _note_learners(self) -> None:
        """A stage that has never learnt here has nothing new, and must not write back."""
        self._learners = [
            x for x in self.stages if x in self._learners or getattr(x.settings, "learn", False)
        ]


def _entering(given: Capture | Readings) -> dict[str, Any]:
    return {(CAPTURE if isinstance(given, Capture) else SAMPLED).name: given}
