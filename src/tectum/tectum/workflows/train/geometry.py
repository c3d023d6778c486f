"""A teacher that knows only how large the class is (the thesis's section 7.3)."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from scipy.special import logit

from tectum._util.progress import Progress
from tectum.errors import TectumError
from tectum.geometry.boxes import as_array
from tectum.geometry.supports import level_axes
from tectum.learn.gating import MutualSheets
from tectum.learn.kohonen import Schedule, Sheet
from tectum.records import Array, Object, RegionArray
from tectum.vision.detection.features import Backbone, FeatureMaps
from tectum.vision.detection.selection import Cells
from tectum.vision.segmentation.depth import Bounds, depth_regions
from tectum.workflows.train.dataset import Sample

APPEARANCE_GRIDS = ((0, 0), (2, 2), (2, 2), (2, 2), (1, 1))
DIRECTIONS, SHEET, TRAINING_STEPS = 12, (5, 5), 6000


@dataclass(frozen=True)
class Proposals:
    """What the restricted detector found in all samples."""

    places: Array
    boxes: Array
    agreement: Array
    """From 0 to 1: how well appearance and shape predict each other, as a rank among them all."""
    overlong: Array
    """Perhaps two that touch, and so no example."""

    def cells(self, samples: int) -> list[Cells]:
        logits = 2 * logit(self.agreement.clip(0.2, 0.9)) + 1
        logits[self.overlong] = logits[self.overlong].clip(max=-0.5)
        return [Cells(self.boxes, logits).take(self.places == place) for place in range(samples)]


def propose(
    samples: Sequence[Sample], size: Sequence[float], backbone: Backbone, progress: Progress
) -> Proposals:
    if not any(sample.depth.supports for sample in samples):
        raise TectumError(
            "the geometry teacher needs the ground in stereo, laser or depth images; "
            "choose another recording or teacher"
        )
    places, boxes, looks, shapes, several = [], [], [], [], []
    for place, sample in enumerate(progress(samples, len(samples), "Proposing")):
        if found := _standing(sample, size):
            places += [place] * len(found)
            boxes.append(as_array([x.box for x in found]))
            looks.append(
                FeatureMaps(sample.image, backbone).pooled(boxes[-1], APPEARANCE_GRIDS, 0.0)
            )
            several += [_is_overlong(x, size) for x in found]
            shapes += [_shape(x, sample, size) for x in found]
    if len(places) <= DIRECTIONS:
        return Proposals(np.empty(0), np.empty((0, 4)), np.empty(0), np.empty(0, bool))
    agreement = _agreement(np.vstack(looks), np.array(shapes))
    return Proposals(np.array(places), np.vstack(boxes), agreement, np.array(several))


def _standing(sample: Sample, size: Sequence[float]) -> list[Object]:
    """The restricted detector: whatever stands on the ground at about this size."""
    length, width, height = size
    if not sample.depth.supports:
        return []
    outdoors = sample.depth.source != "depth"
    bounds = Bounds(
        clearance=height / 6,
        gap=height / 15,
        upright=height / 7.5 * outdoors,
        min_height=0.7 * height,
        max_height=2.5 * height,
        max_width=1.3 * np.hypot(length, width),
        max_distance=30 * height,
        near=0,
        creases=False,
    )
    everywhere = np.ones((64, 160), np.float32)
    regions = depth_regions(everywhere, sample.depth, sample.image.shape[1::-1], bounds, None)
    camera, found = sample.frame.camera, []
    assert camera is not None
    for region in RegionArray(sample.frame.header, tuple(x for _, x in regions)).objects:
        assert region.size and region.distance
        across = (region.box[2] - region.box[0]) * region.distance / camera.fx
        if 0.7 < region.size[2] / height < 1.35 and across > 0.65 * width:
            found.append(region)
    return found


def _is_overlong(found: Object, size: Sequence[float]) -> bool:
    assert found.size and found.distance
    return found.size[0] > 1.3 * size[0] + 0.03 * found.distance  # depth smears along the ray


def _shape(found: Object, sample: Sample, size: Sequence[float]) -> Array:
    """Its outline, the depth profile of its surface, and its extent."""
    assert found.mask is not None and found.points is not None and found.size
    outline = cv2.resize(found.mask, (6, 5), interpolation=cv2.INTER_AREA).ravel() / 255
    _, ahead, up = level_axes(sample.depth.supports[0].normal) @ found.points.T
    layers = np.digitize(up, np.linspace(up.min(), up.max(), 6)[1:-1])
    profile = np.bincount(layers, ahead - ahead.mean(), 5) / np.bincount(layers, minlength=5).clip(
        1
    )
    return np.concatenate([outline, 2 * np.tanh(profile / size[1]), np.divide(found.size, size)])


def _agreement(looks: Array, shapes: Array) -> Array:
    senses = [
        _condensed((looks - looks.mean(axis=0)) / (looks.std(axis=0) + 1e-3)),
        _condensed(shapes),
    ]
    sheets = [
        Sheet(
            SHEET,
            np.zeros((np.prod(SHEET), DIRECTIONS)),
            Schedule(0.5, 0.05, 500),
            Schedule(2.5, 0.4, 500),
        )
        for _ in senses
    ]
    mutual = MutualSheets(*sheets)
    mutual.start_at(senses[0][0], senses[1][0], 0)
    order = np.random.default_rng(0).integers(len(looks), size=TRAINING_STEPS)
    mutual.learn(senses[0][order], senses[1][order])
    seen = mutual.predictability(senses[0], mutual.other.activity(senses[1]))
    felt = mutual.other.predictability(senses[1], mutual.activity(senses[0]))
    return (seen + felt).argsort().argsort() / len(looks)


def _condensed(codes: Array) -> Array:
    """On their main directions, at unit length."""
    left, strengths, _ = np.linalg.svd(codes - codes.mean(axis=0), full_matrices=False)
    main = (left * strengths)[:, :DIRECTIONS].astype(float)
    return main / np.linalg.norm(main, axis=1, keepdims=True).clip(1e-9)
