"""Deep PROPRE: patch maps under a linear read-out, or under a second map."""

import copy
from functools import cached_property

import numpy as np
from scipy.special import softmax

from tectum.errors import TectumError
from tectum.learn.answers import Answers, in_chunks
from tectum.learn.patches import PatchLayer
from tectum.learn.propre import Design, Propre
from tectum.learn.readout import RunningSums, balance, fit_sharpness, held_out
from tectum.learn.samples import Batch, Reservoir
from tectum.records import Array

BATCH = 2048
PROBES = 512
RIDGE = 0.0002
"""For each feature."""
MAX_FEATURES = 16_000


class Deep:
    """The first batch of images shapes the patch maps. With `top`, a flat PROPRE reads them."""

    def __init__(self, layer: PatchLayer, pixels: int, seed: int, top: Design | None) -> None:
        if layer.features > MAX_FEATURES:
            raise TectumError(
                f"{layer.features} features are over the limit of {MAX_FEATURES}; "
                "choose a smaller shape or pooling"
            )
        self.layer, self.seed, self.device = layer, seed, layer.device
        self.pending, self.probes = (
            Reservoir(n, Batch.empty(pixels), seed) for n in (BATCH, PROBES)
        )
        self.top = Propre(top, layer.features) if top else None
        self.sums = RunningSums(0 if top else layer.features, 1, self.device)
        self.seen = np.zeros(1)
        self.SAVED = ("layer", "pending", "probes", "sums", "seen", *(["top"] if top else []))

    def learn(self, batch: Batch) -> None:
        added = max(int(batch.labels.max()) + 1 - len(self.seen), 0)
        if self.top and added:
            self.top.add_classes(added)
        self.seen = np.pad(self.seen, (0, added))
        self.sums.moments = np.pad(self.sums.moments, ((0, 0), (0, added)))
        for _ in self.pending.fill(batch):
            self._digest()

    def settled(self) -> "Deep":
        if not self.pending.size:
            return self
        ahead = copy.deepcopy(self)
        ahead._digest()
        return ahead

    def forget(self, label: int) -> None:
        for store in (self.pending, self.probes):
            store.drop_label(label)
        self.seen = np.delete(self.seen, label)
        self.sums.moments = np.delete(self.sums.moments, label, axis=1)
        if self.top:
            self.top.forget(label)

    def targets(self, labels: Array) -> Array:
        return (labels[:, None] == np.arange(len(self.seen))).astype(float)

    def _digest(self) -> None:
        batch = self.pending.batch
        if not self.layer.scale:
            self.layer.learn(batch.inputs, self.seed)
        features = self.layer.describe(batch.inputs)
        if self.top:
            self.top.learn(batch._replace(inputs=self.device.get(features)))
        else:
            self.sums.add(features, self.targets(batch.labels))
        self.seen += np.bincount(batch.labels, minlength=len(self.seen))
        self.probes.offer(batch)
        self.pending.clear()


class DeepAnswers:
    """Valid until the learner learns again."""

    def __init__(self, learner: Deep) -> None:
        self.learner = learner.settled()
        self._top = Answers(self.learner.top) if self.learner.top else None
        self._gains = balance(self.learner.seen)

    def features(self, images: Array) -> Array:
        return self.learner.device.get(self.learner.layer.describe(images))

    def classify(self, images: Array, *, cascaded: bool = False) -> Array:
        if top := self._top:
            return in_chunks(lambda x: top.classify(self.features(x), cascaded=cascaded), images)
        return self._scores(images).argmax(axis=1)

    def probabilities(self, images: Array) -> Array:
        if top := self._top:
            return in_chunks(lambda x: top.probabilities(self.features(x)), images)
        return softmax(self._sharpness * self._scores(images), axis=1)

    def novelty(self, images: Array) -> Array:
        if top := self._top:
            return in_chunks(lambda x: top.novelty(self.features(x)), images)
        return 1 - self._scores(images).max(axis=1).clip(0, 1)

    def _scores(self, images: Array) -> Array:
        return in_chunks(lambda x: self.features(x) @ self._weights, images) * self._gains

    def _system(self) -> Array:
        system = self.learner.sums.gram.copy()
        system[np.diag_indices_from(system)] += RIDGE * len(system)
        return system

    @cached_property
    def _weights(self) -> Array:
        return self.learner.device.solve(self._system(), self.learner.sums.moments).astype("f4")

    @cached_property
    def _sharpness(self) -> float:
        learner, probes = self.learner, self.learner.probes.batch
        if not probes.size:
            return 1.0
        features, targets = self.features(probes.inputs), learner.targets(probes.labels)
        scores = held_out(self._system(), self._weights, features, targets, learner.device)
        return fit_sharpness(scores * self._gains, probes.labels)
