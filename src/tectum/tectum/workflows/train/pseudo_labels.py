"""Pseudo-labels from tracks: with all frames at hand, a track's fate tells what its boxes were."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from tectum.geometry.boxes import areas, as_array, intersections, iou
from tectum.memory.store import Memory
from tectum.pipeline.config import Config
from tectum.pipeline.scheduler import Scheduler
from tectum.records import Array, DetectionArray, ObjectArray, RegionArray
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
class PseudoLabels:
    examples: dict[int, Example]
    """By place in the dataset."""
    recovered: int
    """Boxes that the detector alone would have missed."""


@dataclass(frozen=True)
class _Sightings:
    """Of one track, in the order of its samples."""

    places: Array
    boxes: Array
    scores: Array
    """With context."""
    raw_scores: Array


def label_by_tracks(
    samples: Sequence[Sample], found: Sequence[Cells], config: Config, memory: Memory
) -> PseudoLabels:
    """From each sample's detections. A confident track is an object in all its frames, with its
    gaps interpolated. Other likely boxes become ignore regions: neither object nor background."""
    positives: list[dict[int, Array]] = [{} for _ in samples]
    doubtful: list[list[Array]] = [[] for _ in samples]
    recovered = 0
    for number, track in _tracks(samples, _without_scenery(samples, found), config, memory).items():
        boxes, in_doubt = {}, track.raw_scores > DOUBTFUL
        if span := _confident_span(samples, track):
            boxes = dict(_filled(samples, track.places[span], track.boxes[span]))
            recovered += len(boxes) - int(np.sum(track.raw_scores[span] >= 0.5))
            in_doubt = ~np.isin(track.places, list(boxes))
        for place, box in boxes.items():
            positives[place][number] = box
        for place, box in zip(track.places[in_doubt], track.boxes[in_doubt], strict=True):
            doubtful[place].append(box)
    examples, numbers = {}, {}
    for place, sample in enumerate(samples):
        examples[place], numbers[place] = _example(sample, positives[place], doubtful[place])
    return PseudoLabels(with_headings(samples, examples, numbers), recovered)


def _confident_span(samples: Sequence[Sample], track: _Sightings) -> slice | None:
    """From its first likely sighting to its last, if it follows an object.

    Context may fill a track in, but the detector itself must have been sure of its best quarter.
    """
    first = track.places[0]
    is_still = not any(x.frame.follows for x in samples[first : first + 2])
    likely = np.flatnonzero(track.scores > 0.5)
    best = np.sort(track.raw_scores)[-max(LEAST_SIGHTINGS, len(track.places) // 4) :]
    if (is_still or len(likely) >= LEAST_SIGHTINGS) and best.mean() > SURE:
        return slice(likely[0], likely[-1] + 1)
    return None


def _example(
    sample: Sample, by_track: dict[int, Array], doubtful: Sequence[Array]
) -> tuple[Example, Array]:
    """And the track of each of its boxes."""
    boxes = as_array(list(by_track.values())).clip(0, sample.image.shape[1::-1] * 2)
    # Where two tracks have come to follow one thing, the older keeps it.
    duplicate = np.tril(iou(boxes, boxes) > 0.5, -1).any(axis=1)
    usable = ~duplicate & ((boxes[:, 2:] - boxes[:, :2]).min(axis=1) >= LEAST_SIDE)
    # A doubtful box on a sure one is a piece of it, and the pupil should learn to leave it.
    ignored = as_array(doubtful)
    apart = intersections(ignored, boxes[usable]).max(axis=1, initial=0) < 0.7 * areas(ignored)
    return Example(sample.image, boxes[usable], ignored[apart]), np.array(list(by_track), int)[
        usable
    ]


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
) -> dict[int, _Sightings]:
    """By track id."""
    # Under a name of its own, the context starts afresh and learns from this dataset alone.
    context = ContextStage("pseudo_labels", ContextSettings(), memory, Scheduler())
    tracker = TrackerStage("tracker", config.stages["tracker"].settings, memory, Scheduler())  # type: ignore[arg-type]
    rows, forecast = defaultdict(list), None
    for place, (sample, cells) in enumerate(zip(samples, found, strict=True)):
        frame, header = sample.frame, sample.frame.header
        (priors,) = context.process(frame, sample.depth, ObjectArray(header), forecast)
        seen = rescore("", cells.take(cells.logits > FAINTEST), priors, sample.depth, 0.0)
        detected = DetectionArray(header, tuple(seen.detections))
        tracked, forecast = tracker.process(
            frame, RegionArray(header), detected, DetectionArray(header), priors
        )
        # The detector's own box is kept, as a smoothed one lags.
        for own, track in zip(detected.detections, tracked.tracks, strict=False):
            rows[track.id].append((place, own.box, track.score, own.category.raw_score))
    return {
        number: _Sightings(*map(np.array, zip(*sightings, strict=True)))
        for number, sightings in rows.items()
    }


def _filled(samples: Sequence[Sample], places: Array, boxes: Array) -> Iterator[tuple[int, Array]]:
    yield places[0], boxes[0]
    for n in range(1, len(places)):
        start, end = (samples[place].frame.header.seconds for place in places[n - 1 : n + 1])
        first = places[n - 1] + 1 if end - start <= LONGEST_GAP else places[n]
        for place in range(first, places[n] + 1):
            share = (place - places[n - 1]) / (places[n] - places[n - 1])
            yield place, boxes[n - 1] + share * (boxes[n] - boxes[n - 1])
