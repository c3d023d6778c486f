"""Concepts, predictions and novelty over any maps."""

import json
from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from pydantic import Field, model_validator

from tectum.errors import TectumError
from tectum.learn import state
from tectum.learn.codes import ClassCode, ScalarCode
from tectum.learn.features import as_places, as_vectors
from tectum.learn.predictor import Outlook, Predictor
from tectum.learn.propre import Design
from tectum.learn.samples import Batch
from tectum.records import Array, Axis, NeuralMap
from tectum.stages.base import Settings, Side, Stage, State, fixed, map_topic, same_things

NOVELTY, SURPRISE = ScalarCode(0, 1, 32), ScalarCode(0, 20)
INPUT_CLASSES = 64
RESOLUTION = 0.001
"""Share of an axis under which an error is no surprise."""


class PropreSettings(Settings):
    inputs: tuple[str, ...] = fixed(..., min_length=1, max_length=32)
    """Maps that the prototypes are made of: numbers, angles, classes or another stage's sheet."""
    target: str = fixed("")
    """A map of numbers, angles or classes to predict. Without one there is only novelty."""
    shape: tuple[Side, Side] = fixed((10, 10))
    """Rows and columns of the map."""
    horizon: int = fixed(0, ge=0)
    """Samples over which the past fades, for a machine that changes. 0 keeps all."""
    learn: bool = True
    """Learn from every sample that has all the maps."""
    max_surprise: float = Field(10.0, gt=0)
    """More is taken for a fault and not learnt, until it has lasted some 70 samples."""

    @model_validator(mode="after")
    def _check_target(self) -> "PropreSettings":
        if self.target in self.inputs:
            raise ValueError(
                "the target is among the inputs; for its past, add a signal with delay"
            )
        return self


class PropreStage(Stage[PropreSettings]):
    """PROPRE between maps. It gives `STAGE/activity` and `STAGE/novelty` (0 to 1) and, with a
    target, `STAGE/prediction` and `STAGE/surprise`: standard deviations for a number, and nats for
    a class. All come before the sample is learnt."""

    kind, standard = "propre", False

    def setup(self) -> None:
        target = [self.settings.target] if self.settings.target else []
        self.reads = tuple(map(map_topic, (*self.settings.inputs, *target)))
        outputs = ("activity", "novelty", *(("prediction", "surprise") if target else ()))
        self.writes = tuple(map_topic(f"{self.name}/{output}") for output in outputs)
        self._predictors: dict[str, Predictor] = {}
        self._classes: dict[str, list[ClassCode]] = {}

    def process(self, *maps: NeuralMap) -> tuple[NeuralMap, ...]:
        same_things(self.name, maps)
        blank = replace(maps[0], values=(), spreads=())
        if not all(x.activity.shape[1] for x in maps):  # a signal has not spoken yet
            silent = np.zeros((len(blank.ids), 0, NOVELTY.neurons), np.float32)
            return (replace(blank, axis=NOVELTY.axis, activity=silent),) * len(self.writes)
        count, target = len(self.settings.inputs), maps[-1] if self.settings.target else None
        predictor, codes = self._predictor(maps)
        vectors = [
            as_vectors(x, _padded(code)) for x, code in zip(maps[:count], codes, strict=False)
        ]
        inputs, ids = np.hstack(vectors), len(blank.ids)
        outlook = predictor.outlook(inputs)
        results = [
            replace(blank, axis=Axis("sheet"), activity=outlook.activity.astype(np.float32)),
            _coded(blank, NOVELTY, outlook.novelty),
        ]
        labels, values, surprise = np.zeros(ids, np.int64), np.empty((ids, 0)), np.zeros(ids)
        if target is not None:
            if target.axis.kind == "classes":
                labels, prediction, surprise = _classes(target, codes[-1], outlook)
            else:
                values, prediction, surprise = _numbers(target, outlook)
            results += [prediction, _coded(blank, SURPRISE, surprise)]
        if self.settings.learn:
            whole = np.isfinite(np.hstack([inputs, values])).all(axis=1) & (labels >= 0)
            whole &= predictor.believes(surprise > self.settings.max_surprise)
            predictor.learn(Batch(inputs.astype("f4"), labels, values).rows(whole))
        return tuple(results)

    def learnt(self) -> Mapping[str, State]:
        return {
            key: state.flatten(predictor)
            | {f"classes{n}": np.array(x.labels, str) for n, x in enumerate(self._classes[key])}
            for key, predictor in self._predictors.items()
            if predictor.count
        }

    def _predictor(self, maps: tuple[NeuralMap, ...]) -> tuple[Predictor, list[ClassCode]]:
        """The one for these maps, and the classes that it knows in each."""
        count = len(self.settings.inputs)
        layout = [
            (topic.name, x.axis.kind, x.axis.low, x.axis.high, x.activity.shape[1])
            for topic, x in zip(self.reads, maps, strict=True)
        ]
        key = json.dumps([maps[0].origin, self.settings.shape, count, *layout])
        if key not in self._predictors:
            widths = [as_vectors(x, _padded(ClassCode())).shape[1] for x in maps]
            if any(x.axis.kind == "sheet" for x in maps[count:]):
                raise TectumError(
                    f"the target of '{self.name}' is a sheet; give numbers or classes"
                )
            outputs = sum(widths[count:]) if maps[-1].axis.kind != "classes" else 0
            design = Design(self.settings.shape, horizon=self.settings.horizon or None)
            self._predictors[key] = Predictor(design, sum(widths[:count]), outputs)
            saved = self.store.recall(self.name, key)
            labels = (saved[f"classes{n}"].tolist() if saved else () for n in range(len(maps)))
            self._classes[key] = [ClassCode(tuple(names)) for names in labels]
            if saved:
                state.restore(self._predictors[key], saved)
        codes = self._classes[key]
        for n, given in enumerate(maps if self.settings.learn else ()):
            heard = given.activity.sum(axis=(0, 1))
            codes[n] = codes[n].including(
                [x for x, on in zip(given.axis.labels, heard, strict=False) if on]
            )
        return self._predictors[key], codes


def _padded(code: ClassCode) -> tuple[str, ...]:
    """An input has a fixed width, so room is kept for classes to come. Any beyond look alike."""
    return (code.labels + ("",) * INPUT_CLASSES)[:INPUT_CLASSES]


def _coded(blank: NeuralMap, code: ScalarCode, values: Array) -> NeuralMap:
    activity = code.encode(values.clip(code.low, code.high))[:, None]
    return replace(blank, axis=code.axis, activity=activity, values=tuple(values.tolist()))


def _numbers(target: NeuralMap, outlook: Outlook) -> tuple[Array, NeuralMap, Array]:
    code, true = ScalarCode.along(target.axis, target.activity.shape[2]), as_vectors(target)
    places, spreads = as_places(outlook.expected, outlook.spreads, target.axis.kind)
    prediction = replace(
        target,
        activity=code.bump(places, 1.0, spreads),
        values=tuple(code.value(places).ravel().tolist()),
        spreads=tuple((spreads * code.slope(places)).ravel().tolist()),
    )
    deviations = (true - outlook.expected) / np.maximum(outlook.spreads, RESOLUTION)
    return true, prediction, np.abs(deviations).max(axis=1)


def _classes(
    target: NeuralMap, code: ClassCode, outlook: Outlook
) -> tuple[Array, NeuralMap, Array]:
    labels = code.index(ClassCode(target.axis.labels).decode(target.activity[:, 0])[0])
    logits = np.zeros((len(labels), len(code.labels) + 1))
    known = min(outlook.expected.shape[1], len(code.labels))
    logits[:, :known] = np.nan_to_num(outlook.expected[:, :known])
    surprise = -np.log(np.maximum(logits[np.arange(len(labels)), labels], 1e-6))
    surprise[(labels < 0) | ~logits.any(axis=1)] = np.nan
    return (
        labels,
        replace(target, axis=code.axis, activity=logits[:, None, :-1].astype("f4")),
        surprise,
    )
