"""PROPRE on a live stream of maps: an answer to every sample, before it is learnt."""

from dataclasses import dataclass

import numpy as np

from tectum.learn.answers import Answers
from tectum.learn.propre import Design, Propre
from tectum.learn.samples import Batch
from tectum.records import Array

LEAST_SAMPLES = 10
NO_BASIS = 0.8
"""Novelty from which nothing is predicted."""
REFRESH = 32
"""Samples between two renewals of the answers, once the first few and any new class are learnt."""


@dataclass(frozen=True)
class Outlook:
    """For each sample; NaN, or no activity, where there is no basis."""

    activity: Array
    """On the grid."""
    novelty: Array
    expected: Array
    """Numeric targets, or the probability of each class."""
    spreads: Array


class Predictor:
    SAVED = ("learner", "count")

    def __init__(self, design: Design, features: int, outputs: int) -> None:
        self.learner, self.count = Propre(design, features, outputs), 0
        self._answers: Answers | None = None
        self._answered_at, self._fault_rate = 0, 0.0

    def believes(self, surprising: Array) -> Array:
        """Which samples to learn: a passing surprise is a fault, and a lasting one is a change."""
        if surprising.size:
            self._fault_rate += 0.01 * (float(surprising.mean()) - self._fault_rate)
        return ~surprising | (self._fault_rate > 0.5)

    def learn(self, batch: Batch) -> None:
        if batch.size:
            if batch.labels.max() >= self.learner.classes:
                self._answers = None
            self.learner.learn(batch)
            self.count += batch.size

    def outlook(self, inputs: Array) -> Outlook:
        learner, rows = self.learner, np.flatnonzero(np.isfinite(inputs).all(axis=1))
        activity = np.zeros((len(inputs), learner.design.units))
        novelty = np.full(len(inputs), np.nan)
        expected, spreads = np.full((2, len(inputs), learner.outputs or learner.classes), np.nan)
        if self.count >= LEAST_SAMPLES and len(rows):
            if not self._answers or self.count - self._answered_at >= min(REFRESH, self.count // 8):
                self._answers, self._answered_at = Answers(learner, self._answers), self.count
            answers, given = self._answers, inputs[rows].astype("f4")
            activity[rows[:, None], answers.cells] = answers.layer.respond(given)
            novelty[rows] = answers.novelty(given)
            if learner.outputs:
                expected[rows], spreads[rows] = answers.values(given)
            else:
                expected[rows] = answers.probabilities(given)
            expected[novelty > NO_BASIS] = spreads[novelty > NO_BASIS] = np.nan
        return Outlook(activity.reshape(-1, *learner.design.shape), novelty, expected, spreads)
