"""From examples to a finished detector."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from importlib.util import find_spec
from typing import TypeVar

import cv2
import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from tectum._util.progress import Progress
from tectum.errors import TectumError
from tectum.evaluate.ranking import Ranking, matched
from tectum.geometry.boxes import intersections
from tectum.records import Array
from tectum.vision.context.static import StaticContext
from tectum.vision.detection.conv import ConvHead
from tectum.vision.detection.detector import Detector, Head, Kind
from tectum.vision.detection.examples import Example, flipped
from tectum.vision.detection.facing import Facing
from tectum.vision.detection.features import Backbone, FeatureMaps
from tectum.vision.detection.hog import HogHead, train_hog
from tectum.vision.detection.propre import PropreHead
from tectum.vision.detection.selection import Cells, consensus, select
from tectum.vision.quantities import lens_of
from tectum.workflows.train.dataset import Sample

STEPS_A_BOX, LEAST_STEPS, MOST_STEPS = 16, 2000, 8000
ROUND_STEPS = 2000
VIEWS, ROUND_VIEWS = 400, 200
ZOOMS = (0.65, 1.25)
CONTEXT_FRAMES = 100

Item = TypeVar("Item")


@dataclass(frozen=True)
class Fitter:
    kind: Kind
    backbone: Backbone
    effort: float
    progress: Progress

    def __post_init__(self) -> None:
        if self.kind == "conv" and not find_spec("torch"):
            raise TectumError(
                "the conv detector is trained with PyTorch; install Tectum with the extra 'train', "
                "or choose --kind propre"
            )

    def head(
        self,
        new: Sequence[Example],
        rehearsal: Sequence[Example] = (),
        start: Head | None = None,
        *,
        briefly: bool = False,
    ) -> Head:
        """`start` goes on learning, and `rehearsal` is what it should not forget."""
        if self.kind == "propre":
            head = start if isinstance(start, PropreHead) else PropreHead()
            views = round(self.effort * (ROUND_VIEWS if briefly else VIEWS))
            # Its sums still hold what it has learnt.
            examples = new if head is start else [*new, *rehearsal]
            return head.after(examples, self.backbone, views, self.progress)
        # The old examples make up a third, however few they are.
        examples = [*new, *list(rehearsal) * max(len(new) // max(2 * len(rehearsal), 1), 1)]
        if self.kind == "hog":
            return train_hog(examples, self.backbone, self.progress)
        from tectum.vision.detection.conv_training import train_conv

        steps = np.clip(STEPS_A_BOX * sum(len(x.boxes) for x in new), LEAST_STEPS, MOST_STEPS)
        steps = max(round(self.effort * (ROUND_STEPS if briefly else steps)), 1)
        begun = start if isinstance(start, ConvHead) else None
        trained = train_conv(examples, self.backbone, steps, self.progress, begun)
        if not (begun and briefly):
            return trained
        # Half way there is steadier than either end.
        return ConvHead({k: (x + begun.weights[k]) / 2 for k, x in trained.weights.items()})

    def winners(self, detector: Detector, images: Sequence[Array], zoom: float = 0) -> list[Cells]:
        """With a `zoom`, in the mirror image of that size."""

        def find(image: Array) -> Cells:
            image = cv2.resize(cv2.flip(image, 1), None, fx=zoom, fy=zoom) if zoom else image
            cells = detector.scan(FeatureMaps(image, self.backbone))
            chosen, boxes = select(cells, nesting=detector.head.nesting)
            return Cells(boxes, cells.logits[chosen])

        with ThreadPoolExecutor(2) as pool:
            return list(pool.map(find, images))

    def second_opinions(self, detector: Detector, images: Sequence[Array]) -> list[Cells]:
        """Better than the detector itself, and so worth learning: what it makes of each image as it
        is, mirrored and smaller, and mirrored and larger."""
        opinions = [self.winners(detector, images)]
        for zoom in ZOOMS:
            opinions.append([])
            for image, cells in zip(images, self.winners(detector, images, zoom), strict=True):
                opinions[-1].append(Cells(flipped(cells.boxes / zoom, image), cells.logits))
        return [consensus(x) for x in zip(*opinions, strict=True)]

    def score(self, detector: Detector, exam: Sequence[Example]) -> float:
        return ranked(self.winners(detector, [x.image for x in exam]), exam).average_precision()

    def calibrated(self, label: str, head: Head, exam: Sequence[Example]) -> Detector:
        """With probabilities, a threshold and a score, all from the exam if there is one."""
        ranking = ranked(self.winners(Detector(label, head), [x.image for x in exam]), exam)
        if not any(ranking.hits):
            return Detector(label, head, validation=0.0 if exam else np.nan)
        slope, offset = _platt(np.array(ranking.scores), np.array(ranking.hits))
        best = expit(slope * ranking.best_threshold() + offset)
        score = ranking.average_precision()
        # For calibrated scores the best F1 lies at half its own value, so never above a half.
        return Detector(label, head, (slope, offset), float(best.clip(0.25, 0.5)), score)

    def facing(self, head: Head, examples: Sequence[Example]) -> Facing | None:
        facing = Facing(head if isinstance(head, HogHead) else None)
        facing.learn(examples, self.backbone)
        return facing if facing.weights.size else None

    def context(self, detector: Detector, shown: Sequence[tuple[Sample, Example]]) -> StaticContext:
        """The true boxes are the objects, and the detector's other boxes the background."""
        context, shown = StaticContext(), spread(shown, CONTEXT_FRAMES)
        found = self.winners(detector, [sample.image for sample, _ in shown])
        for _ in range(2):  # the first pass settles the perspective, against which sizes are coded
            context.links[:] = 0
            for (sample, example), (boxes, logits) in zip(shown, found, strict=True):
                wrong = matched(boxes, logits, example.boxes) < 0
                wrong &= ~intersections(boxes, example.ignored).any(axis=1)
                boxes = np.vstack([example.boxes, boxes[wrong][:10]])
                real = (np.arange(len(boxes)) < len(example.boxes)).astype(float)
                context.learn(boxes, real, lens_of(sample.frame), sample.depth)
        return context


def ranked(found: Sequence[Cells], examples: Sequence[Example]) -> Ranking:
    ranking = Ranking()
    for cells, example in zip(found, examples, strict=True):
        ranking.add(*cells, example.boxes, example.ignored, example.ignored)
    return ranking


def spread(items: Sequence[Item], most: int) -> list[Item]:
    """At most so many, evenly."""
    return [items[n * len(items) // most] for n in range(most)] if len(items) > most else [*items]


def _platt(scores: Array, hits: Array) -> tuple[float, float]:
    """Slope and offset of the log-odds. A weak prior keeps them near 1 and 0."""

    def loss(line: Array) -> float:
        logits = line[0] * scores + line[1]
        doubt = 5 * (line[0] - 1) ** 2 + line[1] ** 2
        return float(np.logaddexp(0, np.where(hits, -logits, logits)).sum() + doubt)

    slope, offset = minimize(loss, (1.0, 0.0), bounds=[(0.5, 3), (-4, 4)]).x
    return float(slope), float(offset)
