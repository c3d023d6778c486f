"""Teachers that take most of a second for a frame, and so are asked about few."""

import hashlib
import json
from collections.abc import Callable, Sequence
from itertools import pairwise

import cv2
import numpy as np
from scipy.special import logit

from tectum._util.progress import Progress
from tectum._util.writing import whole
from tectum.errors import TectumError, suggest
from tectum.evaluate.classes import class_of
from tectum.memory.store import default_folder
from tectum.models.fetching import model_file
from tectum.records import Array
from tectum.vision.detection.features import Backbone, FeatureMaps
from tectum.vision.detection.hog import HogHead
from tectum.vision.detection.selection import Cells, select
from tectum.vision.tracking.flow import carried_between
from tectum.workflows.train.dataset import Sample, stretches

DETR_SIZE = 800
"""The short side that it was trained for. A teacher has the time."""
DETR_EVEN = 1.0
"""The log-odds at which DETR, which is too sure of itself, is right half the time."""
LONGEST_CARRY = 1.0
"""Seconds between two answers."""
Ask = Callable[[Array], Cells]


def hog_teacher(backbone: Backbone) -> Ask:
    def ask(image: Array) -> Cells:
        cells = (head := HogHead()).scan(FeatureMaps(image, backbone))
        winners, boxes = select(cells, nesting=head.nesting)
        return Cells(boxes, cells.logits[winners])

    return ask


def detr_teacher(label: str, model: str) -> tuple[Ask, str]:
    """And the name under which its answers are cached."""
    from tectum.models.detr import Detr  # onnx is slow to import

    network = Detr(model, DETR_SIZE, threads=cv2.getNumThreads())
    classes = {class_of(name): column for column, name in enumerate(network.description.classes)}
    if class_of(label) not in classes:
        raise TectumError(f"{model} does not know '{label}'; {suggest(label, classes)}")

    def ask(image: Array) -> Cells:
        boxes, probabilities = network.queries(image)
        logits = logit(
            probabilities[:, classes[class_of(label)]].astype(float).clip(1e-6, 1 - 1e-6)
        )
        cells = Cells(boxes, logits - DETR_EVEN).take(logits > -3)
        winners, boxes = select(cells, rivalry=0.7)
        return Cells(boxes, cells.logits[winners])

    weights = model_file(network.description.name).resolve()
    return ask, f"{weights} {weights.stat().st_mtime_ns} {class_of(label)}"


def ask_sparingly(
    samples: Sequence[Sample], ask: Ask, teacher: str, most: int, progress: Progress
) -> list[Cells | None]:
    """Each sample's boxes: answered, carried from the answers on either side, or unknown."""
    chosen = progress(places := telling_frames(samples, most), len(places), "Asking")
    answers = {place: _cached(ask, teacher, samples[place].image) for place in chosen}
    found = [answers.get(place) for place in range(len(samples))]
    for stretch in stretches(samples):
        asked = [place for place in places if place in stretch]
        for first, last in pairwise(asked):
            between = samples[first : last + 1]
            if between[-1].frame.header.seconds - between[0].frame.header.seconds <= LONGEST_CARRY:
                images = [sample.image for sample in between]
                found[first + 1 : last] = carried_between(images, answers[first], answers[last])
    return found


def telling_frames(samples: Sequence[Sample], most: int) -> list[int]:
    """Frames that lie equally far apart in what they show, so that a standstill costs one."""
    small = [cv2.resize(x.image, (96, 64), interpolation=cv2.INTER_AREA) for x in samples]
    changed = [np.mean(cv2.absdiff(one, other) > 12) for one, other in pairwise(small)]
    travelled = np.cumsum([0.0, *(np.sqrt(changed) + 1e-6)])
    marks = np.linspace(0, travelled[-1], most)
    chosen = np.searchsorted(travelled, marks).clip(max=len(samples) - 1)
    return list(range(len(samples))) if len(samples) <= most else np.unique(chosen).tolist()


def _cached(ask: Ask, teacher: str, image: Array) -> Cells:
    digest = hashlib.sha256(f"{teacher} {image.shape}".encode() + image.tobytes()).hexdigest()
    file = default_folder().with_name(".answers") / f"{digest}.json"
    if not file.exists():
        answer = np.column_stack(ask(image))
        with whole(file) as scratch:
            scratch.write_text(json.dumps(answer.tolist()))
    rows = np.reshape(json.loads(file.read_bytes()), (-1, 5))
    return Cells(rows[:, :4], rows[:, 4])
