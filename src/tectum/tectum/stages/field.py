"""A neural field behind any map."""

from dataclasses import replace
from typing import Any

import numpy as np
from pydantic import Field

from tectum.learn.codes import ScalarCode
from tectum.learn.field import NeuralField
from tectum.records import NeuralMap
from tectum.stages.base import Settings, Stage, fixed, map_topic


class FieldSettings(Settings):
    input: str = fixed(...)
    """The map that drives the field. The result is the topic `STAGE/activity`."""
    steps: int = Field(3, ge=1, le=100)
    """Steps of the field for each frame."""
    tau: float = Field(5.0, ge=2)
    """Time constant, in steps. Input that lasts for less leaves no bubble."""
    lateral_gain: float = Field(1.0, ge=0)
    """Strength of excitation between neighbours. From about 2.5 a bubble outlasts its input."""
    interneuron_gain: float = Field(0.15, ge=0)
    """Strength of the global inhibition that leaves only one bubble."""


class FieldStage(Stage[FieldSettings]):
    """A dynamic neural field: it steadies a map, ignores flickers, and picks one of rival peaks."""

    kind, standard = "field", False

    def setup(self) -> None:
        self.reads = (map_topic(self.settings.input),)
        self.writes = (map_topic(f"{self.name}/activity"),)
        self._fields: dict[tuple[int, ...], NeuralField] = {}

    def process(self, given: NeuralMap) -> tuple[NeuralMap]:
        # A sheet is one field; any other map has one for each row, as rows are separate numbers.
        shape = given.activity.shape[1 if given.axis.kind == "sheet" else 2 :]
        stimuli: Any = (
            given.activity.reshape(len(given.ids), -1, *shape) if given.activity.size else []
        )
        old, self._fields, activity = self._fields, {}, []
        for number, rows in zip(given.ids, stimuli, strict=False):
            for row, stimulus in enumerate(rows):
                key = (number, row, *shape)
                field = self._fields[key] = old.get(key) or _new_field(given, shape)
                for name in ("tau", "lateral_gain", "interneuron_gain"):
                    setattr(field, name, getattr(self.settings, name))
                activity.append(field.step(stimulus, self.settings.steps))
        result = np.array(activity, np.float32).reshape(given.activity.shape)
        result[result < 0.1] = 0  # a field at rest says nothing
        values: tuple[float, ...] = ()
        if given.axis.kind in ("linear", "log", "angle"):
            code = ScalarCode.along(given.axis, shape[0])
            values = tuple(code.value(code.centre(result)).ravel().tolist())
        return (replace(given, activity=result, values=values, spreads=()),)


def _new_field(given: NeuralMap, shape: tuple[int, ...]) -> NeuralField:
    if given.axis.kind == "classes":  # no class is another's neighbour
        return NeuralField(shape, excitation_width=0.1, inhibition_share=0)
    return NeuralField(shape, ring=given.axis.kind == "angle")
