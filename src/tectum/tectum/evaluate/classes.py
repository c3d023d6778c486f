"""Which true boxes count for a class."""

import unicodedata
from collections.abc import Iterable, Sequence
from itertools import product
from typing import NamedTuple

import numpy as np

from tectum.evaluate.ranking import Ranking
from tectum.geometry.boxes import as_array
from tectum.io.labels.boxes import BYSTANDER, DONT_CARE, Annotation, Annotations
from tectum.records import Array, Object

LOOK_ALIKES = {
    "car": ("van", "truck"),
    "person": ("person_sitting", "cyclist", BYSTANDER),
}
"""Neither the class nor background."""


def class_of(label: str) -> str:
    """KITTI's pedestrian is everyone else's person."""
    label = unicodedata.normalize("NFC", label.lower())
    return "person" if label == "pedestrian" else label


class Truth(NamedTuple):
    counted: Array
    spared: Array
    """Hard ones, and look-alikes."""
    unlabelled: Array


def truth_of(label: str, annotations: Sequence[Annotation]) -> Truth:
    wanted, groups = class_of(label), ([], [], [])  # type: ignore[var-annotated]
    for entry in annotations:
        name = class_of(entry.object.label)
        if name == wanted and entry.scored and not entry.hard:
            groups[0].append(entry.object.box)
        elif name in (wanted, *LOOK_ALIKES.get(wanted, ())):
            groups[1].append(entry.object.box)
        elif name == DONT_CARE:
            groups[2].append(entry.object.box)
    return Truth(*map(as_array, groups))


def rankings(
    frames: Iterable[tuple[int, Sequence[Object]]], annotations: Annotations
) -> dict[str, Ranking]:
    """Of each class that was both found and labelled."""
    found = dict(frames)
    labelled = {class_of(x.object.label) for n in found for x in annotations.get(n, ())}
    labels = sorted({class_of(x.label) for objects in found.values() for x in objects} & labelled)
    result = {label: Ranking() for label in labels}
    for label, (frame, objects) in product(labels, found.items()):
        own = [x for x in objects if class_of(x.label) == label]
        scores = np.array([x.score for x in own])
        truth = truth_of(label, annotations.get(frame, ()))
        result[label].add(as_array([x.box for x in own]), scores, *truth)
    return {label: ranking for label, ranking in result.items() if ranking.true and ranking.scores}
