"""Frames through the stages, in order."""

import time
from collections.abc import Callable, Collection, Generator, Iterable, Mapping
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from functools import partial
from itertools import chain, pairwise
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from threadpoolctl import ThreadpoolController

from tectum.config import Config, by_stage, check_settings
from tectum.errors import TectumError, suggest
from tectum.geometry.boxes import moved
from tectum.memory import Memory
from tectum.overlap import Headway, overlapped
from tectum.records import Capture, Frame, Header, Object, Readings, Signal
from tectum.stages.base import (
    CAPTURE,
    FRAME,
    OBJECTS,
    SAMPLED,
    Stage,
    Topic,
    is_fixed,
)
from tectum.vision.recognition.views import view_of
from tectum.wiring import awaited, wire


@dataclass(frozen=True)
class Result:
    """All that the stages gave for one frame."""

    records: Mapping[str, Any]
    """By topic name."""
    stage_ms: Mapping[str, float]

    @property
    def header(self) -> Header:
        """That of the input."""
        return next(iter(self.records.values())).header

    @property
    def frame(self) -> Frame:
        return self.records[FRAME.name]

    @property
    def objects(self) -> tuple[Object, ...]:
        return self.records[OBJECTS.name].objects


@dataclass(frozen=True)
class _Passage:
    """A frame on its way through the stages."""

    records: dict[str, Any]
    headway: Headway = field(default_factory=Headway)


class Pipeline:
    """Frames in, objects out. It learns as it goes, and keeps that only when told to `save`.

    `config` is a `Config` or the name of a profile. `only` names the stages to run here, when
    the others run elsewhere.
    """

    def __init__(
        self,
        config: Config | str = "indoor",
        memory: Memory | str | Path | None = None,
        only: Collection[str] | None = None,
    ) -> None:
        self.config = config if isinstance(config, Config) else Config.load(config)
        self.memory = Memory.of(memory)
        entries = self.config.stages
        self.all_stages = wire(
            [x.stage(name, x.settings, self.memory) for name, x in entries.items()]
        )
        for name in set(only or ()) - entries.keys():
            raise TectumError(f"there is no stage '{name}'; {suggest(name, entries)}")
        self.stages = [stage for stage in self.all_stages if only is None or stage.name in only]
        for stage in self.stages:
            stage.prepare()
        self._awaited, self._last = awaited(self.stages), _Passage({}, Headway(len(self.stages)))
        self._thread_pools = ThreadpoolController()

    @property
    def outputs(self) -> list[Topic]:
        return [topic for stage in self.stages for topic in stage.writes]

    @property
    def all_outputs(self) -> list[Topic]:
        """Those of the stages that run elsewhere too."""
        return [topic for stage in self.all_stages for topic in stage.writes]

    @property
    def inputs(self) -> list[Topic]:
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

    def process(self, given: Capture | Readings) -> Result:
        return self.step(_entering(given))

    def step(self, inputs: Mapping[str, Any], feedback: Mapping[str, Any] | None = None) -> Result:
        """Run on one record for each input, and on the last frame's from stages elsewhere."""
        self._last.records.update(feedback or {})
        # The products here are small: BLAS threads would only spin on the cores that OpenCV needs.
        with self._thread_pools.limit(limits=1, user_api="blas"):
            before, this = self._last, _Passage(dict(inputs))
            result = self._advance(time.perf_counter, (before, this))
        self._last = this
        return result

    def run(self, inputs: Iterable[Capture | Readings]) -> Generator[Result, None, None]:
        """What `process` would give, sooner: two threads each take a frame through the stages, one
        behind the other, while this one reads. A stage's time is then its processor time."""
        pairs = pairwise(chain([self._last], (_Passage(_entering(given)) for given in inputs)))
        advance = partial(self._advance, time.thread_time)
        with ExitStack() as running:
            running.enter_context(self._thread_pools.limit(limits=1, user_api="blas"))
            running.callback(cv2.setNumThreads, cv2.getNumThreads())
            cv2.setNumThreads(1)
            # A sample is less work than handing it over.
            results = (advance(x) for x in pairs) if self.signals else overlapped(advance, pairs)
            for result in running.enter_context(closing(results)):
                self._last = _Passage(dict(result.records), Headway(len(self.stages)))
                yield result

    def _advance(self, clock: Callable[[], float], pair: tuple[_Passage, _Passage]) -> Result:
        (before, this), stage_ms = pair, {}
        try:
            for stage, awaited_place in zip(self.stages, self._awaited, strict=True):
                start = clock()
                if any(topic.feedback for topic in stage.reads):
                    before.headway.wait_past(awaited_place)
                given = [(before if t.feedback else this).records.get(t.name) for t in stage.reads]
                begun = stage.begin(*given)
                before.headway.wait_past(awaited_place)
                results = stage.process(*begun)
                stage_ms[stage.name] = (clock() - start) * 1000
                this.records.update(zip((t.name for t in stage.writes), results, strict=True))
                this.headway.advance()
        except BaseException:
            this.headway.advance(failed=True)
            raise
        return Result(dict(this.records), stage_ms)

    def change(self, overrides: Mapping[str, Any]) -> None:
        """Change settings, named STAGE.NAME, between two frames: all of them, or none."""
        stages, changed = {stage.name: stage for stage in self.stages}, []
        for name, values in by_stage(overrides).items():
            if name not in stages:
                raise TectumError(f"there is no stage '{name}'; {suggest(name, stages)}")
            stage, model = stages[name], stages[name].settings_type
            changed.append((stage, check_settings(name, model, dict(stage.settings) | values)))
            for key in (key for key in values if is_fixed(model.model_fields[key])):
                raise TectumError(f"{name}.{key} cannot change while running; set it at the start")
        for stage, settings in changed:
            stage.settings = settings

    def teach(self, label: str, frame: Frame, found: Object) -> None:
        """Name an object of a frame. It is saved at once, and known from the next frame on."""
        if frame.image is None:
            raise TectumError("this frame has no image to teach from; choose another recording")
        if frame.to_target is not None:
            found = moved(found, np.linalg.inv(frame.to_target))
        self.memory.teach([view_of(frame.image, found, label)])

    def claim_memory(self) -> None:
        """Fail now, and not when saving, if another process saves for these stages."""
        for stage in self._learners():
            self.memory.claim(stage.name)

    def save(self) -> None:
        """Keep what the stages have learnt."""
        self.memory.save({stage.name: stage.learnt() for stage in self._learners()})

    def _learners(self) -> list[Stage[Any]]:
        """A stage that was frozen from the start has nothing new, and must not write back."""
        return [
            stage
            for stage in self.stages
            if any(
                getattr(settings, "learn", False)
                for settings in (stage.settings, self.config.stages[stage.name].settings)
            )
        ]


def _entering(given: Capture | Readings) -> dict[str, Any]:
    return {(CAPTURE if isinstance(given, Capture) else SAMPLED).name: given}
