"""Small stores of samples."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from tectum.records import Array


class Batch(NamedTuple):
    """Inputs with their classes and numeric targets. A regression has the one class 0."""

    inputs: Array
    labels: Array
    values: Array

    @classmethod
    def empty(cls, features: int, outputs: int = 0) -> "Batch":
        return cls(np.empty((0, features), "f4"), np.empty(0, np.int64), np.empty((0, outputs)))

    @property
    def size(self) -> int:
        return len(self.labels)

    def rows(self, which: Array | slice) -> "Batch":
        return Batch(self.inputs[which], self.labels[which], self.values[which])


class Reservoir:
    """An even draw of `capacity` from the samples offered; until it is full, all in order."""

    SAVED = ("offered", "size", "inputs", "labels", "values")

    def __init__(self, capacity: int, like: Batch, seed: int) -> None:
        self.capacity, self.seed, self.offered, self.size = capacity, seed, 0, 0
        self.inputs, self.labels, self.values = (
            np.zeros((capacity, *x.shape[1:]), x.dtype) for x in like
        )

    @property
    def _store(self) -> Batch:
        return Batch(self.inputs, self.labels, self.values)

    @property
    def batch(self) -> Batch:
        return self._store.rows(slice(self.size))

    def offer(self, batch: Batch) -> None:
        fitting = min(self.capacity - self.size, batch.size)
        free = slice(self.size, self.size + fitting)
        self.inputs[free], self.labels[free], self.values[free] = batch.rows(slice(fitting))
        if fitting < batch.size:
            random = np.random.default_rng((self.seed, self.offered))
            places = random.integers(self.offered + 1 + np.arange(fitting, batch.size))
            lucky = np.flatnonzero(places < self.capacity)
            for store, given in zip(self._store, batch, strict=True):
                store[places[lucky]] = given[fitting + lucky]
        self.size += fitting
        self.offered += batch.size

    def fill(self, batch: Batch) -> Iterator[None]:
        """Take the samples in order, pausing whenever full for the caller to empty it."""
        if self.size + batch.size < self.capacity:
            self.offer(batch)
            return
        start = 0
        while start < batch.size:
            part = batch.rows(slice(start, start + self.capacity - self.size))
            self.offer(part)
            start += part.size
            if self.size == self.capacity:
                yield

    def clear(self) -> None:
        self.size = self.offered = 0

    def drop_label(self, label: int) -> None:
        """Erase a class; those after it move down by one."""
        kept = self.batch.rows(self.batch.labels != label)
        offered = self.offered * kept.size // max(self.size, 1)
        self.inputs[:] = 0
        self.clear()
        self.offer(kept._replace(labels=kept.labels - (kept.labels > label)))
        self.offered = offered
