"""Records as pictures, for RViz, videos and the report."""

import zlib
from collections.abc import Sequence
from dataclasses import replace
from functools import cache, lru_cache
from itertools import combinations
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from scipy.special import expit

from tectum.geometry.boxes import corners, moved
from tectum.records import (
    UNKNOWN,
    Array,
    Confidence,
    Depth,
    Frame,
    Hands,
    NeuralMap,
    Object,
    Priors,
    Saliency,
)
from tectum.vision.context.modulation import prior_map

PALETTE = [
    (80, 200, 60),
    (240, 160, 40),
    (40, 140, 255),
    (220, 90, 220),
    (40, 220, 240),
    (90, 90, 250),
]
GREY = (235, 235, 235)
EDGES = [pair for pair in combinations(range(8), 2) if (pair[0] ^ pair[1]).bit_count() == 1]


def label_colour(label: str) -> tuple[int, int, int]:
    """BGR, the same in every run."""
    return GREY if label == UNKNOWN else PALETTE[zlib.crc32(label.encode()) % len(PALETTE)]


def caption(found: Object) -> str:
    name = f"#{found.id}" if found.label == UNKNOWN else f"{found.label} #{found.id}"
    name = found.label if found.id < 0 else name
    name += f" {found.facing}" if found.facing else ""
    if found.distance is None:
        return name
    guessed = "~" if found.distance_source == "learned" else ""
    return f"{name} {guessed}{found.distance:.{1 if found.distance >= 5 else 2}f} m"


def annotated(frame: Frame, objects: Sequence[Object]) -> Array | None:
    """The image with each object's boxes, name and distance; ~ marks a learnt one."""
    if frame.image is None:
        return None
    picture = frame.image.copy()
    for found in sorted(objects, key=lambda x: -(x.distance or 1e9)):
        colour = label_colour(found.label)
        left, top, right, bottom = np.clip(found.box, -1e4, 1e4).round().astype(int).tolist()
        _draw_3d_box(picture, frame, found, colour)
        cv2.rectangle(
            picture, (left, top), (right - 1, bottom - 1), colour, 1 if found.bridged else 2
        )
        ink = _lettering(caption(found), max(picture.shape[0] // 36, 10))[
            : len(picture), : picture.shape[1]
        ]
        height, width = ink.shape
        x, y = np.clip((left, top - height), 0, (picture.shape[1] - width, len(picture) - height))
        picture[y : y + height, x : x + width] = (1 - ink[..., None] / 255) * colour
    return picture


def hands_picture(frame: Frame, found: Hands) -> Array:
    """The first sensor's image with the posture's name, and each depth patch in a corner."""
    blank = np.zeros((240, 320, 3), np.uint8)
    frame = replace(frame, image=blank if frame.image is None else frame.image)
    named = [Object(x.box, found.posture or UNKNOWN) for x in found.hands if x.sensor == 0]
    picture = annotated(frame, named)
    assert picture is not None
    side = min(picture.shape[:2]) // 3
    for hand in found.hands:
        depth_patch = heat(np.nan_to_num(0.6 - 6 * hand.depth_patch).clip(0, 1))
        picture[-side:, hand.sensor * side :][:, :side] = cv2.resize(depth_patch, (side, side))
    return picture


@lru_cache(maxsize=1024)
def _lettering(text: str, size: int) -> Array:
    mask = _font(size).getmask(f" {text} ")
    return np.pad(np.frombuffer(bytes(mask), np.uint8).reshape(mask.size[::-1]), 2)


@cache
def _font(size: int) -> Any:
    """OpenCV's own knows only ASCII, and Matplotlib's has the accents that labels may hold."""
    from matplotlib import get_data_path
    from PIL import ImageFont

    return ImageFont.truetype(Path(get_data_path()) / "fonts/ttf/DejaVuSans.ttf", size)


def _draw_3d_box(picture: Array, frame: Frame, found: Object, colour: tuple[int, ...]) -> None:
    if frame.to_target is not None:
        found = moved(found, np.linalg.inv(frame.to_target))
    points = corners(found)
    if points is not None and frame.camera is not None and points[:, 2].min() > 0.05:
        pixels = frame.camera.project(points).round().astype(np.int32)
        cv2.polylines(picture, list(pixels[np.array(EDGES)]), False, colour, 1, cv2.LINE_AA)


def heat(values: Array) -> Array:
    """Values from 0 to 1 in colour."""
    return cv2.applyColorMap(cv2.convertScaleAbs(values, alpha=255), cv2.COLORMAP_INFERNO)


def saliency_picture(saliency: Saliency) -> Array | None:
    return None if saliency.map is None else heat(saliency.map)


def confidence_picture(confidence: Confidence, *, before: bool = False) -> Array | None:
    """The strongest cell of any scale or class at each place, with the priors or before them."""
    lens, values = confidence.lens, confidence.before if before else confidence.after
    if not lens.width:
        return None
    step = max(lens.width // 160, 1)
    cells = np.zeros((lens.height // step, lens.width // step), np.float32)
    for index in np.argsort(values):
        low, high = confidence.boxes[index].reshape(2, 2).clip(-1e5, 1e5) / step
        middle, radius = np.rint((low + high) / 2).astype(int), round(min(high - low) / 6)
        cv2.circle(cells, middle.tolist(), max(radius, 1), float(values[index]), -1)
    return heat(cv2.GaussianBlur(cells, (3, 3), 0))


def prior_picture(priors: Priors, depth: Depth) -> Array | None:
    gain = prior_map(priors, depth)
    return None if gain is None else heat(expit(gain))


def depth_picture(depth: Depth) -> Array | None:
    """Near is red and far is blue; the free area is pale, and invalid pixels are black."""
    if depth.metres is None or not (valid := np.isfinite(depth.metres)).any():
        return None
    nearness = np.where(valid, 1 / depth.metres, 0)
    scaled = cv2.convertScaleAbs(nearness, alpha=240 / np.quantile(nearness[valid], 0.98))
    picture = cv2.applyColorMap(scaled, cv2.COLORMAP_TURBO) * valid[..., None]
    if depth.free is not None:
        picture[depth.free > 0] = picture[depth.free > 0] // 2 + 127
    return picture


def map_picture(neural_map: NeuralMap) -> Array:
    """A row of neurons for each object; or, for a sheet, all objects' activity at once."""
    activity = neural_map.activity
    is_sheet = neural_map.axis.kind == "sheet"
    cells = (
        activity.max(axis=0, initial=0)
        if is_sheet
        else np.vstack([np.empty((0, activity.shape[2]), np.float32), *activity])
    )
    cells = cells if cells.size else np.zeros((1, max(activity.shape[2], 1)), np.float32)
    zoom = max(256 // cells.shape[1], 1)
    rows = min(len(cells) * zoom, 512)
    return cv2.resize(heat(cells), (cells.shape[1] * zoom, rows), interpolation=cv2.INTER_NEAREST)
