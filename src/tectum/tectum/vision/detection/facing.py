"""Which way a detection faces, from the features that found it."""

from collections.abc import Sequence

import numpy as np

from tectum.learn.ridge import Ridge
from tectum.records import SIDES, Array
from tectum.vision.detection.examples import Example, mirrored, relit
from tectum.vision.detection.features import Backbone, FeatureMaps
from tectum.vision.detection.hog import HogHead

TALL_GRIDS = ((10, 5), (8, 4), (5, 3), (5, 3), (2, 1))
LEAST_SAMPLES, VIEWS, MOST_FRAMES = 40, 6, 900
RIDGE = 5.0


class Facing:
    """One-against-all linear read-outs, over a box of the class's usual shape."""

    SAVED = ("weights", "aspect")

    def __init__(self, hog: HogHead | None) -> None:
        self.weights, self.aspect, self._hog = np.empty((0, len(SIDES)), np.float32), 1.0, hog

    def scores(self, feature_maps: FeatureMaps, boxes: Array) -> Array:
        return self._describe(feature_maps, boxes) @ self.weights[:-1] + self.weights[-1]

    def sides(self, feature_maps: FeatureMaps, boxes: Array, margin: float) -> list[str | None]:
        """None where the best side leads the next by less than `margin`, or nothing is learnt."""
        if not self.weights.size or not len(boxes):
            return [None] * len(boxes)
        scores = self.scores(feature_maps, boxes)
        leads = np.diff(np.sort(scores)[:, -2:])[:, 0]
        return [
            SIDES[n] if x >= margin else None for n, x in zip(scores.argmax(1), leads, strict=True)
        ]

    def learn(self, examples: Sequence[Example], backbone: Backbone) -> None:
        """Afresh, if enough boxes have a side. A mirror image swaps left and right."""
        sided = [x for x in examples if x.sides is not None and (x.sides >= 0).any()]
        known = [x.boxes[x.sides >= 0] for x in sided if x.sides is not None]
        if sum(map(len, known)) < LEAST_SAMPLES:
            return
        sizes = np.vstack(known)[:, 2:] - np.vstack(known)[:, :2]
        self.aspect = 1.3 * float(np.median(sizes[:, 0] / sizes[:, 1]))
        random, features, answers = np.random.default_rng(0), [], []
        for view in range(min(VIEWS, 2 * max(MOST_FRAMES // len(sided) // 2, 1))):
            for example, boxes in zip(sided, known, strict=True):
                assert example.sides is not None
                seen = Example(example.image, boxes)
                seen = mirrored(seen) if view % 2 else seen
                image = relit(seen.image, random) if view > 1 else seen.image
                jitter = random.normal(0, 1, boxes.shape) * (view > 1)
                features.append(self._describe(FeatureMaps(image, backbone), seen.boxes + jitter))
                answers.append(example.sides[example.sides >= 0] * (-1) ** view % len(SIDES))
        inputs, wanted = np.vstack(features), np.eye(len(SIDES))[np.concatenate(answers)]
        mean, ridge = inputs.mean(axis=0), Ridge(inputs.shape[1], len(SIDES), RIDGE)
        # Each side weighs the same, however rare; one that was never seen is never chosen.
        ridge.learn(inputs - mean, wanted / wanted.mean(axis=0).clip(0.02) / len(SIDES))
        self.weights = np.vstack([ridge.weights[:-1], ridge(-mean)])

    def _describe(self, feature_maps: FeatureMaps, boxes: Array) -> Array:
        if self._hog:
            return self._hog.describe(feature_maps.image, boxes)
        middle = (boxes[:, :2] + boxes[:, 2:]) / 2
        half = (boxes[:, 3:] - boxes[:, 1:2]) / 2 * (self.aspect, 1)
        grids = TALL_GRIDS if self.aspect < 1 else [(x, y) for y, x in TALL_GRIDS]
        return feature_maps.pooled(np.hstack([middle - half, middle + half]), grids, 0.05)
