"""Learning that is gated by predictability."""

import numpy as np

from tectum.learn.hebbian import HebbianLink
from tectum.learn.kohonen import Sheet
from tectum.records import Array

MEMORY = 0.002
"""Rate of the link, and of the running mean that predictability is held against."""
MARGIN = 0.35
"""Share of the way from the usual predictability to 1 that a sample must reach."""
UNGATED_EPOCHS = 10
"""Samples for each unit that are all learnt: nothing can be predicted before there is a map."""


class GatedSheet:
    """A sheet that learns a sample only if a reference predicts it better than usual.

    A Hebbian link recalls the sheet's activity from the reference, and the prototypes turn that
    into an expected input. Comparing there, and not on the sheet, matters: a class that is down to
    one neuron has a perfectly predictable activity, and would win its neurons back.
    """

    SAVED: tuple[str, ...] = ("sheet", "link", "usual", "seen")

    def __init__(self, sheet: Sheet, reference_width: int) -> None:
        self.sheet = sheet
        self.link = HebbianLink(reference_width, len(sheet.weights), MEMORY, MEMORY)
        self.usual, self.seen = 0.0, 0

    def start_at(self, sample: Array, reference: Array, seed: int) -> None:
        self.sheet.start_at(sample, seed)

    def as_reference(self, given: Array) -> Array:
        return given

    def activity(self, samples: Array) -> Array:
        """Highest at the winner, and gone at twice its squared distance."""
        distances = self.sheet.distances(samples)
        return (
            np.maximum(
                2 - distances / np.maximum(distances.min(axis=1, keepdims=True), 1e-12), 0
            ).clip(0, 1)
            ** 4
        )

    def predictability(self, samples: Array, references: Array) -> Array:
        expected = self.link.forward(references) @ self.sheet.weights
        lengths = np.linalg.norm(expected, axis=1) * np.linalg.norm(samples, axis=1)
        return ((expected * samples).sum(axis=1) / np.maximum(lengths, 1e-300)).clip(0, 1)

    def learn(self, samples: Array, references: Array) -> None:
        for row in range(len(samples)):
            sample = samples[row : row + 1]
            self.step(sample, self.activity(sample), references[row : row + 1])

    def step(self, sample: Array, activity: Array, reference: Array) -> None:
        predictability = float(self.predictability(sample, reference)[0])
        self.seen += 1
        self.link.learn(reference, activity / max(activity.sum(), 1e-12))
        if self.seen == UNGATED_EPOCHS * activity.size:
            self.sheet.steps = 0  # a wide radius again, or the neurons left idle would never move
        expected = predictability > self.usual + MARGIN * (1 - self.usual)
        if expected or self.seen <= UNGATED_EPOCHS * activity.size:
            self.sheet.learn(sample)
        self.usual += (predictability - self.usual) * max(MEMORY, 1 / self.seen)


class MutualSheets(GatedSheet):
    """Two gated sheets, each with the other's activity as its reference."""

    SAVED = (*GatedSheet.SAVED, "other")

    def __init__(self, sheet: Sheet, other: Sheet) -> None:
        super().__init__(sheet, len(other.weights))
        self.other = GatedSheet(other, len(sheet.weights))

    def start_at(self, sample: Array, reference: Array, seed: int) -> None:
        self.sheet.start_at(sample, seed)
        self.other.sheet.start_at(reference, seed + 1)

    def as_reference(self, given: Array) -> Array:
        return self.other.activity(given)

    def learn(self, samples: Array, references: Array) -> None:
        for row in range(len(samples)):
            own, other = samples[row : row + 1], references[row : row + 1]
            own_activity, other_activity = self.activity(own), self.other.activity(other)
            self.step(own, own_activity, other_activity)
            self.other.step(other, other_activity, own_activity)
