"""Folders with a text file of boxes for each image: YOLO's, or KITTI's."""

import logging
import re
from collections.abc import Mapping
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image

from tectum.errors import TectumError
from tectum.io.boxes import KITTI_OBJECT_COLUMNS, Annotation, Annotations, read_boxes
from tectum.io.text import parse_numbers, parse_yaml, read_rows, read_text
from tectum.records import Object

NAME_FILES = ("classes.txt", "obj.names", "data.yaml", "dataset.yaml")
log = logging.getLogger(__name__)


def read_label_folder(folder: Path, pictures: Mapping[int, Path]) -> Annotations:
    """By frame. An image without a file is not labelled; one with an empty file shows nothing."""
    if not pictures:
        raise TectumError(
            f"{folder} has a file for each image file, and this recording has none; give one file"
        )
    files = {x.stem: x for x in sorted(folder.glob("*.txt")) if x.name not in NAME_FILES}
    labelled = {index: files[x.stem] for index, x in pictures.items() if x.stem in files}
    if not labelled:
        raise TectumError(f"{folder} has no boxes; give a folder with a .txt for each image")
    if lost := sorted({*files.values()} - {*labelled.values()}):
        log.warning("%d files of %s match no image, such as %s", len(lost), folder, lost[0].name)
    names = class_names(folder) or class_names(pictures[min(labelled)].parent)
    return {index: _read(file, pictures[index], names) for index, file in labelled.items()}


def is_label_file(file: Path) -> bool:
    """Whether it has a row that could be a box, and is no caption or note."""
    rows = file.read_bytes()[:2000].splitlines()
    return any(
        len(re.findall(rb"\d*[.,]\d+", row)) >= 2 and len(re.findall(rb"[A-Za-z]{2,}", row)) <= 2
        for row in rows
    )


def _read(file: Path, picture: Path, names: Mapping[str, str]) -> list[Annotation]:
    rows = [row for row in read_rows(file) if any(field[-1].isdigit() for field in row[1][1:])]
    if not rows or (len(rows[0][1]) in KITTI_OBJECT_COLUMNS and rows[0][1][0][0].isalpha()):
        return read_boxes(file).get(0, [])
    size, boxes = upright_size(picture), []
    for line, fields in rows:
        kind, *values = parse_numbers(fields, file, line).tolist()
        posed = (
            len(values) > 4 and len(values) % 3 == 1 and {*values[6::3]} <= {0, 1, 2}
        )  # key points follow the box
        score = values.pop() if len(values) % 2 and not posed else 1.0
        points = np.reshape(values[:4] if posed else values, (-1, 2))
        if len(points) < 2 or np.abs(points).max() > 1.5 or kind != round(kind):
            raise TectumError(
                f"{file}, line {line}, is no YOLO label; write the class's number, then the box's "
                "middle and size as shares of the image"
            )
        if len(points) == 2:  # or else it is an outline
            points = points[0] + np.outer((-0.5, 0.5), points[1])
        box = (*(points.min(axis=0) * size).tolist(), *(points.max(axis=0) * size).tolist())
        boxes.append(Annotation(Object(box, names.get(str(int(kind)), str(int(kind))), score)))
    return boxes


def upright_size(picture: Path) -> tuple[int, int]:
    """Width and height when upright, from the header alone."""
    try:
        with Image.open(picture) as image:
            turned = image.getexif().get(ExifTags.Base.Orientation, 1) > 4
            return (image.height, image.width) if turned else image.size
    except (OSError, Image.DecompressionBombError):
        raise TectumError(f"{picture} is damaged or too large; replace it") from None


def class_names(folder: Path) -> dict[str, str]:
    """By number, from the first list in the folder or the two above it."""
    places = [folder, *list(folder.absolute().parents)[:2]]
    file = next(
        (x for place in places for name in NAME_FILES if (x := place / name).is_file()), None
    )
    if file is None:
        return {}
    names = [line for line in read_text(file).splitlines() if line.strip()]
    if file.suffix == ".yaml":
        content = parse_yaml(read_text(file), file)
        names = content.get("names") if isinstance(content, dict) else None  # type: ignore[assignment]
        if not isinstance(names, list | dict):
            raise TectumError(f"{file} names no classes; add a list under 'names'")
    pairs = names.items() if isinstance(names, dict) else enumerate(names)
    return {str(number): str(name).strip().lower() for number, name in pairs}
