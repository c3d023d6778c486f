"""Labels from tracks: with all frames at hand, a track's fate tells what its boxes were."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from tectum.geometry.boxes import areas, as_array, intersections, iou
from tectum.memory.store import Memory
from tectum.pipeline.config import Config
from tectum.records import Array, ObjectArray
from tectum.stages.context import ContextSettings, ContextStage
from tectum.stages.tracker import TrackerStage
from tectum.vision.detection.examples import LEAST_SIDE, Example
from tectum.vision.detection.finding import rescore
from tectum.vision.detection.selection import Cells
from tectum.workflows.train.dataset import Sample, stretches
from tectum.workflows.train.headings import stands_still, with_headings

LEAST_SIGHTINGS = 4
LONGEST_GAP = 0.5
"""Seconds over which a track's boxes are filled in."""
FAINTEST = -2.5
SURE, DOUBTFUL = 0.7, 0.25
"""A track whose best quarter scores the first is an object; any box over the second may be one."""
SCENERY = 2.5
"""Log-odds that a box loses if, before a fixed camera, it never looks any different."""


@dataclass(frozen=True)
class Labelling:
    examples: dict[int, Example]
    """By place in the dataset."""
    recovered: int
    """Boxes that the detector alone would have missed."""


def label_by_tracks(
    samples: Sequence[Sample], found: Sequence[Cells], config: Config, memory: Memory
) -> Labelling:
    """From each sample's detections. Steady tracks are objects, and what is doubtful is ignored."""
    sure: list[list[tuple[int, Array]]] = [[] for _ in samples]
    ignored: list[list[Array]] = [[] for _ in samples]
    recovered = 0
    found = _without_scenery(samples, found)
    for number, rows in _tracks(samples, found, config, memory).items():
        places, boxes, scores, raw = rows[:, 0].astype(int), rows[:, 1:5], rows[:, 5], rows[:, 6]
        alone = not any(x.frame.follows for x in samples[places[0] : places[0] + 2])
        firm = np.flatnonzero(scores > 0.5)
        # Context may fill a track in, but the detector itself must have been sure of it.
        best = np.sort(raw)[-max(LEAST_SIGHTINGS, len(raw) // 4) :]
        if not ((alone or len(firm) >= LEAST_SIGHTINGS) and best.mean() > SURE):
            for place, box in zip(places[raw > DOUBTFUL], boxes[raw > DOUBTFUL], strict=True):
                ignored[place].append(box)
            continue
        kept = np.s_[firm[0] : firm[-1] + 1]
        filled = dict(_filled(samples, places[kept], boxes[kept]))
        recovered += len(filled) - sum(raw[kept] >= 0.5)
        for place, box in filled.items():
            sure[place].append((number, box))
        for place, box in zip(places, boxes, strict=True):
            ignored[place] += [] if place in filled else [box]
    examples, numbers = {}, {}
    for place, sample in enumerate(samples):
        boxes = as_array([box for _, box in sure[place]]).clip(0, sample.image.shape[1::-1] * 2)
        # Where two tracks have come to follow one thing, the older keeps it.
        usable = ~np.tril(iou(boxes, boxes) > 0.5, -1).any(axis=1)
        usable &= (boxes[:, 2:] - boxes[:, :2]).min(axis=1) >= LEAST_SIDE
        # A doubtful box on a sure one is a piece of it, and the pupil should learn to leave it.
        doubts = as_array(ignored[place])
        apart = intersections(doubts, boxes[usable]).max(axis=1, initial=0) < 0.7 * areas(doubts)
        examples[place] = Example(sample.image, boxes[usable], doubts[apart])
        numbers[place] = np.array([number for number, _ in sure[place]], int)[usable]
    return Labelling(with_headings(samples, examples, numbers), int(recovered))


def _without_scenery(samples: Sequence[Sample], found: Sequence[Cells]) -> list[Cells]:
    """A detector's steadiest mistakes are things that are always there."""
    doubted = list(found)
    for stretch in (x for x in stretches(samples) if len(x) > 20):
        images = [samples[n].image for n in stretch[:: len(stretch) // 15]]
        if not all(stands_still(images[0], image) for image in images[1:]):
            continue
        scenery = np.median(images, axis=0).astype(np.uint8)
        moving = 0
        for n in stretch:
            changed = cv2.cvtColor(cv2.absdiff(samples[n].image, scenery), cv2.COLOR_BGR2GRAY) > 25
            windows = (
                changed[y:bottom, x:right]
                for x, y, right, bottom in found[n].boxes.clip(0).astype(int)
            )
            still = np.array([window.sum() < 0.08 * window.size for window in windows], bool)
            doubted[n] = Cells(found[n].boxes, found[n].logits - SCENERY * still)
            moving += sum(found[n].logits[~still] > 0)
        if moving < len(stretch):  # then the class may well be one that stands
            doubted[stretch.start : stretch.stop] = found[stretch.start : stretch.stop]
    return doubted


def _tracks(
    samples: Sequence[Sample], found: Sequence[Cells], config: Config, memory: Memory
) -> dict[int, Array]:
    """Each track's sightings, as rows of place, box, score and raw score."""
    # Under a name of its own, the context starts afresh and learns from this dataset alone.
    context = ContextStage("hindsight", ContextSettings(), memory)
    tracker = TrackerStage("tracker", config.stages["tracker"].settings, memory)  # type: ignore[arg-type]
    rows, forecast = defaultdict(list), None
    for place, (sample, cells) in enumerate(zip(samples, found, strict=True)):
        nothing = ObjectArray(sample.frame.header)
        (priors,) = context.process(sample.frame, sample.depth, nothing, forecast)
        seen = rescore("", cells.take(cells.logits > FAINTEST), priors, sample.depth, 0.0).objects
        tracked, forecast = tracker.process(
            sample.frame, nothing, ObjectArray(nothing.header, tuple(seen)), priors
        )
        # Hindsight needs no smoothing, which lags.
        for sighting, x in zip(seen, tracked.objects, strict=False):
            rows[x.id].append((place, *sighting.box, x.score, x.raw_score))
    return {number: np.array(sightings) for number, sightings in rows.items()}


def _filled(samples: Sequence[Sample], places: Array, boxes: Array) -> Iterator[tuple[int, Array]]:
    yield places[0], boxes[0]
    for n in range(1, len(places)):
        start, end = (samples[place].frame.header.seconds for place in places[n - 1 : n + 1])
        first = places[n - 1] + 1 if end - start <= LONGEST_GAP else places[n]
        for place in range(first, places[n] + 1):
            share = (place - places[n - 1]) / (places[n] - places[n - 1])
            yield place, boxes[n - 1] + share * (boxes[n] - boxes[n - 1])
