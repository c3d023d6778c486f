"""Maps that learn to predict each other."""

import json
from collections.abc import Mapping
from typing import Annotated

import numpy as np
from pydantic import Field, model_validator

from tectum.errors import TectumError
from tectum.learn.association import Association, Code, Readout
from tectum.learn.codes import ClassCode, ScalarCode
from tectum.records import Array, Axis, NeuralMap
from tectum.stages.base import Settings, Stage, State, fixed, map_topic

Side = Annotated[int, Field(ge=1, le=100)]


class AssociatorSettings(Settings):
    inputs: tuple[str, ...] = fixed(("class", "size", "aspect"), min_length=1, max_length=16)
    """Maps that meet in the SOM. The first numeric one is the main cue; the rest adjust it."""
    target: str = fixed("distance")
    """The map that the SOM is linked to. Its prediction is the topic `STAGE/TARGET`."""
    also_predict: tuple[str, ...] = fixed(())
    """Inputs to predict from the other maps too."""
    shape: tuple[Side, Side] = fixed((10, 10))
    """Rows and columns of the SOM."""
    readout: Readout = "linear"
    """`linear` fits a law to nearby units; `hebbian` is the plain link and neural field."""
    locality: float = Field(0.3, gt=0.01, le=10)
    """Standard deviations of the inputs over which one linear law holds."""
    learn: bool = True
    """Learn from every sample that has all the maps."""

    @model_validator(mode="after")
    def _check_maps(self) -> "AssociatorSettings":
        if len({*self.inputs, self.target}) <= len(self.inputs):
            raise ValueError("a map is named twice among inputs and target")
        if not {*self.also_predict} <= {*self.inputs}:
            raise ValueError("also_predict may name only inputs")
        return self


class AssociatorStage(Stage[AssociatorSettings]):
    """A SOM and Hebbian links between maps; it predicts a missing map from the others."""

    kind = "associator"

    def setup(self) -> None:
        self._names = (*self.settings.inputs, self.settings.target)
        self._predicted = (self.settings.target, *self.settings.also_predict)
        self.reads = tuple(map(map_topic, self._names))
        outputs = ("sheet", *self._predicted)
        self.writes = tuple(map_topic(f"{self.name}/{x.rpartition('/')[2]}") for x in outputs)
        self._associations: dict[str, Association] = {}

    def process(self, *maps: NeuralMap) -> tuple[NeuralMap, ...]:
        header, ids = maps[0].header, maps[0].ids
        if any(other.ids != ids for other in maps):
            raise TectumError(f"the maps of '{self.name}' describe different things; check inputs")
        association = self._association(maps)
        association.readout = self.settings.readout
        association.moments.locality = self.settings.locality
        activities = {
            name: self._activity(association, name, neural_map)
            for name, neural_map in zip(self._names, maps, strict=True)
        }
        sheet = association.activate({name: activities[name] for name in self.settings.inputs})
        sheet = sheet.reshape(len(ids), *self.settings.shape).astype(np.float32)
        results = [NeuralMap(header, Axis("sheet"), ids, sheet)]
        for name in self._predicted:
            guess, axis = association.predict(name, activities), association.codes[name].axis
            values, spreads = (*guess.values.tolist(),), (*guess.spreads.tolist(),)
            results.append(NeuralMap(header, axis, ids, guess.activity[:, None], values, spreads))
        if self.settings.learn:
            association.learn(activities)
        return tuple(results)

    def learnt(self) -> Mapping[str, State]:
        return {key: x.state() for key, x in self._associations.items() if x.sheet.steps}

    def _association(self, maps: tuple[NeuralMap, ...]) -> Association:
        """The one for this camera and these codes: a row, above all, depends on the mounting."""
        codes = {name: _code(name, x) for name, x in zip(self._names, maps, strict=True)}
        axes = [
            (name, code.axis.kind, code.low, code.high, code.neurons)
            if isinstance(code, ScalarCode)
            else name
            for name, code in codes.items()
        ]
        key = json.dumps([maps[0].origin, self.settings.shape, *axes])
        if key not in self._associations:
            self._associations[key] = Association(codes, self.settings.shape)
            if saved := self.store.recall(self.name, key):
                self._associations[key].restore(saved)
        return self._associations[key]

    def _activity(self, association: Association, name: str, given: NeuralMap) -> Array:
        activity = given.activity[:, 0]
        if given.axis.kind != "classes":
            return activity
        # The sender numbers its classes as it meets them; the memory may know others.
        labels, trust = ClassCode(given.axis.labels).decode(activity)
        if self.settings.learn:
            association.add_classes(tuple(label for label in labels if label))
        code = association.codes[name]
        assert isinstance(code, ClassCode)
        return code.encode(labels, trust)


def _code(name: str, given: NeuralMap) -> Code:
    if given.axis.kind == "classes":
        return ClassCode()
    if given.axis.kind == "sheet":
        raise TectumError(f"'{name}' is a sheet; an associator takes numbers and classes")
    return ScalarCode.along(given.axis, given.activity.shape[2])
