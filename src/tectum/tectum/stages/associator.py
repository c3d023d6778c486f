"""Maps that learn to predict each other."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
from pydantic import Field, model_validator

from tectum.errors import TectumError
from tectum.learn.association import Association, Code, Readout
from tectum.learn.codes import ClassCode, ScalarCode
from tectum.records import Array, Axis, NeuralMap
from tectum.stages.base import Settings, Side, Stage, State, fixed, map_topic, same_things
from tectum.vision.distance_guard import DistanceGuard

MAX_NUMBERS = 17
WELL_LEARNT = 20
"""Samples of a class from which it can contradict a measurement."""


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
    tolerance: float = Field(1.3, gt=1)
    """The factor by which a frame's measured distances may contradict well-learnt ones. Beyond it,
    the sensor is taken to be at fault, and the frame is not learnt."""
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
        self._guard = DistanceGuard()
        self._named = (self.store.taught(), self.store.detectors())

    def process(self, *maps: NeuralMap) -> tuple[NeuralMap, ...]:
        header, ids, origin = maps[0].header, maps[0].ids, maps[0].origin
        same_things(self.name, maps)
        if not all(x.activity.shape[1] for x in maps):  # a signal has not spoken yet
            return (replace(maps[-1], activity=maps[-1].activity[:, :0], values=()),) * len(
                self.writes
            )
        self._drop_forgotten()
        parts = self._parts(maps)
        association = self._association(parts)
        association.readout = self.settings.readout
        association.moments.locality = self.settings.locality
        activities = {name: self._activity(association, name, x) for name, x in parts.items()}
        sheet = association.activate({name: activities[name] for name in list(parts)[:-1]})
        sheet = sheet.reshape(len(ids), *self.settings.shape).astype(np.float32)
        results = [NeuralMap(header, Axis("sheet"), ids, sheet, origin=origin)]
        for name in self._predicted:
            guess, axis = association.predict(name, activities), association.codes[name].axis
            values, spreads = (*guess.values.tolist(),), (*guess.spreads.tolist(),)
            results.append(
                NeuralMap(header, axis, ids, guess.activity[:, None], values, spreads, origin)
            )
        problem = None
        if self.settings.learn and self.settings.target == "distance" and origin:  # of a camera
            problem = self._contradiction(maps, results[1], association.experience(activities))
        self.problems.report("contradiction", problem)
        if self.settings.learn and not problem:
            association.learn(activities)
        return tuple(results)

    def learnt(self) -> Mapping[str, State]:
        self._drop_forgotten()
        return {key: x.state() for key, x in self._associations.items() if x.sheet.steps}

    def _contradiction(
        self, maps: Sequence[NeuralMap], learnt: NeuralMap, experience: Array
    ) -> str | None:
        ratios = np.divide(maps[-1].values, learnt.values)
        spreads = np.divide(learnt.spreads, learnt.values)
        named = np.zeros(len(ratios), bool)
        for classes in (x for x in maps if x.axis.kind == "classes"):
            labels = ClassCode(classes.axis.labels).decode(classes.activity[:, 0])[0]
            known = {*self.store.taught().values(), *self.store.detectors()}
            named = np.array([label in known for label in labels], bool)
        familiar = np.isfinite(ratios) & (experience >= WELL_LEARNT)
        looks = np.array([x.values for x in maps[:-1] if x.axis.kind == "log"]).T
        guard, tolerance = self._guard, self.settings.tolerance
        guard.compare_with_last(
            looks.reshape(len(ratios), looks.shape[-1]), np.array(maps[-1].values), tolerance
        )
        guard.compare_with_learnt(ratios[familiar], spreads[familiar], named[familiar], tolerance)
        if (factor := guard.factor) is None:
            return None
        return (
            f"measured distances are {factor:.1f} times the learnt ones, so they are not learnt; "
            f"check the depth or, if it is right, run 'tectum memory reset {self.name}'"
        )

    def _drop_forgotten(self) -> None:
        """Take out each label that the memory has lost since the last look."""
        (views, detectors), now = self._named, (self.store.taught(), self.store.detectors())
        if now[0] is views and now[1] is detectors:
            return
        self._named = now
        kept = {label for key, label in views.items() if now[0].get(key) == label} | {*now[1]}
        for label in {*views.values(), *detectors} - kept:
            for association in self._associations.values():
                association.remove_class(label)

    def _parts(self, maps: tuple[NeuralMap, ...]) -> dict[str, NeuralMap]:
        """The maps by name, with each number of a vector as a map of its own."""
        parts: dict[str, NeuralMap] = {}
        for name, given in zip(self._names, maps, strict=True):
            rows = 1 if given.axis.kind == "sheet" else given.activity.shape[1]
            if (rows > 1 and name in self._predicted) or len(parts) + rows > MAX_NUMBERS:
                raise TectumError(f"'{name}' has too many numbers for an associator; use propre")
            for row in range(rows):
                parts[f"{name}[{row}]" if row else name] = replace(
                    given, activity=given.activity[:, row:]
                )
        return parts

    def _association(self, maps: Mapping[str, NeuralMap]) -> Association:
        """The one for this camera and these codes: a row, above all, depends on the mounting."""
        codes = {name: _code(name, x) for name, x in maps.items()}
        axes = [
            (name, code.axis.kind, code.low, code.high, code.neurons)
            if isinstance(code, ScalarCode)
            else name
            for name, code in codes.items()
        ]
        key = json.dumps([maps[self.settings.target].origin, self.settings.shape, *axes])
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
