"""Learning how several maps go together, so that any one can be predicted from the others."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

import numpy as np

from tectum.errors import TectumError
from tectum.learn.codes import ClassCode, ScalarCode
from tectum.learn.field import NeuralField
from tectum.learn.hebbian import HebbianLink
from tectum.learn.kohonen import Schedule, Sheet
from tectum.learn.moments import LocalMoments
from tectum.records import Array

Code = ScalarCode | ClassCode
Readout = Literal["linear", "hebbian"]
Activities = Mapping[str, Array]

TUNING = 0.05
"""Squared distance beyond the winner's at which a unit's activity falls to 1/e."""
SETTLING_STEPS = 20
MAX_CLASSES = 1000


@dataclass(frozen=True)
class Prediction:
    """A predicted map. Its values and spreads are NaN for classes, and where there is no basis."""

    activity: Array
    values: Array
    spreads: Array


class Association:
    """Input maps meet in a SOM, whose units are linked to a target map.

    `codes` names the maps, with the target last; one may code classes. Activities are arrays of
    (samples, neurons), in which a silent row says that the map is missing.

    The `hebbian` read-out passes activity through a Hebbian link and lets a neural field pick the
    peak. The `linear` one fits a law to the units within `locality` standard deviations.
    """

    def __init__(
        self,
        codes: Mapping[str, Code],
        shape: tuple[int, int] = (10, 10),
        readout: Readout = "linear",
        locality: float = 0.3,
    ) -> None:
        self.codes, self.readout = dict(codes), readout
        self._scalars = {n: code for n, code in codes.items() if isinstance(code, ScalarCode)}
        *inputs, self.target = codes
        if not inputs or self.target not in self._scalars or len(codes) > len(self._scalars) + 1:
            raise TectumError("give input maps, at most one of classes, and then a numeric target")
        self._class_map = next((name for name in codes if name not in self._scalars), None)
        # Classes come last in a prototype, because they grow in number.
        self._inputs = sorted(inputs, key=lambda name: name == self._class_map)
        units, width = shape[0] * shape[1], sum(map(self._neurons, inputs))
        weights = 0.01 * np.random.default_rng(0).random((units, width))
        rate, radius = Schedule(0.5, 0.02, 2 * units), Schedule(max(shape) / 3, 0.4, 2 * units)
        self.sheet = Sheet(shape, weights, rate, radius)
        self.link = HebbianLink(units, self._neurons(self.target))
        self.moments = LocalMoments(units, len(self._scalars), locality)

    def add_classes(self, labels: tuple[str, ...]) -> None:
        """Give the class map, and every prototype, a neuron for each new label."""
        assert self._class_map is not None
        code = self.codes[self._class_map]
        assert isinstance(code, ClassCode)
        grown = code.including(labels)
        if len(grown.labels) > MAX_CLASSES:
            raise TectumError(f"there are over {MAX_CLASSES} classes; merge or filter the labels")
        if added := len(grown.labels) - len(code.labels):
            self.codes[self._class_map] = grown
            self.sheet.weights = np.pad(self.sheet.weights, ((0, 0), (0, added)))

    def remove_class(self, label: str) -> None:
        if self._class_map and (rest := without_class(self.state(), label)):
            self.codes[self._class_map] = ClassCode(tuple(rest["labels"].tolist()))
            self.sheet.weights, self.moments.sums = rest["prototypes"], rest["moments"]

    def learn(self, activities: Activities) -> None:
        """Learn from the samples that have every map, each as far as it is trusted."""
        classes, places, trust = self._read(activities)
        whole = trust > 0
        if not whole.any():
            return
        complete = {name: activities[name][whole] for name in self.codes}
        inputs = {name: complete[name] for name in self._inputs}
        winners = self.sheet.learn(np.hstack([_unit_length(part) for part in inputs.values()]))
        self.link.learn(self.activate(inputs), complete[self.target])
        self.moments.learn(classes[whole], winners, places[whole], trust[whole])

    def activate(self, activities: Activities) -> Array:
        """The SOM's activity (samples, units): how well each unit fits the maps that are given."""
        count = len(next(iter(activities.values())))
        mismatch, heard = np.zeros((count, len(self.sheet.weights))), np.zeros((count, 1), bool)
        for name, prototypes in self._prototypes().items():
            if name in activities:
                given = activities[name].any(axis=1, keepdims=True)
                overlap = _unit_length(activities[name]) @ prototypes.T
                mismatch += given * ((prototypes**2).sum(axis=1) - 2 * overlap)
                heard |= given
        return np.exp((mismatch.min(axis=1, keepdims=True) - mismatch) / TUNING) * heard

    def predict(self, name: str, activities: Activities) -> Prediction:
        """One map from the others. Its own activity, if given, is not looked at."""
        others = {other: activities[other] for other in self.codes if other in activities}
        others.pop(name, None)
        if not others:
            raise TectumError(f"'{name}' cannot be predicted from nothing; give another map")
        classes, places, _ = self._read(others)
        nothing = np.full(len(places), np.nan)
        if name == self._class_map:
            probabilities = self._class_probabilities(others, places)
            return Prediction(probabilities.astype(np.float32), nothing, nothing)
        code = self._scalars[name]
        place, spread = self.moments.predict(classes, places, list(self._scalars).index(name))
        if self.readout == "hebbian":
            # The link would answer anything; the moments know where there is no basis.
            for row, recalled in enumerate(self._recall(name, others)):
                if np.isfinite(place[row]):
                    place[row], spread[row] = _settle(code, recalled)
        return Prediction(
            code.bump(place, 1.0, spread), code.value(place), spread * code.slope(place)
        )

    def experience(self, activities: Activities) -> Array:
        """For each sample, how many of its class have been learnt."""
        counts = np.append(self.moments.sums[:, :, 0, 0].sum(axis=1), 0)
        classes = self._classes(activities)[0]
        return counts[np.where(classes < len(counts), classes, -1)]

    def state(self) -> dict[str, Array]:
        code = self.codes.get(self._class_map or "")
        return {
            "labels": np.array(code.labels if isinstance(code, ClassCode) else (), str),
            "prototypes": self.sheet.weights,
            "steps": np.array(self.sheet.steps),
            "link": self.link.weights,
            "moments": self.moments.sums,
        }

    def restore(self, state: Mapping[str, Array]) -> None:
        if self._class_map:
            self.add_classes(tuple(state["labels"].tolist()))
        fresh, moments = self.state(), state["moments"]
        if moments.shape[1:] != fresh["moments"].shape[1:] or any(
            state[name].shape != fresh[name].shape for name in ("prototypes", "link")
        ):
            raise TectumError("what the associator learnt is damaged; restore a copy of the memory")
        self.sheet.weights, self.sheet.steps = state["prototypes"], int(state["steps"])
        self.link.weights, self.moments.sums = state["link"].copy(), state["moments"].copy()

    def _neurons(self, name: str) -> int:
        code = self.codes[name]
        return code.neurons if isinstance(code, ScalarCode) else len(code.labels)

    def _read(self, activities: Activities) -> tuple[Array, Array, Array]:
        """Class (-1 if missing), places (NaN if missing) and least confidence of each sample."""
        count = len(next(iter(activities.values())))
        maps = {n: activities.get(n, np.zeros((count, self._neurons(n)))) for n in self.codes}
        places, heights = zip(*(c.peak(maps[n]) for n, c in self._scalars.items()), strict=True)
        classes, sureness = self._classes(maps)
        return classes, np.column_stack(places), np.min([*heights, sureness], axis=0)

    def _classes(self, activities: Activities) -> tuple[Array, Array]:
        count = len(next(iter(activities.values())))
        if not self._class_map:
            return np.zeros(count, np.intp), np.full(count, np.inf)
        with_none = np.column_stack([np.zeros(count), activities[self._class_map]])
        return with_none.argmax(axis=1) - 1, with_none.max(axis=1)

    def _prototypes(self) -> dict[str, Array]:
        """What each unit stands for, map by map."""
        ends = np.cumsum([self._neurons(name) for name in self._inputs])[:-1]
        parts = dict(zip(self._inputs, np.split(self.sheet.weights, ends, axis=1), strict=True))
        return parts | {self.target: _unit_length(self.link.weights)}

    def _recall(self, name: str, activities: Activities) -> Array:
        return self.activate(activities) @ self._prototypes()[name]

    def _class_probabilities(self, activities: Activities, places: Array) -> Array:
        assert self._class_map is not None
        probabilities = self.moments.classify(places)
        probabilities = np.pad(
            probabilities, ((0, 0), (0, self._neurons(self._class_map) - probabilities.shape[1]))
        )
        if self.readout == "linear":
            return probabilities
        recalled = self._recall(self._class_map, activities) * probabilities.any(
            axis=1, keepdims=True
        )
        return recalled / np.maximum(recalled.sum(axis=1, keepdims=True), 1e-30)


def without_class(state: Mapping[str, Array], label: str) -> dict[str, Array] | None:
    """An association's state less one class. None for any state that lacks it."""
    if not {"labels", "prototypes", "moments"} <= state.keys() or label not in state["labels"]:
        return None
    labels, moments = state["labels"], state["moments"]
    number = labels.tolist().index(label)
    return dict(state) | {
        "labels": np.delete(labels, number),
        "prototypes": np.delete(state["prototypes"], number - len(labels), axis=1),
        "moments": moments[np.arange(len(moments)) != number],
    }


def _unit_length(activity: Array) -> Array:
    return activity / np.maximum(np.linalg.norm(activity, axis=1, keepdims=True), 1e-30)


def _settle(code: ScalarCode, recalled: Array) -> tuple[float, float]:
    """Place of the bubble that a field forms on recalled activity, and that activity's spread."""
    if not recalled.any():
        return np.nan, np.nan
    field = NeuralField((code.neurons,))
    bubble = field.step(recalled / recalled.max(), SETTLING_STEPS)
    axis = np.linspace(0, 1, code.neurons)
    place = np.average(axis, weights=recalled * bubble)
    return float(place), float(np.sqrt(np.average((axis - place) ** 2, weights=recalled)))
