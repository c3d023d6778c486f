"""Files of boxes, true or detected: KITTI and MOTChallenge."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from scipy.special import expit

from tectum.errors import TectumError
from tectum.io.files import parse_numbers, read_rows
from tectum.records import Object

KITTI_TRACKING_COLUMNS = (17, 18)
KITTI_OBJECT_COLUMNS = (15, 16)
MOT_COLUMNS = (7, 8, 9, 10)
MOT_CLASS_COLUMNS = 9
DONT_CARE = "dontcare"


@dataclass(frozen=True)
class Annotation:
    """A box from a file. One that is not `scored` is neither missed nor wrongly found."""

    object: Object
    scored: bool = True


Annotations = dict[int, list[Annotation]]


def read_boxes(path: Path) -> Annotations:
    """The boxes of each frame, counted from 0. A KITTI object file is all frame 0."""
    frames: Annotations = defaultdict(list)
    for frame, annotation in _parse(path):
        frames[frame].append(annotation)
    return dict(frames)


def as_detections(frames: Annotations) -> dict[int, tuple[Object, ...]]:
    """Box, label and a score from 0 to 1: all that a detector would know."""
    scores = [entry.object.score for entries in frames.values() for entry in entries]
    logits = any(not 0 <= score <= 1 for score in scores)

    def detection(found: Object) -> Object:
        return Object(found.box, found.label, float(expit(found.score)) if logits else found.score)

    return {
        frame: tuple(detection(e.object) for e in entries if e.object.label != DONT_CARE)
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
    if len(fields) in MOT_COLUMNS:
        frame, track, x, y, width, height, score, *more = parse_numbers(fields, path, line).tolist()
        # Only ground truth has ids and nine columns: the seventh is a flag, the eighth a class.
        is_truth = len(fields) == MOT_CLASS_COLUMNS and track >= 0
        scored = not is_truth or (score == 1 and more[0] in (1, -1))
        box = (x, y, x + width, y + height)
        found = Object(box, "person" if scored else DONT_CARE, score, int(track))
        return int(frame) - 1, Annotation(found, scored)
    raise TectumError(
        f"{path}, line {line}, is in no known layout; give KITTI labels with a class name "
        "(15 to 18 values) or MOTChallenge boxes (7 to 10)"
    )


def _kitti_annotation(fields: list[str], path: Path, line: int) -> Annotation:
    label = fields[0].lower()
    values = parse_numbers(fields[1:], path, line).tolist()
    truncation, box, depth = values[0], tuple(values[3:7]), values[12]
    known = depth > 0 and label != DONT_CARE
    score = values[14] if len(values) > 14 else 1.0
    found = Object(box, label, score, distance=depth if known else None)
    return Annotation(found, scored=label != DONT_CARE and truncation <= 0)
