"""Naming a view from the taught ones. It is a cache: the same views give it in any order."""

from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
from scipy.special import log_expit, softmax

from tectum.learn.answers import Answers
from tectum.learn.device import squared_distances
from tectum.learn.propre import Design, Propre
from tectum.learn.samples import Batch
from tectum.records import Array
from tectum.vision.recognition.cues import CUES, Description

Learner = Literal["propre", "mlp"]
Evidence = dict[str, float]
"""Log-odds of a view's likeliest labels, against all others and `unknown`."""

SHORTLIST, LISTED = 128, 3
"""The nearest views that are compared closely, and the labels that get evidence."""
PROBES = 256
WHITENING_FLOOR = 0.0003
FAR = 9.0
STRANGE, STRANGE_SPREAD = 0.57, 0.04
"""The strangeness at which known and unknown are equally likely, and how quickly that changes."""
NEAR_RIVAL, FAR_RIVAL, RIVALRY = 0.35, 0.8, 0.6
ALIKE = 0.2


class _Column:
    """One cue of all taught views."""

    def __init__(self, cue: str, descriptions: Sequence[Description], labels: Array) -> None:
        self.has = np.array([cue in x for x in descriptions])
        blank = np.zeros_like(next(x[cue] for x in descriptions if cue in x))
        self.raw = np.array([x.get(cue, blank) for x in descriptions])
        self.norms = (self.raw**2).sum(axis=1)
        counts = np.bincount(labels, self.has)
        rows = np.flatnonzero(self.has & (counts[labels] > 1))
        probes = rows[:: 1 + len(rows) // PROBES]
        self.weight = CUES[cue].trust * self._reliability(probes, labels)

        # What varies between the views of one object says little of which object it is.
        means = np.zeros((len(counts), len(blank)), np.float32)
        np.add.at(means, labels, self.raw)
        self._changes = self.raw[probes] - (means / np.maximum(counts, 1)[:, None])[
            labels[probes]
        ].astype("f4")
        spreads, self._mixing = np.linalg.eigh((self._changes @ self._changes.T).astype(float))
        kept = 1 / np.sqrt(1 + spreads.clip(0) / (WHITENING_FLOOR * max(len(probes), 1)))
        self._damping = (1 - kept) / np.maximum(spreads, 1e-6)
        self.whitened = self.whiten(self.raw)

    def whiten(self, raw: Array) -> Array:
        shares = (raw @ self._changes.T) @ self._mixing * self._damping @ self._mixing.T
        return raw - shares.astype("f4") @ self._changes

    def _reliability(self, probes: Array, labels: Array) -> float:
        """How often a taught view's nearest other view is of the same object, squared."""
        distances = squared_distances(self.raw[probes], self.raw, self.norms)
        distances[:, ~self.has] = distances[np.arange(len(probes)), probes] = np.inf
        hits = np.count_nonzero(labels[distances.argmin(axis=1)] == labels[probes])
        return float((hits + 3) / (len(probes) + 3)) ** 2


class Gallery:
    """The nearest views, by all cues that both sides have, are a PROPRE's short-term memory."""

    def __init__(
        self, taught: Sequence[tuple[str, Description]], learner: Learner = "propre"
    ) -> None:
        taught = sorted(
            taught, key=lambda x: (x[0], [x[1][cue][:8].tolist() for cue in sorted(x[1])])
        )
        self.names = list(dict.fromkeys(label for label, _ in taught))
        numbers = {name: number for number, name in enumerate(self.names)}
        self._labels = np.array([numbers[label] for label, _ in taught], np.int64)
        descriptions, self._learner = [x for _, x in taught], learner
        present = [cue for cue in CUES if any(cue in x for x in descriptions)]
        self._columns = {cue: _Column(cue, descriptions, self._labels) for cue in present}
        self._networks: dict[tuple[str, ...], Any] = {}

    @property
    def weights(self) -> dict[str, float]:
        return {cue: column.weight for cue, column in self._columns.items()}

    def identify(self, description: Description) -> Evidence:
        """Open-set recognition: a label's probability is that of the view being known at all,
        times that of the label among the known."""
        gaps = self._gaps(description)
        if not len(near := np.flatnonzero(gaps < FAR)):
            return {}
        shortlist = near[np.argsort(gaps[near], kind="stable")[:SHORTLIST]]
        if self._learner == "propre" or len(self.names) == 1:
            classes, probabilities = self._propre(description, shortlist)
        else:
            classes, probabilities = self._mlp(description)
        evidence = {}
        for place in np.argsort(-probabilities, kind="stable")[:LISTED]:
            known = _log_known(gaps, self._labels == classes[place])
            evidence[self.names[classes[place]]] = _as_logit(
                known + _log_lead(probabilities, place)
            )
        return evidence

    def alike(self, description: Description, within: float = ALIKE) -> set[str]:
        """The objects that a view is very like."""
        return {self.names[n] for n in self._labels[self._gaps(description) < within]}

    def _gaps(self, description: Description) -> Array:
        total, weights = np.zeros((2, len(self._labels)))
        for cue, column in self._columns.items():
            if cue in description:
                distances = squared_distances(description[cue][None], column.raw, column.norms)[0]
                total += column.weight * column.has * np.minimum(distances, FAR / 2)
                weights += column.weight * column.has
        return np.divide(total, weights, out=np.full(len(total), FAR), where=weights > 0)

    def _propre(self, description: Description, near: Array) -> tuple[Array, Array]:
        classes, labels = np.unique(self._labels[near], return_inverse=True)
        if len(classes) == 1:
            return classes, np.ones(1)
        total, weights = np.zeros((2, len(near) + 1, len(near) + 1))
        for cue, column in self._columns.items():
            if cue in description:
                points = np.vstack([column.whitened[near], column.whiten(description[cue][None])])
                has = np.append(column.has[near], True)
                total += column.weight * np.outer(has, has) * squared_distances(points, points)
                weights += column.weight * np.outer(has, has)
        points = _embedded(np.divide(total, weights, out=np.ones_like(total), where=weights > 0))
        learner = Propre(Design((1, len(near))), points.shape[1])
        learner.learn(Batch(points[:-1], labels, np.empty((len(near), 0))))
        return classes, softmax(10 * Answers(learner).outputs(points[-1:])[0])

    def _mlp(self, description: Description) -> tuple[Array, Array]:
        """The paper's fusion: one perceptron on the joined cues, trained anew after each
        teaching."""
        from sklearn.neural_network import MLPClassifier

        columns = {cue: x for cue, x in self._columns.items() if cue in description and x.has.all()}
        if not columns:
            return np.unique(self._labels), np.ones(len(self.names))
        if (cues := tuple(columns)) not in self._networks:
            joined = np.hstack([3 * x.weight**0.5 * x.raw for x in columns.values()])
            self._networks[cues] = MLPClassifier((64,), solver="lbfgs", random_state=0).fit(
                joined, self._labels
            )
        query = np.hstack([3 * x.weight**0.5 * description[cue] for cue, x in columns.items()])
        return self._networks[cues].classes_, self._networks[cues].predict_proba(query[None])[0]


def _log_known(gaps: Array, own: Array) -> float:
    """The log-probability that a view shows the object whose views are `own`, and no untaught one.

    It is a logistic function of a ratio test (Lowe): the gap to the object, over that to its
    nearest rival. The rival is bounded and damped, as a memory may hold one object or hundreds.
    """
    rival = np.clip(gaps[~own].min(initial=FAR), NEAR_RIVAL, FAR_RIVAL)
    strangeness = gaps[own].min() / rival**RIVALRY
    return float(log_expit((STRANGE - strangeness) / STRANGE_SPREAD))


def _log_lead(probabilities: Array, place: int) -> float:
    """Of one class against its best rival alone: the likeliest wins even without a majority."""
    own, rival = probabilities[place], np.delete(probabilities, place).max(initial=0)
    return float(np.log(max(own / (own + rival), 1e-9)))


def _as_logit(log_probability: float) -> float:
    return float(log_probability - np.log(max(-np.expm1(log_probability), 1e-4)))


def _embedded(gaps: Array) -> Array:
    """Points with these squared distances, as nearly as there are any."""
    centred = gaps - gaps.mean(axis=0) - gaps.mean(axis=1, keepdims=True) + gaps.mean()
    spreads, axes = np.linalg.eigh(-centred / 2)
    return (axes * np.sqrt(spreads.clip(0))).astype(np.float32)
