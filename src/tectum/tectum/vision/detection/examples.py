"""Frames to learn from, and variations of them."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import cv2
import numpy as np

from tectum.geometry.boxes import areas, intersections
from tectum.records import Array

LEAST_SIDE = 8
LEAST_VISIBLE = 0.35
PASTED = 3
GREY = (104, 116, 124)


@dataclass(frozen=True, eq=False)
class Example:
    """An image of working size, and every box (n, 4) of one class in it."""

    image: Array
    boxes: Array
    ignored: Array = field(default_factory=lambda: np.empty((0, 4)))
    """Areas that are neither the class nor background."""
    sides: Array | None = None
    """Which way each box faces, as an index of SIDES, or -1."""


def flipped(boxes: Array, image: Array) -> Array:
    """Where boxes lie in the image's mirror image."""
    return boxes[:, [2, 1, 0, 3]] * (-1, 1, -1, 1) + (image.shape[1], 0) * 2


def mirrored(example: Example) -> Example:
    image = cv2.flip(example.image, 1)
    return Example(image, flipped(example.boxes, image), flipped(example.ignored, image))


def warped(example: Example, scale: Array, shift: Array, size: tuple[int, int]) -> Example:
    """Each pixel (x, y) moved to `scale * (x, y) + shift`. A box mostly cut off is ignored."""
    matrix = np.column_stack([np.diag(scale), shift + (scale - 1) / 2])
    image = cv2.warpAffine(example.image, matrix, size, borderValue=GREY)
    whole, ignored = (
        np.sort(x.reshape(-1, 2, 2) * scale + shift, axis=1).reshape(-1, 4)
        for x in (example.boxes, example.ignored)
    )
    boxes = whole.clip(0, size * 2)
    usable = areas(boxes) > LEAST_VISIBLE * areas(whole)
    usable &= (boxes[:, 2:] - boxes[:, :2]).min(axis=1) >= LEAST_SIDE
    return Example(image, boxes[usable], np.vstack([ignored, boxes[~usable]]))


def relit(image: Array, random: np.random.Generator) -> Array:
    """In other light and, now and then, in other colours."""
    gains = random.uniform(0.7, 1.35) * random.uniform(0.92, 1.08, 3)
    levels = np.linspace(0, 1, 256)[:, None] ** np.exp(random.uniform(-0.8, 0.6)) * gains
    image = cv2.LUT(image, (255 * levels).clip(0, 255).astype(np.uint8)[None])
    saturation = random.uniform(0.4, 1.4)
    order = random.permutation(3) if random.random() < 0.3 else np.arange(3)
    return cv2.transform(image, saturation * np.eye(3)[order] + (1 - saturation) / 3)


def random_crop(
    examples: Sequence[Example], size: tuple[int, int], random: np.random.Generator
) -> Example:
    """A piece of one example at some scale, most often with an object in it, and with a few
    objects of others pasted in: a short recording shows each before one background only."""
    example, scale = examples[int(random.integers(len(examples)))], _random_scale(random)
    if len(example.boxes) and random.random() < 0.75:
        anchor = random.choice(example.boxes).reshape(2, 2).mean(axis=0)
    else:
        anchor = random.uniform(0.1, 0.9, 2) * example.image.shape[1::-1]
    crop = warped(example, scale, random.uniform(0.15, 0.85, 2) * size - scale * anchor, size)
    crop = Example(relit(crop.image, random), crop.boxes, crop.ignored)
    for number in random.integers(len(examples), size=PASTED):
        crop = _pasted(crop, examples[int(number)], random)
    return crop


def _random_scale(random: np.random.Generator) -> Array:
    scale = np.exp(random.uniform(-0.8, 0.8) + random.uniform(-0.22, 0.22, 2))
    return scale * (random.choice((-1, 1)), 1)


def _pasted(crop: Example, other: Example, random: np.random.Generator) -> Example:
    """Paints into the crop's image. Background is pasted too, or a seam would give objects away."""
    if not len(other.boxes):
        return crop
    box, scale, real = random.choice(other.boxes), _random_scale(random), random.random() < 0.6
    if not real:
        box = box + np.tile(random.random(2) * other.image.shape[1::-1] - box[:2], 2)
    taken = np.vstack([other.boxes, other.ignored])
    size = np.rint(1.15 * np.abs(scale) * (box[2:] - box[:2])).astype(int)
    room = crop.image.shape[1::-1] - size
    if room.min() < 1 or size.min() < 14 or (not real and intersections(box[None], taken).any()):
        return crop
    corner = random.integers(room)
    place = np.concatenate([corner, corner + size])
    if (intersections(place[None], crop.boxes) > 0.4 * areas(crop.boxes)).any():
        return crop
    shift = (size - scale * (box[:2] + box[2:])) / 2
    piece = warped(Example(other.image, box[None]), scale, shift, tuple(size.tolist()))
    across, down = (
        np.minimum((0.5 - np.abs(np.linspace(-0.5, 0.5, n, dtype="f4"))) / 0.08, 1) for n in size
    )
    cover, under = np.outer(down, across), crop.image[place[1] : place[3], place[0] : place[2]]
    under[:] = cv2.blendLinear(relit(piece.image, random), under, cover, 1 - cover)
    boxes = np.vstack([crop.boxes, piece.boxes + np.tile(corner, 2)]) if real else crop.boxes
    return Example(crop.image, boxes, crop.ignored)


def random_view(example: Example, random: np.random.Generator) -> Example:
    """The whole of an example, a little nearer or farther, and perhaps mirrored."""
    height, width = example.image.shape[:2]
    scale = np.exp(random.uniform(-0.3, 0.3)) * np.array([random.choice((-1, 1)), 1])
    middle = np.array([width, height]) / 2
    view = warped(
        example, scale, middle * (1 - scale) + random.uniform(-16, 16, 2), (width, height)
    )
    return Example(relit(view.image, random), view.boxes, view.ignored)
