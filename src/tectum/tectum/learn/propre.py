"""PROPRE: inputs are projected onto prototypes, and a read-out predicts from their activity.

The latest samples wait as they are. Each full batch of them goes into the read-out, and those that
were answered wrongly or unclearly stay in a short-term memory. Now and then that is replayed into
the map, and only then do prototypes move. Batches end at fixed places in the stream, so the result
does not depend on how the stream is cut into calls.
"""

import copy
from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.special import softmax

from tectum.errors import TectumError
from tectum.learn.device import Device, Tensor
from tectum.learn.drift import DriftAlarm
from tectum.learn.prototypes import Prototypes
from tectum.learn.readout import RunningSums, logistic_steps, sharpened
from tectum.learn.samples import Batch, Reservoir
from tectum.records import Array

BATCH = 256
GROWTH = 2
"""A replay is due when a class has this many times the samples that it had at the last."""
MATURE = 8
"""Samples for each of its units, from which a class is well known."""
MARGIN = 0.4
"""Lead of the right class's score, under which an answer is unclear."""
HARD_WEIGHT = 5.0
RIDGE = 0.1
STRANGE = np.exp(-2)
"""Activity of the winner, under which an input is like nothing seen."""

Adaptation = Literal["recruit", "kohonen"]
Readout = Literal["linear", "logistic"]


@dataclass(frozen=True)
class Design:
    """The choices that shape a learner; `PropreClassifier` explains each."""

    shape: tuple[int, int] = (10, 10)
    adaptation: Adaptation = "recruit"
    readout: Readout = "linear"
    horizon: float | None = None
    seed: int = 0
    device: str = "cpu"

    @property
    def units(self) -> int:
        return self.shape[0] * self.shape[1]


class Propre:
    """Classes are numbered from 0. With numeric `outputs` it is a regression, of one class."""

    SAVED = (
        *("pending", "short_term", "probes", "layer", "sums", "drift"),
        *("weights", "seen", "replayed", "centre", "error", "read"),
    )

    def __init__(self, design: Design, features: int, outputs: int = 0) -> None:
        self.design, self.device, self.outputs = design, Device(design.device), outputs
        like, seed = Batch.empty(features, outputs), design.seed
        self.pending = Reservoir(BATCH, like, seed)
        self.short_term = Reservoir(max(design.units, BATCH), like, seed)
        self.probes = Reservoir(min(max(design.units, BATCH), 4 * BATCH), like, seed)
        """An even draw of the past, to calibrate with and to carry the sums over a replay."""
        self.layer, self.drift = Prototypes(features, self.device), DriftAlarm()
        self.sums = RunningSums(0, 1 + outputs, self.device)
        self.weights = np.zeros((0, 1 + outputs))
        """The read-out that judges new samples. A linear one is solved anew at each replay."""
        self.seen, self.replayed = np.zeros(1), np.zeros(1)
        self.centre, self.error, self.read = np.zeros(outputs), 0.0, 0.0

    @property
    def classes(self) -> int:
        return len(self.seen)

    def learn(self, batch: Batch) -> None:
        if (classes := max(batch.labels.tolist()) + 1) > self.classes:
            self.add_classes(classes - self.classes)
        for _ in self.pending.fill(batch):
            self._digest()

    def settled(self) -> "Propre":
        """A copy, as if its batch ended now, so that the latest samples answer at once."""
        ahead = copy.deepcopy(self)
        if ahead.pending.size:
            ahead._digest()
        return ahead

    def forget(self, label: int) -> None:
        """Erase a class's prototypes and samples. Later classes move down by one."""
        for store in (self.pending, self.short_term, self.probes):
            store.drop_label(label)
        kept = self.layer.labels != label
        self.layer.keep(kept)
        self.sums.rebase(np.eye(len(kept))[:, kept])
        self.layer.votes, self.sums.moments, self.weights = (
            np.delete(x, label, axis=1)
            for x in (self.layer.votes, self.sums.moments, self.weights[kept])
        )
        self.seen, self.replayed = np.delete(self.seen, label), np.delete(self.replayed, label)

    def targets(self, batch: Batch) -> Array:
        """One column for each class, then the numeric targets."""
        return np.hstack(
            [batch.labels[:, None] == np.arange(self.classes), batch.values - self.centre]
        )

    def system(self) -> Array:
        """The left side of the linear read-out's equations."""
        return self.sums.gram + RIDGE * self.layer.overlap + 1e-5 * np.eye(len(self.layer))

    def solved(self) -> Array:
        if self.design.readout == "logistic":
            return self.weights
        return self.device.solve(self.system(), self.sums.moments)

    def scores(self, activity: Array, weights: Array) -> Array:
        if self.design.readout == "logistic":
            return softmax(sharpened(activity) @ weights, axis=1)
        return activity @ weights.astype(activity.dtype)

    def add_classes(self, count: int) -> None:
        if self.classes + count > self.design.units:
            raise TectumError(f"{self.classes + count} classes need as many units; enlarge shape")
        self.layer.votes, self.sums.moments, self.weights = (
            np.pad(x, ((0, 0), (0, count)))
            for x in (self.layer.votes, self.sums.moments, self.weights)
        )
        self.seen, self.replayed = np.pad(self.seen, (0, count)), np.pad(self.replayed, (0, count))

    def _digest(self) -> None:
        batch, layer = self.pending.batch, self.layer
        if not self.read:
            self.centre = batch.values.mean(axis=0)
        self.seen += np.bincount(batch.labels, minlength=self.classes)
        activity = layer.activity(layer.distances(batch.inputs))
        on_host = self.device.get(activity)
        hard = self._judge(batch, on_host)
        # Until a class has had its share of the units, each of its samples is worth one.
        young = self.replayed[batch.labels] < self.design.units / np.count_nonzero(self.seen)
        self.short_term.offer(batch.rows(hard | young))
        layer.attract(batch, on_host, hard, ~young)
        # The sums would keep nothing of samples that wake no prototype, as those of a ramp do.
        uncovered = np.count_nonzero(on_host.max(axis=1, initial=0) < STRANGE) > batch.size // 16
        if replaying := uncovered or self._replay_is_due():
            self._replay()
            activity = layer.activity(layer.distances(batch.inputs))
        self._read_out(batch, activity, hard)
        if replaying:
            self.weights = self.solved()
        self.probes.offer(batch)
        self.pending.clear()

    def _judge(self, batch: Batch, activity: Array) -> Array:
        """Which samples are answered wrongly or unclearly. The worst count towards drift."""
        if not activity.size:
            return np.ones(batch.size, bool)
        scores, rows = self.scores(activity, self.weights), np.arange(batch.size)
        if self.outputs:
            error = ((scores - self.targets(batch))[:, 1:] ** 2).sum(axis=1)
            hard, wrong = error > self.error, error > 6 * self.error
            self.error += (float(error.mean()) - self.error) * (0.25 if self.error else 1)
        else:
            own = scores[rows, batch.labels]
            scores[rows, batch.labels] = 0
            lead = own - scores.max(axis=1)
            hard, wrong = lead < MARGIN, lead <= 0
        strange = activity.max(axis=1) < STRANGE
        self.drift.note(wrong | strange)
        return hard | strange

    def _replay_is_due(self) -> bool:
        """Often while a class is new, and ever more rarely; at once when the stream has changed."""
        design, waited = self.design, (self.seen - self.replayed).sum()
        # Each replay blurs the sums a little, so a class that is well known stops asking for one.
        learning = self.replayed < MATURE * design.units / np.count_nonzero(self.seen)
        grown = (learning & (self.seen >= np.maximum(GROWTH * self.replayed, 1))).any()
        full = self.short_term.size == self.short_term.capacity
        urgent = full and (design.adaptation == "kohonen" or self.drift.raised)
        overdue = waited >= (design.horizon or 20 * self.replayed.sum())
        return bool(grown or urgent or overdue) and self.short_term.size > 0

    def _replay(self) -> None:
        layer, new, units = self.layer, self.short_term.batch, len(self.layer)
        past = np.vstack([layer.weights, self.probes.batch.inputs])
        before = layer.respond(past)
        if self.design.adaptation == "recruit":
            shares = layer.recruit(new, self.short_term.offered / new.size, self.design.units)
        else:
            shares = layer.self_organise(new, self.design.shape, self.design.seed)
        self.weights = shares @ np.pad(self.weights, ((0, new.size), (0, 0)))
        if self.design.readout == "linear":
            self._carry_sums(before.astype(float), layer.respond(past).astype(float), units)
        else:
            self.sums.rebase(np.zeros((units, len(layer))))
        self.short_term.clear()
        self.replayed = self.seen.copy()

    def _carry_sums(self, before: Array, after: Array, units: int) -> None:
        """Read what the new units would have answered to all past samples off the old units.

        Both give their activity for the old prototypes, then for the probes.
        """
        products = self.device.products
        system = products(before, before) + 1e-4 * before[:units] + 1e-7 * np.eye(units)
        mixing = self.device.solve(system, products(before, after))
        self.sums.rebase(mixing)
        # What the old units cannot tell is not assumed to be zero.
        unexplained = (after[units:] - products(before[units:].T, mixing)).astype("f4")
        doubt = self.read / max(len(unexplained), 1)
        self.sums.gram = self.sums.gram + doubt * products(unexplained, unexplained)

    def _read_out(self, batch: Batch, activity: Tensor, hard: Array) -> None:
        if self.design.horizon:
            retained = float(np.exp(-batch.size / self.design.horizon))
            self.sums.fade(retained)
            self.layer.fade(retained)
            self.read *= retained
        targets = self.targets(batch)
        if self.design.readout == "logistic":
            logistic_steps(self.weights, sharpened(self.device.get(activity)), targets)
        else:
            # Stressing hard samples sharpens a border, but only if both its sides are in the batch.
            roots = np.where(hard & (np.ptp(batch.labels) > 0), HARD_WEIGHT**0.5, 1.0)[:, None]
            # They also make the sums float64, without which overlapping units cannot be told apart.
            self.sums.add(activity * self.device.put(roots), targets * roots)
        self.read += batch.size
