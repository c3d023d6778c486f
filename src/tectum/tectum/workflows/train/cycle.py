"""Rounds in which context and tracking teach the detector, and it teaches them in turn (the
thesis's section 7.4). A round is kept only if it does no worse on frames that it never learnt."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from tectum.geometry.boxes import iou
from tectum.records import Array
from tectum.vision.detection.detector import Detector
from tectum.vision.detection.examples import Example
from tectum.vision.detection.selection import Cells, consensus
from tectum.workflows.train.dataset import Sample
from tectum.workflows.train.fitting import Fitter
from tectum.workflows.train.pseudo_labels import PseudoLabels

EXAM_SHARE, LEAST_FRAMES = 8, 12
"""One frame in the first is held back, if there are as many as the second."""


@dataclass(frozen=True)
class Round:
    examples: Mapping[int, Example]
    """What it learnt from, by place in the dataset."""
    recovered: int
    """Of their boxes, those that only context and tracking found."""
    score: float
    """AP on the exam; NaN if there is none."""
    to_beat: float
    detector: Detector
    """The one in use after it."""

    @property
    def kept(self) -> bool:
        return not self.score < self.to_beat


def held_back(samples: Sequence[Sample], examples: Mapping[int, Example]) -> list[int]:
    """Of stills, every eighth; of a video, the last stretch that has its share of the boxes."""
    places = sorted(examples)
    if len(places) < LEAST_FRAMES:
        return []
    if not any(sample.frame.follows for sample in samples):
        parts = [places[n::EXAM_SHARE] for n in range(EXAM_SHARE)]
    else:
        parts = [part.tolist() for part in np.array_split(places, EXAM_SHARE)]
    counts = np.array([sum(len(examples[n].boxes) for n in part) for part in parts])
    fair = np.flatnonzero((counts >= counts.mean() / 2) & (counts <= counts.sum() / 3))
    return parts[fair[-1]] if len(fair) else []


def examined(samples: Sequence[Sample], exam: Sequence[Example]) -> set[int]:
    """The samples that are in an earlier training's exam."""

    def thumbnail(image: Array) -> Array:
        return cv2.resize(image, (64, 48), interpolation=cv2.INTER_AREA).astype(np.int16)

    known = [thumbnail(x.image) for x in exam]
    small = map(thumbnail, (sample.image for sample in samples) if known else ())
    return {n for n, x in enumerate(small) if np.abs(known - x).max(axis=(1, 2, 3)).min() < 8}


def rounds(
    detector: Detector,
    samples: Sequence[Sample],
    taught: Mapping[int, Example],
    fitter: Fitter,
    label: Callable[[Sequence[Cells]], PseudoLabels],
    *,
    trusted: bool,
    anew: bool,
) -> Iterator[Round]:
    """Endless, while the class is found. `taught` is what the teacher said; if it is `trusted`,
    nothing is added to that. `label` turns each sample's detections into examples.

    A pupil that starts `anew` inherits no bad habits, but knows only dataset and rehearsal.
    """
    images, pupil = [sample.image for sample in samples], detector
    found = approved = fitter.second_opinions(detector, images)
    held = examined(samples, detector.exam)
    if not detector.exam:
        held = {
            *held_back(samples, {n: x for n, x in label(found).examples.items() if n not in taught})
        }
    while detector.exam or held:
        labelling = label(found)
        examples = {
            n: x if n not in taught else taught[n] if trusted else _joined(taught[n], x)
            for n, x in labelling.examples.items()
            if n not in held
        }
        if not any(len(x.boxes) for x in examples.values()):
            return
        learnt = list(examples.values())
        head = fitter.head(learnt, detector.rehearsal, None if anew else pupil.head, briefly=True)
        # Its own labels would only flatter it, so its scores keep their first calibration.
        pupil = replace(detector, head=head)
        found, exam = fitter.second_opinions(pupil, images), detector.exam
        if not exam:
            # Neither may mark its own work, so the tracks that both found together judge them.
            agreed = label(list(map(consensus, zip(approved, found, strict=True)))).examples
            exam = tuple(agreed[n] for n in sorted(held))
        score, to_beat = fitter.score(pupil, exam), fitter.score(detector, exam)
        if score >= to_beat:
            validation = score if detector.exam else np.nan
            detector, approved = replace(pupil, validation=validation), found
        yield Round(examples, labelling.recovered, score, to_beat, detector)


def _joined(taught: Example, tracked: Example) -> Example:
    """The pupil's boxes, which are steadier. What only the teacher found is left undecided."""
    missed = iou(taught.boxes, tracked.boxes).max(axis=1, initial=0) < 0.3
    ignored = np.vstack([taught.ignored, tracked.ignored, taught.boxes[missed]])
    return replace(tracked, ignored=ignored)
