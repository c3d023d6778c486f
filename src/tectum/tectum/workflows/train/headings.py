"""Which way things face, from the way they move before a camera that stands still."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import cv2
import numpy as np

from tectum.geometry.boxes import side_of
from tectum.records import SIDES, Array
from tectum.vision.detection.examples import Example
from tectum.vision.quantities import lens_of
from tectum.workflows.train.dataset import Sample, stretches

REACH = 0.4
"""Seconds before and after a frame, over which motion is measured."""
LEAST_SPEED = 0.35
"""Of its own heights a second."""
STILL = 4
"""Grey levels by which most of a fixed camera's image changes at most."""


def with_headings(
    samples: Sequence[Sample], examples: Mapping[int, Example], tracks: Mapping[int, Array]
) -> dict[int, Example]:
    """`tracks` has the id of each example's boxes, or -1."""
    boxes = np.vstack([x.boxes for x in examples.values()])
    heights, result = boxes[:, 3] - boxes[:, 1], dict(examples)
    if not len(boxes) or np.ptp(boxes[:, 3]) < heights.mean() / 4:
        return result
    # A height grows with its foot's row as the object's height is to the camera's.
    slope = np.polyfit(boxes[:, 3], heights, 1)[0].clip(0.05, 3)
    for stretch in stretches(samples):
        places = [n for n in stretch if n in examples]
        times = np.array([samples[n].frame.header.seconds for n in places])
        for place, now in zip(places, times, strict=True):
            first, last = (np.abs(times - now - x).argmin() for x in (-REACH, REACH))
            seconds, ends = times[last] - times[first], (places[first], places[last])
            if not REACH < seconds < 4 * REACH or not stands_still(
                *(samples[n].image for n in ends)
            ):
                continue
            before, after = (dict(zip(tracks[n], examples[n].boxes, strict=True)) for n in ends)
            focal = lens_of(samples[place].frame).fy
            sides = [
                _side((after[n] - before[n]) / seconds, box[3] - box[1], slope * focal)
                if n >= 0 and n in before and n in after
                else -1
                for n, box in zip(tracks[place], examples[place].boxes, strict=True)
            ]
            result[place] = replace(examples[place], sides=np.array(sides, int))
    return result


def stands_still(image: Array, later: Array) -> bool:
    """Plain ground and sky look the same from anywhere, so most edges must stay too."""
    first, second = (cv2.cvtColor(x, cv2.COLOR_BGR2GRAY) for x in (image, later))
    first, second = (cv2.pyrDown(cv2.pyrDown(x)) for x in (first, second))
    edges = cv2.morphologyEx(first, cv2.MORPH_GRADIENT, np.ones((3, 3))) > 4 * STILL
    return bool(edges.any() and np.median(cv2.absdiff(first, second)[edges]) <= STILL)


def _side(drift: Array, height: float, foreshortening: float) -> int:
    leftward = -(drift[0] + drift[2]) / 2 / height
    away = -drift[3] / height * max(foreshortening / height, 1)
    side = side_of(np.arctan2(leftward, away))
    return SIDES.index(side) if side and np.hypot(leftward, away) > LEAST_SPEED else -1
