"""What to expect of a frame."""

import json
from collections.abc import Mapping
from typing import Literal

from pydantic import Field

from tectum.geometry.boxes import as_array
from tectum.learn import state
from tectum.records import Depth, Forecast, Frame, ObjectArray, Priors
from tectum.stages.base import DEPTH, FORECAST, FRAME, GIVEN_BOXES, PRIORS, Settings, Stage, State
from tectum.vision.context.dynamic import advanced, steadiness
from tectum.vision.context.static import StaticContext, mounting
from tectum.vision.detection.detector import saved_context
from tectum.vision.quantities import lens_of


class ContextSettings(Settings):
    static: float = Field(1.0, ge=0, le=3)
    """Strength of the priors learnt from place, size and surroundings. 0 switches them off."""
    dynamic: float = Field(1.0, ge=0, le=3)
    """Strength of the priors from tracks. At 0, boxes are neither smoothed nor bridged."""
    modulation: Literal["early", "late"] = "early"
    """`early` acts on the confidence maps; `late` only rescores what selection has left."""
    learn: bool = True
    """Learn the static priors from the detector's own steady tracks."""


class ContextStage(Stage[ContextSettings]):
    """Priors for this frame: learnt static ones, and dynamic ones from the last frame's tracks."""

    kind = "context"
    reads = (FRAME, DEPTH, GIVEN_BOXES, FORECAST.previous())
    writes = (PRIORS,)

    def setup(self) -> None:
        self._contexts: dict[str, StaticContext] = {}
        self._last_depth: Depth | None = None

    def process(
        self, frame: Frame, depth: Depth, given: ObjectArray, forecast: Forecast | None
    ) -> tuple[Priors]:
        settings, lens, versions = self.settings, lens_of(frame), self.store.detectors()
        expected = forecast.expectations if forecast and frame.follows else ()
        labels = [*versions, *(x.label for x in given.objects), *(x.label for x in expected)]
        static = []
        for label in dict.fromkeys(labels) if settings.static else ():
            context = self._context(mounting(frame), label, versions.get(label))
            seen = [x for x in expected if x.seen and x.label == label]
            if settings.learn and seen and self._last_depth:
                boxes = as_array([x.box for x in seen])
                context.learn(boxes, steadiness(seen), lens, self._last_depth)
            static.append(context.prior(label, settings.static))
        self._last_depth = depth
        elapsed = frame.header.seconds - forecast.header.seconds if forecast else 0.0
        ahead = tuple(advanced(x, elapsed) for x in expected if x.seconds_left > elapsed)
        late = settings.modulation == "late"
        return (Priors(frame.header, lens, tuple(static), ahead, settings.dynamic, late),)

    def learnt(self) -> Mapping[str, State]:
        return {key: state.flatten(x) for key, x in self._contexts.items() if x.links.any()}

    def _context(self, camera: str, label: str, version: int | None) -> StaticContext:
        """It goes on from what a trained detector's labels taught, if they were of this camera."""
        if (key := json.dumps([camera, label, version])) not in self._contexts:
            context = StaticContext()
            if saved := self.store.recall(self.name, key):
                context = StaticContext.restored(saved)
            elif version and (arrays := self.store.detector(version)):
                context = saved_context(label, arrays, camera) or context
            self._contexts[key] = context
        return self._contexts[key]
