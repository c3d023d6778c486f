"""YOLO's rows: a class, then a box, an outline or a box with key points, then a score and an id.

A row does not say which of these it has. All rows of a set have one form, so the first form that
fits them all is taken.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from pathlib import Path

import numpy as np

from tectum.errors import TectumError
from tectum.io.labels.boxes import Annotation, Annotations
from tectum.io.labels.class_names import class_names, key_point_numbers
from tectum.io.labels.orientation import Photo
from tectum.io.text import parse_numbers, read_rows
from tectum.records import Array, Object

LARGEST_SHARE = 1.5
"""Of the image. A box may overhang a little; more is in pixels."""
JUDGED_ROWS = 300


@dataclass(frozen=True)
class _Row:
    frame: int
    where: str
    kind: int
    values: Array
    ends_in_digits: bool


@dataclass(frozen=True)
class _Form:
    outline: bool = False
    key_point_numbers: int = 0
    """2 for x and y, or 3 with a visibility or confidence."""
    scored: bool = False
    tracked: bool = False

    def split(self, row: _Row) -> tuple[Array, float]:
        """The numbers of the shape, and the score."""
        end = len(row.values) - self.tracked - self.scored
        return row.values[: max(end, 0)], row.values.item(end) if self.scored and end > 0 else 1.0

    def fits(self, row: _Row) -> bool:
        shape, score = self.split(row)
        if len(shape) < 4 or not 0 <= score <= 100 or (self.tracked and not row.ends_in_digits):
            return False
        if len(shape) > 4 and not row.values[len(shape) :].all():
            return False  # those are the zeros of a hidden key point, or an image's edge
        if self.outline:
            return len(shape) > 4 and not len(shape) % 2 and _are_shares(shape)
        box, rest = shape[:4], shape[4:]
        if not _are_shares(box) or min(box[2:]) < 0:
            return False
        if not (self.key_point_numbers and len(rest)):
            return not (self.key_point_numbers or len(rest))
        if len(rest) % self.key_point_numbers:
            return False
        points = rest.reshape(-1, self.key_point_numbers)
        return _are_shares(points[:, :2]) and bool(
            ((points[:, 2:] >= 0) & (points[:, 2:] <= 2)).all()
        )

    def shows_key_points(self, row: _Row) -> bool:
        """Whether the points lie in the box, and the box's size is no point of an outline."""
        shape = self.split(row)[0]
        points = shape[4:].reshape(-1, self.key_point_numbers)
        if points[:, 2:].size and {*points[:, 2]} <= {0, 1, 2}:
            return True
        middle, size = shape[:2], shape[2:4]
        seen = points[points[:, :2].any(axis=1), :2]
        in_image = (np.abs(middle - 0.5) + size / 2 < 0.55).all()
        if not in_image or (np.abs(seen - middle) > 0.75 * size).any():
            return False
        others = np.vstack([middle, seen])
        return bool(np.abs(size - others.mean(axis=0)).max() > 1.5 * np.ptp(others, axis=0).max())

    def corners(self, row: _Row) -> Array:
        points = self.split(row)[0]
        if self.outline:
            return np.array([points.reshape(-1, 2).min(axis=0), points.reshape(-1, 2).max(axis=0)])
        return points[:2] + np.outer((-0.5, 0.5), points[2:4])


ENDINGS = ((True, True), (False, True), (False, False), (True, False))
"""Whether a score and an id follow. An id is plain digits, so those forms fit least often."""
FORMS = [
    _Form(outline, numbers, *ending)
    for (outline, numbers), ending in product(
        ((False, 0), (False, 3), (False, 2), (True, 0)), ENDINGS
    )
]


def read_yolo(files: Mapping[int, Path], pictures: Mapping[int, Path]) -> Annotations:
    rows = [row for frame, file in files.items() for row in _read_rows(frame, file)]
    folder, images = files[min(files)].parent, pictures[min(files)].parent
    used = {row.kind for row in rows}
    names = class_names(folder, used, images) or class_names(images, used)
    forms = _likely_forms(rows, key_point_numbers(folder))
    sizes = {frame: Photo(pictures[frame]).size for frame in {row.frame for row in rows}}
    frames: Annotations = {frame: [] for frame in files}
    for row in rows:
        form = next((form for form in forms if form.fits(row)), None)
        if form is None:
            raise _no_label(row.where)
        box = tuple((form.corners(row) * sizes[row.frame]).ravel().tolist())
        found = Object(box, names.get(row.kind, str(row.kind)), form.split(row)[1])
        frames[row.frame].append(Annotation(found))
    return frames


def _likely_forms(rows: Sequence[_Row], stated_numbers: int | None) -> list[_Form]:
    """Those that fit all rows come first. The others serve a set that mixes forms, as boxes with
    outlines, or as a tracker's, which gives no id before a track is confirmed."""
    judged = rows[:: 1 + len(rows) // JUDGED_ROWS]

    def is_possible(form: _Form) -> bool:
        if stated_numbers:
            return not form.outline and form.key_point_numbers in (0, stated_numbers)
        if not form.key_point_numbers:
            return True
        fitting = list(filter(form.fits, judged))
        alike = len({len(row.values) for row in fitting}) == 1 and 2 * len(fitting) > len(judged)
        return alike and 2 * sum(map(form.shows_key_points, fitting)) > len(fitting)

    possible = list(filter(is_possible, FORMS))
    if whole := [form for form in possible if all(map(form.fits, judged))]:
        return [whole[0], *possible]
    # An outline may end at 0 or 1, on the image's edge; only a greater number must be an id.
    has_ids = any(row.ends_in_digits and row.values[-1] > LARGEST_SHARE for row in rows)
    return [form for form in possible if has_ids or not form.tracked]


def _read_rows(frame: int, file: Path) -> list[_Row]:
    rows = []
    for line, fields in read_rows(file):
        if any(field[-1].isdigit() for field in fields[1:]):  # or else it is a title
            numbers, where = parse_numbers(fields, file, line), f"{file}, line {line},"
            if not numbers[0].is_integer():
                raise _no_label(where)
            rows.append(_Row(frame, where, int(numbers[0]), numbers[1:], fields[-1].isdecimal()))
    return rows


def _are_shares(numbers: Array) -> bool:
    return bool(np.abs(numbers).max() <= LARGEST_SHARE)


def _no_label(where: str) -> TectumError:
    return TectumError(
        f"{where} is no YOLO label; write the class's number, then the box's middle and size as "
        "shares of the image"
    )
