"""Naming a hand's posture, from one sensor or two."""

from collections.abc import Mapping, Sequence
from typing import Literal

import numpy as np
from scipy.special import expit

from tectum.learn.device import squared_distances
from tectum.records import UNKNOWN, Array
from tectum.vision.hands.classifiers import Classifier, Learner
from tectum.vision.hands.descriptors import describe, variations

Fusion = Literal["early", "late"]
DepthPatches = Mapping[int, Array]
"""Of one instant, by sensor."""
Evidence = dict[str, tuple[float, float]]
"""For each posture: its probability among the taught ones, and the hand's strangeness for it."""

STRANGE, STRANGE_SPREAD = 0.295, 0.03
NEAR_RIVAL, FAR_RIVAL, RIVALRY = 0.08, 0.3, 0.5


class Postures:
    """Each sensor has a classifier of its own, and for early fusion both have one together."""

    def __init__(self, learner: Learner, fusion: Fusion) -> None:
        self._learner, self._fusion = learner, fusion
        self._experts: dict[tuple[int, ...], tuple[Classifier, list[str]]] = {}

    def learn(self, examples: Sequence[tuple[str, DepthPatches]]) -> None:
        groups: dict[tuple[int, ...], list[tuple[str, Array]]] = {}
        for label, depth_patches in examples:
            varied = {
                n: np.array([*map(describe, variations(x))]) for n, x in depth_patches.items()
            }
            for sensors, samples in self._inputs(varied).items():
                groups.setdefault(sensors, []).append((label, samples))
        for sensors, group in groups.items():
            samples = np.vstack([x for _, x in group])
            if sensors not in self._experts:
                self._experts[sensors] = Classifier(self._learner, samples.shape[1]), []
            classifier, names = self._experts[sensors]
            names[:] = dict.fromkeys([*names, *(label for label, _ in group)])
            classifier.learn(samples, np.array([names.index(y) for y, x in group for _ in x]))

    def identify(self, depth_patches: DepthPatches) -> list[Evidence]:
        """What each classifier that can see this hand says."""
        inputs = self._inputs({n: describe(x) for n, x in depth_patches.items()})
        able = [sensors for sensors in inputs if sensors in self._experts]
        together = [x for x in able if len(x) > 1 and self._knows_all(x)]
        return [self._ask(x, inputs[x]) for x in together or [x for x in able if len(x) == 1]]

    def _knows_all(self, sensors: tuple[int, ...]) -> bool:
        return all({*names} <= {*self._experts[sensors][1]} for _, names in self._experts.values())

    def _inputs(self, described: Mapping[int, Array]) -> dict[tuple[int, ...], Array]:
        inputs: dict[tuple[int, ...], Array] = {(n,): x for n, x in described.items()}
        if self._fusion == "early" and len(described) > 1:
            inputs[0, 1] = np.hstack([described[0], described[1]]) * np.float32(0.5**0.5)
        return inputs

    def _ask(self, sensors: tuple[int, ...], sample: Array) -> Evidence:
        classifier, names = self._experts[sensors]
        gaps = np.full(len(names) + 1, FAR_RIVAL * 10)
        distances = squared_distances(sample[None], classifier.samples, classifier.norms)[0]
        np.minimum.at(gaps, classifier.labels, distances.astype(float))
        # A hand is the less strange, the farther it is from every other posture.
        nearest, second = np.sort(gaps)[:2]
        rivals = np.clip(np.where(gaps > nearest, nearest, second), NEAR_RIVAL, FAR_RIVAL)
        strangeness = (gaps / rivals**RIVALRY)[:-1].tolist()
        pairs = zip(classifier.probabilities(sample).tolist(), strangeness, strict=True)
        return dict(zip(names, pairs, strict=True))


def verdict(looks: Sequence[Evidence], *, reject: bool = True) -> tuple[str, float]:
    """Late fusion, over sensors and frames alike: the label or `unknown`, and its probability."""
    labels = list(dict.fromkeys(label for look in looks for label in look))
    if not labels:
        return UNKNOWN, 1.0
    table = np.array([[look.get(label, (np.nan, np.nan)) for label in labels] for look in looks])
    probabilities, strangeness = np.nanmean(table, axis=0).T
    best = int(probabilities.argmax())
    known = float(expit((STRANGE - strangeness[best]) / STRANGE_SPREAD))
    if reject and known < 0.5:
        return UNKNOWN, 1 - known
    return labels[best], known * float(probabilities[best] / probabilities.sum())
