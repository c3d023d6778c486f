"""The encoder's settings and code for one signal."""

import logging
import math
from typing import Literal

import numpy as np
from pydantic import Field, model_validator

from tectum._util.settings import Settings
from tectum.learn.codes import ClassCode, ScalarCode
from tectum.records import Axis, NeuralMap, Readings, Signal

MAX_CLASSES = 100
log = logging.getLogger(__name__)


class SignalSettings(Settings):
    topic: str = Field(pattern=r"^/?[A-Za-z]\w*(/[A-Za-z]\w*)*$")
    field: str
    kind: Literal["linear", "log", "angle", "classes"] = "linear"
    low: float = -math.pi
    high: float = math.pi
    delay: float = Field(0.0, ge=0, le=60)
    max_age: float = Field(1.0, gt=0)

    def code(self, neurons: int) -> ScalarCode:
        return ScalarCode.along(Axis(self.kind, self.low, self.high), neurons)

    @model_validator(mode="after")
    def _check_range(self) -> "SignalSettings":
        if self.kind in ("linear", "log") and not {"low", "high"} <= self.model_fields_set:
            raise ValueError("give the range of the signal, as low and high")
        self.code(8)
        return self


class SignalCoder:
    """Gives a map with a row for each of the signal's numbers; with none until it first speaks."""

    def __init__(self, name: str, settings: SignalSettings, neurons: int) -> None:
        self.signal = Signal(settings.topic, settings.field, settings.delay, settings.max_age)
        self._name, self._code = name, settings.code(neurons)
        self._classes = ClassCode() if settings.kind == "classes" else None
        self._count, self._warned = 0, False

    def encode(self, readings: Readings) -> NeuralMap:
        heard = next((x.values for x in readings.readings if x.signal == self.signal), ())
        self._count = len(heard) or self._count
        values = np.array(heard or [np.nan] * self._count, float)
        if self._classes is not None:
            labels = [f"{value:g}" for value in values[:1] if np.isfinite(value)]
            if len(self._classes.labels) < MAX_CLASSES:
                self._classes = self._classes.including(labels)
            activity = self._classes.encode(labels or [None])
            return NeuralMap(readings.header, self._classes.axis, (0,), activity[None])
        activity = self._code.encode(values)
        if not self._warned and (np.isfinite(values) & ~activity.any(axis=1)).any():
            self._warned = True
            log.warning("'%s' is silent at %s; widen its low and high", self._name, values.tolist())
        return NeuralMap(
            readings.header, self._code.axis, (0,), activity[None], (*values.tolist(),)
        )
