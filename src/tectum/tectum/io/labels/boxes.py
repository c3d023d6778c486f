"""Files of boxes, true or detected: KITTI, MOTChallenge, and AB3DMOT's KITTI results."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from tectum.errors import TectumError
from tectum.geometry.boxes import side_of
from tectum.io.text import parse_numbers, read_rows
from tectum.records import Object

KITTI_TRACKING_COLUMNS = (17, 18)
KITTI_OBJECT_COLUMNS = (15, 16)
MOT_COLUMNS = (7, 8, 9, 10)
MOT_CLASS_COLUMNS = 9
MOT_BYSTANDERS = (2, 7, 8, 12)
"""Riders, people who sit, pictures of people and reflections."""
PLAIN_COLUMNS, LASER_COLUMNS = 6, 15
LASER_CLASSES = {1: "pedestrian", 2: "car", 3: "cyclist"}
DONT_CARE, BYSTANDER, SCENERY = "dontcare", "bystander", "scenery"
LEAST_HEIGHT = 25


@dataclass(frozen=True)
class Annotation:
    """A box from a file. One that is not `scored` is neither missed nor wrongly found."""

    object: Object
    scored: bool = True
    hard: bool = False
    """Too small or too hidden to count towards AP."""


Annotations = dict[int, list[Annotation]]


def read_boxes(path: Path) -> Annotations:
    """The boxes of each frame, counted from 0. A KITTI object file is all frame 0."""
    frames: Annotations = defaultdict(list)
    for frame, annotation in _parse(path):
        frames[frame].append(annotation)
    return dict(frames)


def as_detections(frames: Annotations) -> dict[int, tuple[Object, ...]]:
    """Box, label and score: all that a detector would know."""
    return {
        frame: tuple(
            Object(x.box, x.label, x.score)
            for x in (entry.object for entry in entries)
            if x.label not in (DONT_CARE, BYSTANDER, SCENERY)
        )
        for frame, entries in frames.items()
    }


def _parse(path: Path) -> Iterator[tuple[int, Annotation]]:
    columns = titles = 0
    for line, fields in read_rows(path):
        if not columns and sum(field[-1].isdigit() for field in fields) * 2 <= len(fields):
            titles += 1
            continue
        columns = columns or len(fields)
        if len(fields) != columns and not {columns, len(fields)} <= {*KITTI_TRACKING_COLUMNS}:
            raise TectumError(
                f"{path}, line {line}, has {len(fields)} values where others have {columns}; "
                "mend or remove the line"
            )
        frame, annotation = _parse_row(fields, path, line)
        left, top, right, bottom = annotation.object.box
        if frame < 0 or right < left or bottom < top:
            raise TectumError(
                f"{path}, line {line}, has a box of negative size or a frame before the first "
                "(0 in KITTI, 1 in MOTChallenge); check the order of the columns"
            )
        yield frame, annotation
    if titles > 1 and not columns:
        raise TectumError(f"{path} holds no boxes; give a KITTI or MOTChallenge file")


def _parse_row(fields: list[str], path: Path, line: int) -> tuple[int, Annotation]:
    if len(fields) in KITTI_TRACKING_COLUMNS and fields[2][0].isalpha():
        frame, track = parse_numbers(fields[:2], path, line)
        annotation = _kitti_annotation(fields[2:], path, line)
        return int(frame), replace(annotation, object=replace(annotation.object, id=int(track)))
    if len(fields) in KITTI_OBJECT_COLUMNS and fields[0][0].isalpha():
        return 0, _kitti_annotation(fields, path, line)
    if len(fields) == PLAIN_COLUMNS:
        frame, *box, score = parse_numbers(fields, path, line).tolist()
        words = re.findall("[a-z]+", f"{path.name} {path.parent.name}".lower())
        named = (word.removesuffix("s") for word in words)
        label = next((x for x in named if x in LASER_CLASSES.values()), "object")
        return int(frame), Annotation(Object(tuple(box), label, score))
    if len(fields) == LASER_COLUMNS:
        frame, kind, *box, score = parse_numbers(fields, path, line)[:7].tolist()
        if kind in LASER_CLASSES:
            return int(frame), Annotation(Object(tuple(box), LASER_CLASSES[kind], score))
    if len(fields) in MOT_COLUMNS:
        frame, track, x, y, width, height, score, *more = parse_numbers(fields, path, line).tolist()
        # Only ground truth has ids and nine columns: the seventh is a flag, the eighth a class.
        is_truth = len(fields) == MOT_CLASS_COLUMNS and track >= 0
        scored = not is_truth or (score == 1 and more[0] in (1, -1))
        label = "person" if scored else BYSTANDER if more[0] in (1, *MOT_BYSTANDERS) else SCENERY
        found = Object((x, y, x + width, y + height), label, score, int(track))
        return int(frame) - 1, Annotation(found, scored)
    raise TectumError(
        f"{path}, line {line}, is in no known layout; give KITTI labels with a class name "
        "(15 to 18 values), MOTChallenge boxes (7 to 10), or frame, corners and score"
    )


def _kitti_annotation(fields: list[str], path: Path, line: int) -> Annotation:
    label = fields[0].lower()
    values = parse_numbers(fields[1:], path, line).tolist()
    (truncation, occlusion, alpha), box, depth = values[:3], tuple(values[3:7]), values[12]
    known = depth > 0 and label != DONT_CARE
    score = values[14] if len(values) > 14 else 1.0
    facing = side_of(-alpha - math.pi / 2) if known and abs(alpha) < 4 else None
    found = Object(box, label, score, distance=depth if known else None, facing=facing)
    hard = occlusion > 1 or box[3] - box[1] < LEAST_HEIGHT
    return Annotation(found, label != DONT_CARE and truncation <= 0, hard)
