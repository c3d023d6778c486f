"""The hidden layer of PROPRE: prototypes, their activity, and the two ways in which they adapt."""

import numpy as np
from scipy.sparse import csr_array

from tectum._util.compiled import kernel
from tectum.learn.device import Device, Tensor, squared_distances
from tectum.learn.kohonen import Schedule, Sheet
from tectum.learn.merging import merge_groups
from tectum.learn.samples import Batch
from tectum.records import Array

EASY_PULL = 0.1
"""Of a sample that was answered rightly and clearly; any other pulls with 1."""
NEIGHBOUR, REACH = 8, 1.3
"""Activity falls to 1/e at REACH times the usual squared distance to that nearest neighbour."""


class Prototypes:
    """They stand still between two replays, so that a read-out's sums stay valid."""

    SAVED = ("weights", "votes", "masses", "pulls", "pulled", "bandwidth", "steps")

    def __init__(self, features: int, device: Device) -> None:
        self.device = device
        self.votes = np.zeros((0, 1))
        """The samples of each class that each unit stands for."""
        self.masses: Array = np.zeros(0)
        self.pulls: Array = np.zeros((0, features))
        self.pulled = np.zeros(0)
        self.weights, self.bandwidth, self.steps = np.zeros((0, features), "f4"), 1.0, 0

    def __len__(self) -> int:
        return len(self.weights)

    @property
    def weights(self) -> Array:
        return self._weights

    @weights.setter
    def weights(self, weights: Array) -> None:
        self._weights = weights.astype("f4")
        # Far from zero, float32 would lose the differences between squares.
        centre = self._weights.sum(axis=0) / max(len(weights), 1)
        self._centre, self._centred = (
            self.device.put(centre),
            self.device.put(self._weights - centre),
        )
        self._norms = (self._centred * self._centred).sum(1)
        self._among = self.device.get(self.distances(self._weights))
        np.fill_diagonal(self._among, 0)

    @property
    def labels(self) -> Array:
        return self.votes.argmax(axis=1)

    @property
    def overlap(self) -> Array:
        """Each unit's activity for each prototype."""
        return np.exp(-np.minimum(self._among / self.bandwidth, 30), dtype=float)

    def distances(self, inputs: Array) -> Tensor:
        return squared_distances(
            self.device.put_inputs(inputs) - self._centre, self._centred, self._norms
        )

    def activity(self, distances: Tensor) -> Tensor:
        # Products of still fainter activities would be denormal numbers, which are slow.
        return self.device.xp.exp((distances * (-1 / self.bandwidth)).clip(-30, None))

    def respond(self, inputs: Array) -> Array:
        return self.device.get(self.activity(self.distances(inputs)))

    def attract(self, batch: Batch, activity: Array, hard: Array, counted: Array) -> None:
        """Let the counted samples pull at their class's nearest unit, until the next replay."""
        winners = _most_active_own(activity, self.labels, batch.labels)
        if not len(rows := np.flatnonzero(counted & (winners >= 0))):
            return
        np.add.at(self.votes, (winners[rows], batch.labels[rows]), 1)
        strength = np.where(hard[rows], 1, EASY_PULL)
        _pull(self.pulls, self.pulled, winners[rows], rows, strength, batch.inputs)

    def recruit(self, new: Batch, stands_for: float, units: int) -> Array:
        """Apply the pulls, give each new sample a unit, and merge the least missed down to `units`.

        Gives each unit's share in what it was made of: the old units, then the new samples.
        """
        masses = self.masses + self.pulled
        moved = (self.weights * self.masses[:, None] + self.pulls) / masses[:, None]
        points = np.vstack([moved.astype("f4"), new.inputs])
        masses = np.concatenate([masses, np.full(new.size, stands_for)])
        votes = np.vstack([self.votes, new.labels[:, None] == np.arange(self.votes.shape[1])])
        labels = votes.argmax(axis=1)
        # A class that has had few samples is no less worth its units.
        worth = masses / np.bincount(labels, masses)[labels]
        groups = merge_groups(points - points.mean(axis=0), worth, labels, units)
        members = (groups, np.arange(len(groups)))
        self.masses = np.bincount(groups, masses)
        self.votes = csr_array((masses > 0, members)) @ votes
        shares = csr_array((masses / self.masses[groups], members))
        self._settle(shares @ points)
        return shares

    def self_organise(self, new: Batch, shape: tuple[int, int], seed: int) -> Array:
        """The paper's rule: Kohonen's update round each sample's winner. Gives shares too."""
        units, old = shape[0] * shape[1], len(self)
        fresh = new.inputs[np.random.default_rng(seed).choice(new.size, units - old)]
        rate, radius = Schedule(0.5, 0.1, units), Schedule(max(shape) / 4, 0.4, units)
        sheet = Sheet(shape, np.vstack([self.weights, fresh]), rate, radius)
        sheet.steps, self.steps = self.steps, self.steps + new.size
        sheet.learn(new.inputs)
        distances = sheet.distances(new.inputs)
        self.votes, self.masses = np.pad(self.votes / 2, ((0, units - old), (0, 0))), np.ones(units)
        np.add.at(self.votes, (distances.argmin(axis=1), new.labels), 1)
        self.votes[np.arange(units), new.labels[distances.argmin(axis=0)]] += 0.01
        self._settle(sheet.weights)
        return np.eye(units, old + new.size) * (np.arange(units) < old)[:, None]

    def keep(self, kept: Array) -> None:
        self.votes = self.votes[kept]
        self.masses = self.masses[kept]
        self.weights = self.weights[kept]
        self.pulls, self.pulled = self.pulls[kept], self.pulled[kept]

    def fade(self, share: float) -> None:
        self.masses = np.maximum(self.masses * share, 1e-6)
        self.votes = self.votes * np.where(self.votes.sum(axis=1, keepdims=True) > 1e-6, share, 1)

    def _settle(self, weights: Array) -> None:
        self.weights = weights
        self.pulls, self.pulled = np.zeros(weights.shape), np.zeros(len(weights))
        rank = min(NEIGHBOUR, len(weights) // 2)
        reach = max(
            np.partition(self._among, rank, axis=1)[:, rank].mean(), 1e-3 * self._among.mean()
        )
        self.bandwidth = REACH * float(reach) or 1.0


@kernel("(f4[:, ::1], i8[::1], i8[::1])", checked=True)
def _most_active_own(activity: Array, unit_labels: Array, labels: Array) -> Array:
    winners = np.full(len(labels), -1)
    for row in range(len(labels)):
        most = np.float32(0)
        for unit in range(len(unit_labels)):
            if activity[row, unit] > most and unit_labels[unit] == labels[row]:
                winners[row], most = unit, activity[row, unit]
    return winners


@kernel("(f8[:, ::1], f8[::1], i8[::1], i8[::1], f8[::1], f4[:, ::1])", checked=True)
def _pull(
    pulls: Array, pulled: Array, units: Array, rows: Array, strength: Array, inputs: Array
) -> None:
    for k in range(len(rows)):
        pulled[units[k]] += strength[k]
        total, sample = pulls[units[k]], inputs[rows[k]]
        for feature in range(len(sample)):
            total[feature] += strength[k] * sample[feature]
