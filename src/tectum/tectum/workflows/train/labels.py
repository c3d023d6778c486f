"""Examples from labels, after a check of them."""

import logging
from collections import Counter
from collections.abc import Sequence

import numpy as np

from tectum.errors import TectumError, suggest
from tectum.evaluate.classes import LOOK_ALIKES, class_of
from tectum.geometry.boxes import areas, as_array
from tectum.io.labels.boxes import BYSTANDER, DONT_CARE, SCENERY, Annotations
from tectum.io.sources import Source
from tectum.records import SIDES
from tectum.vision.detection.examples import LEAST_SIDE, Example
from tectum.workflows.train.dataset import Sample
from tectum.workflows.train.headings import with_headings

LEAST_BOXES, FEW_BOXES = 5, 50
log = logging.getLogger(__name__)


def check_labels(source: Source, labels: Annotations, label: str, span: range) -> None:
    """What can be told before any image is read."""
    frames = source.pictures.keys() or range(len(source))
    if lost := sum(len(boxes) for frame, boxes in labels.items() if frame not in frames):
        log.warning("%d labels are of frames that have no image", lost)
    counts = Counter(
        class_of(x.object.label) for n, boxes in labels.items() if n in span for x in boxes
    )
    names = counts.keys() - {DONT_CARE, BYSTANDER, SCENERY}
    if class_of(label) not in names:
        remedy = suggest(label, names) if names else "choose other frames"
        raise TectumError(f"no label of these frames is '{label}'; {remedy}")


def labelled_examples(samples: Sequence[Sample], label: str) -> dict[int, Example]:
    """By place in the dataset."""
    wanted, examples, numbers = class_of(label), {}, {}
    outside = tiny = 0
    for place, sample in enumerate(samples):
        if sample.boxes is None:
            continue
        own = [x.object for x in sample.boxes if class_of(x.object.label) == wanted]
        unsure = (DONT_CARE, *LOOK_ALIKES.get(wanted, ()))
        ignored = as_array([x.object.box for x in sample.boxes if x.object.label in unsure])
        whole = as_array([x.box for x in own])
        boxes = whole.clip(0, sample.image.shape[1::-1] * 2)
        inside = areas(boxes) >= 0.3 * areas(whole)
        usable = inside & ((boxes[:, 2:] - boxes[:, :2]).min(axis=1) >= LEAST_SIDE)
        outside, tiny = outside + sum(~inside), tiny + sum(inside & ~usable)
        sides = np.array([SIDES.index(x.facing) if x.facing else -1 for x in own], int)
        ignored = np.vstack([ignored, boxes[~usable]])
        examples[place] = Example(sample.image, boxes[usable], ignored, sides[usable])
        numbers[place] = np.array([x.id for x in own], int)[usable]
    if outside:
        log.warning("%d boxes lie mostly outside their image, and are left out", outside)
    if tiny:
        log.warning("%d boxes are under %d pixels a side, and are left out", tiny, LEAST_SIDE)
    if (count := sum(len(x.boxes) for x in examples.values())) < LEAST_BOXES:
        raise TectumError(f"'{label}' has only {count} usable boxes; label at least {LEAST_BOXES}")
    if count < FEW_BOXES:
        log.warning("'%s' has only %d boxes; label more, or add --rounds to a video", label, count)
    if any((x.sides >= 0).any() for x in examples.values() if x.sides is not None):
        return examples
    return with_headings(samples, examples, numbers)
