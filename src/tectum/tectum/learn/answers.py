"""What a PROPRE learner says of inputs: classes, numbers, densities and novelty."""

from collections.abc import Callable
from functools import cached_property

import numpy as np
from scipy.special import logsumexp, softmax

from tectum.learn.propre import Propre
from tectum.learn.readout import balance, fit_sharpness, held_out
from tectum.learn.topology import Cascade, lay_out
from tectum.records import Array

CHUNK = 2048
RIVALS = 3
CLEAR = 0.7
"""The winner's squared distance over another class's nearest, under which a cascade stops early."""
REMOTENESS = 0.25
"""Share of novelty that comes from distance alone."""


def in_chunks(answer: Callable[[Array], Array], inputs: Array, size: int = CHUNK) -> Array:
    return np.concatenate([answer(inputs[i : i + size]) for i in range(0, len(inputs), size)])


class Answers:
    """Those of a learner as it stands now. Each part is worked out when it is first needed."""

    def __init__(self, learner: Propre, earlier: "Answers | None" = None) -> None:
        self.learner = learner.settled()
        self.layer, self._get = self.learner.layer, self.learner.device.get
        if earlier and np.array_equal(earlier.layer.weights, self.layer.weights):
            self.cells = earlier.cells
        self._gains = balance(self.learner.seen)

    @cached_property
    def weights(self) -> Array:
        return self.learner.solved()

    @cached_property
    def cells(self) -> Array:
        """Each prototype's place on the grid."""
        design = self.learner.design
        ordered = design.adaptation == "kohonen" and len(self.layer) == design.units
        return np.arange(design.units) if ordered else lay_out(self.layer.weights, design.shape)

    @cached_property
    def cascade(self) -> Cascade:
        return Cascade(self.layer.weights, self.cells, self.learner.design.shape)

    def distances(self, inputs: Array) -> Array:
        return self._get(self.layer.distances(inputs))

    def outputs(self, inputs: Array) -> Array:
        """The read-out: a score for each class, then the numeric targets less their centre."""
        return in_chunks(lambda x: self.learner.scores(self.layer.respond(x), self.weights), inputs)

    def classify(self, inputs: Array, *, cascaded: bool = False) -> Array:
        """With the cascade, only the inputs between two classes meet all units and the read-out."""
        if not cascaded:
            return (self.outputs(inputs) * self._gains).argmax(axis=1)
        units, distances = self.cascade.nearest(inputs, RIVALS)
        labels = self.layer.labels[units]
        classes = labels[:, 0].copy()
        rival = np.where(labels == classes[:, None], np.inf, distances).min(axis=1)
        if (unclear := distances[:, 0] > CLEAR * rival).any():
            classes[unclear] = self.classify(inputs[unclear])
        return classes

    def probabilities(self, inputs: Array) -> Array:
        return softmax(self._sharpness * self._gains * self.outputs(inputs), axis=1)

    def values(self, inputs: Array) -> tuple[Array, Array]:
        """Numeric targets, and a standard deviation that grows away from the prototypes."""
        learner, probes = self.learner, self.learner.probes.batch
        error = np.mean((self._held_out - learner.targets(probes))[:, 1:] ** 2, axis=0)
        outputs = self.outputs(inputs)
        # The first output was taught to be 1 wherever there was a sample.
        strange = (1 - outputs[:, :1]).clip(-1, 1) ** 2
        return outputs[:, 1:] + learner.centre, np.sqrt(error + strange * probes.values.var(axis=0))

    def novelty(self, inputs: Array) -> Array:
        """From 0 to 1: no class's score is high, and no prototype is near."""

        def of_chunk(chunk: Array) -> Array:
            activity = self.layer.respond(chunk)
            scores = self.learner.scores(activity, self.weights)[:, : self.learner.classes]
            claimed = (scores * self._gains).max(axis=1).clip(0, 1)
            return 1 - (1 - REMOTENESS) * claimed - REMOTENESS * activity.max(axis=1)

        return in_chunks(of_chunk, inputs)

    def log_likelihoods(self, inputs: Array) -> Array:
        """log p(input | class): a round Gaussian on each prototype, weighted by its votes."""
        shares = self.layer.votes / np.maximum(self.layer.votes.sum(axis=0), 1e-300)
        constant = inputs.shape[1] / 2 * np.log(2 * np.pi * self._variance)

        def of_chunk(chunk: Array) -> Array:
            exponents = self.distances(chunk).astype(float) / (-2 * self._variance)
            columns = [logsumexp(exponents[:, x > 0], axis=1, b=x[x > 0]) for x in shares.T]
            return np.column_stack(columns) - constant

        return in_chunks(of_chunk, inputs)

    def log_density(self, inputs: Array) -> Array:
        seen = self.learner.seen
        return logsumexp(self.log_likelihoods(inputs), axis=1, b=seen / seen.sum())

    def draw(self, label: int, count: int, noise: float, random: np.random.Generator) -> Array:
        votes = self.layer.votes[:, label]
        chosen = self.layer.weights[random.choice(len(votes), count, p=votes / votes.sum())]
        return chosen + noise * np.sqrt(self._variance) * random.normal(size=chosen.shape)

    @cached_property
    def _variance(self) -> float:
        """Of each feature round its prototype. While samples are their own prototypes, a guess."""
        probes = self.learner.probes.batch.inputs
        error = self.distances(probes).min(axis=1).mean() if len(probes) else 0.0
        return max(float(error), 0.05 * self.layer.bandwidth) / probes.shape[1]

    @cached_property
    def _held_out(self) -> Array:
        learner, probes = self.learner, self.learner.probes.batch
        activity = self.layer.respond(probes.inputs)
        if learner.design.readout == "logistic":
            return learner.scores(activity, self.weights)
        return held_out(
            learner.system(), self.weights, activity, learner.targets(probes), learner.device
        )

    @cached_property
    def _sharpness(self) -> float:
        return fit_sharpness(self._held_out * self._gains, self.learner.probes.batch.labels)
