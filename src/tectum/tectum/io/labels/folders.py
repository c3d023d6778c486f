"""Folders with a file of boxes for each image, and where labelling tools put their files."""

import logging
import re
from collections.abc import Mapping
from pathlib import Path

from tectum.errors import TectumError
from tectum.io.labels.boxes import KITTI_OBJECT_COLUMNS, Annotations, read_boxes
from tectum.io.labels.class_names import NAME_FILES
from tectum.io.labels.coco import holds_coco
from tectum.io.labels.voc import read_voc
from tectum.io.labels.yolo import read_yolo
from tectum.io.pictures import list_pictures
from tectum.io.text import read_rows

LABEL_FOLDERS = ("labels", "annotations")
COCO_NAMES = re.compile("coco|annotations|instances|labels|^result.json$")
log = logging.getLogger(__name__)


def read_label_folder(folder: Path, pictures: Mapping[int, Path]) -> Annotations:
    """YOLO's, KITTI's or Pascal VOC's, by frame. An image without a file is not labelled; one
    with an empty file shows nothing."""
    if not pictures:
        raise TectumError(
            f"{folder} has a file for each image file, and this recording has none; give one file"
        )
    for suffix in (".xml", ".txt"):
        files = {x.stem: x for x in sorted(folder.glob(f"*{suffix}")) if x.name not in NAME_FILES}
        if labelled := {n: files[x.stem] for n, x in pictures.items() if x.stem in files}:
            break
    else:
        raise TectumError(
            f"{folder} has no boxes; give a folder with a .txt or .xml for each image"
        )
    if lost := sorted({*files.values()} - {*labelled.values()}):
        log.warning("%d files of %s match no image, such as %s", len(lost), folder, lost[0].name)
    if suffix == ".xml":
        return read_voc(labelled, pictures)
    rows = (fields for file in labelled.values() for _, fields in read_rows(file))
    first = next((fields for fields in rows if fields[-1][-1].isdigit()), [])
    if len(first) in KITTI_OBJECT_COLUMNS and first[0][0].isalpha():
        return {frame: read_boxes(file).get(0, []) for frame, file in labelled.items()}
    return read_yolo(labelled, pictures)


def find_labels(root: Path, images: Path) -> Path | None:
    """The folder or the COCO file that labels a folder of images, in a set opened at `root`."""
    root, images = root.absolute(), images.absolute()
    stems = {picture.stem for picture in list_pictures(images)}
    beside = [*_label_folders(images.parent), *_label_folders(root)]
    by_split = [x / images.name for x in _label_folders(images.parent.parent)]
    in_a_set = images != root or "images" in (images.name.lower(), images.parent.name.lower())
    for folder in [*by_split, *beside, images] if in_a_set else [images, *_label_folders(root)]:
        own = [x for x in folder.glob("*.*") if x.stem in stems and x.suffix in (".txt", ".xml")]
        if any(folder != images or _is_label_file(file) for file in own):
            return folder
    places = [images, root, *beside, *_label_folders(images.parent.parent) * in_a_set]
    places += [images.parent] * images.parent.is_relative_to(root)
    files = {
        file
        for place in places
        for file in place.glob("*.json")
        if (file.is_relative_to(root) or images.name in file.name)
        and (place.name.lower() == "annotations" or COCO_NAMES.search(file.name.lower()))
        and holds_coco(file)
    }
    return min(files, key=lambda file: _unlikeliness(file, images), default=None)


def _label_folders(parent: Path) -> list[Path]:
    names = (spelling for name in LABEL_FOLDERS for spelling in (name, name.capitalize()))
    return [parent / name for name in names if (parent / name).is_dir()]


def _unlikeliness(file: Path, images: Path) -> tuple[object, ...]:
    return (
        file.parent != images,
        images.name not in file.name,
        file.name.startswith(("captions", "person_keypoints", "panoptic", "stuff")),
        "train" not in file.name,
        file,
    )


def _is_label_file(file: Path) -> bool:
    """Whether it has a row that could be a box, and is no caption or note."""
    start = file.read_bytes()[:2000]
    return b"<annotation" in start or any(
        len(re.findall(rb"\d*[.,]\d+", row)) >= 2 and len(re.findall(rb"[A-Za-z]{2,}", row)) <= 2
        for row in start.splitlines()
    )
