"""Neural maps of each object's quantities, or of numbers on any topics."""

from dataclasses import replace
from functools import partial
from typing import Annotated, Literal

from pydantic import Field, model_validator

from tectum.io.signal_coder import SignalCoder, SignalSettings
from tectum.learn.codes import ClassCode, ScalarCode
from tectum.records import UNKNOWN, Frame, NeuralMap, Readings, Track, TrackArray
from tectum.stages.base import (
    FRAME,
    NAME_PATTERN,
    READINGS,
    RECOGNIZED,
    Settings,
    Stage,
    fixed,
    map_topic,
)
from tectum.vision.quantities import camera_key, object_quantities

Quantity = Literal["class", "size", "aspect", "row", "column", "distance"]
REMEMBERED_TRACKS = 4096
CODES = {
    "size": ScalarCode(0.004, 4.0, log=True),
    "aspect": ScalarCode(0.05, 20.0, log=True),
    "row": ScalarCode(-4.0, 8.0),
    "column": ScalarCode(-2.5, 2.5),
    "distance": ScalarCode(0.2, 200.0, log=True),
}


class EncoderSettings(Settings):
    quantities: tuple[Quantity, ...] = fixed(("class", "size", "aspect", "distance"))
    """What to code; each gives the topic `maps/NAME`."""
    neurons: int = fixed(64, ge=8, le=1024)
    """Length of a numeric map."""
    ranges: dict[Quantity, tuple[float, float]] = fixed({})
    """Lowest and highest value of a quantity. Narrow ranges sharpen the `hebbian` read-out."""

    signals: dict[Annotated[str, Field(pattern=NAME_PATTERN)], SignalSettings] = fixed(
        {}, max_length=64
    )
    """Numbers on [any topics](learning.md#between-topics), by map name, in place of objects."""

    def code(self, quantity: Quantity) -> ScalarCode:
        usual = CODES[quantity]
        low, high = self.ranges.get(quantity, (usual.low, usual.high))
        return replace(usual, low=low, high=high, neurons=self.neurons)

    @model_validator(mode="after")
    def _check_ranges(self) -> "EncoderSettings":
        if "class" in self.ranges:
            raise ValueError("classes have no range")
        for quantity in self.ranges:
            self.code(quantity)
        return self


class EncoderStage(Stage[EncoderSettings]):
    """Population codes of each object's class, size, place and measured distance; or of signals."""

    kind = "encoder"

    def setup(self) -> None:
        wanted = self.settings.signals
        self.reads = (READINGS,) if wanted else (FRAME, RECOGNIZED)
        self.writes = tuple(map(map_topic, wanted or self.settings.quantities))
        self._coders = [SignalCoder(name, x, self.settings.neurons) for name, x in wanted.items()]
        self.signals = tuple(coder.signal for coder in self._coders)
        self._classes = ClassCode()
        self._measured: dict[int, None] = {}

    def process(
        self, given: Frame | Readings, recognized: TrackArray | None = None
    ) -> tuple[NeuralMap, ...]:
        if isinstance(given, Readings):
            return tuple(coder.encode(given) for coder in self._coders)
        assert recognized is not None
        return self._encode_tracks(given, recognized.tracks)

    def _encode_tracks(self, frame: Frame, objects: tuple[Track, ...]) -> tuple[NeuralMap, ...]:
        numbers = object_quantities(objects, frame.camera)
        blank = partial(
            NeuralMap, frame.header, ids=tuple(x.id for x in objects), origin=camera_key(frame)
        )
        maps = []
        for quantity in self.settings.quantities:
            if quantity == "class":
                labels = [x.label for x in objects]
                self._classes = self._classes.including(labels)
                activity = self._classes.encode(labels, list(map(self._class_trust, objects)))
                maps.append(blank(self._classes.axis, activity=activity[:, None]))
            else:
                code, values = self.settings.code(quantity), numbers[quantity]
                activity = code.encode(values)[:, None]
                maps.append(blank(code.axis, activity=activity, values=(*values.tolist(),)))
        return tuple(maps)

    def _class_trust(self, found: Track) -> float:
        """`unknown` is the class of things that stood out in depth; a patch of colour has none."""
        if found.distance is not None:
            self._measured.pop(found.id, None)
            self._measured[found.id] = None
            if len(self._measured) > REMEMBERED_TRACKS:
                del self._measured[next(iter(self._measured))]
        if found.score < found.threshold:
            return 0.0
        return float(found.id in self._measured) if found.label == UNKNOWN else found.score
