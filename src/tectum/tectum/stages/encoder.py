"""Neural maps of each object's quantities."""

from dataclasses import replace
from typing import Literal

from pydantic import model_validator

from tectum.learn.codes import ClassCode, ScalarCode
from tectum.records import UNKNOWN, Frame, NeuralMap, ObjectArray
from tectum.stages.base import FRAME, RECOGNIZED, Settings, Stage, fixed, map_topic
from tectum.vision.quantities import object_quantities

Quantity = Literal["class", "size", "aspect", "row", "column", "distance"]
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
    """Population codes of each object's class, size, place and measured distance."""

    kind = "encoder"
    reads = (FRAME, RECOGNIZED)

    def setup(self) -> None:
        self.writes = tuple(map(map_topic, self.settings.quantities))
        self._classes = ClassCode()

    def process(self, frame: Frame, recognized: ObjectArray) -> tuple[NeuralMap, ...]:
        objects = recognized.objects
        ids, numbers = tuple(x.id for x in objects), object_quantities(objects, frame.camera)
        maps = []
        for quantity in self.settings.quantities:
            if quantity == "class":
                labels = [x.label for x in objects]
                self._classes = self._classes.including(labels)
                trust = [1.0 if x.label == UNKNOWN else x.score for x in objects]
                activity = self._classes.encode(labels, trust)[:, None]
                maps.append(NeuralMap(frame.header, self._classes.axis, ids, activity))
            else:
                code, values = self.settings.code(quantity), numbers[quantity]
                activity = code.encode(values)[:, None]
                maps.append(NeuralMap(frame.header, code.axis, ids, activity, (*values.tolist(),)))
        return tuple(maps)
