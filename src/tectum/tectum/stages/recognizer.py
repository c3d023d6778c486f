"""Names for the objects that were taught."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from pydantic import Field

from tectum.records import UNKNOWN, Array, Frame, Object, ObjectArray
from tectum.stages.base import FRAME, RECOGNIZED, TRACKS, Settings, Stage
from tectum.vision.descriptors import colour_histogram, crop


class RecognizerSettings(Settings):
    similarity: float = Field(0.85, gt=0, le=1)
    """How alike in colour, from 0 to 1, an object must be to a taught view to take its name."""


class RecognizerStage(Stage[RecognizerSettings]):
    """A taught name or `unknown` for each object that no detector named, by its colours."""

    kind = "recognizer"
    reads = (FRAME, TRACKS)
    writes = (RECOGNIZED,)

    def setup(self) -> None:
        self._taught: Mapping[str, str] = {}
        self._histograms: dict[str, Array] = {}

    def process(self, frame: Frame, tracks: ObjectArray) -> tuple[ObjectArray]:
        self._pick_up_teaching()
        if frame.image is None or not self._histograms:
            return (tracks,)
        named = tuple(self._name(found, frame.image) for found in tracks.objects)
        return (ObjectArray(tracks.header, named),)

    def _pick_up_teaching(self) -> None:
        if (taught := self.store.taught()) is self._taught:
            return
        known, self._taught, self._histograms = self._histograms, taught, {}
        for view_id in taught:
            if view_id in known:
                self._histograms[view_id] = known[view_id]
            elif view := self.store.view(view_id):
                self._histograms[view_id] = colour_histogram(view.picture, view.mask)

    def _name(self, found: Object, image: Array) -> Object:
        if found.label != UNKNOWN:
            return found
        likeness = np.array([*self._histograms.values()]) @ colour_histogram(*crop(image, found))
        if likeness.max() < self.settings.similarity:
            return found
        label = self._taught[list(self._histograms)[likeness.argmax()]]
        return replace(found, label=label, score=min(float(likeness.max()), 1.0))
