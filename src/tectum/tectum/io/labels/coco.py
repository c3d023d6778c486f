"""COCO's JSON: true boxes, a detector's results, and labels that Tectum made."""

import json
import logging
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path, PureWindowsPath
from typing import Annotated

from pydantic import BaseModel, Field, FiniteFloat

from tectum.errors import TectumError
from tectum.io.labels.boxes import DONT_CARE, Annotation, Annotations
from tectum.io.labels.class_names import class_names
from tectum.io.labels.orientation import set_upright
from tectum.io.pictures import write_picture
from tectum.io.text import read_json, read_json_as
from tectum.records import Object
from tectum.vision.detection.examples import Example

CATEGORIES = """person, bicycle, car, motorcycle, airplane, bus, train, truck, boat, traffic light,
fire hydrant, , stop sign, parking meter, bench, bird, cat, dog, horse, sheep, cow, elephant, bear,
zebra, giraffe, , backpack, umbrella, , , handbag, tie, suitcase, frisbee, skis, snowboard,
sports ball, kite, baseball bat, baseball glove, skateboard, surfboard, tennis racket, bottle, ,
wine glass, cup, fork, knife, spoon, bowl, banana, apple, sandwich, orange, broccoli, carrot,
hot dog, pizza, donut, cake, chair, couch, potted plant, bed, , dining table, , , toilet, , tv,
laptop, mouse, remote, keyboard, cell phone, microwave, oven, toaster, sink, refrigerator, , book,
clock, vase, scissors, teddy bear, hair drier, toothbrush"""
"""By id from 1, for a results file that comes without names."""
log = logging.getLogger(__name__)

Extent = Annotated[FiniteFloat, Field(ge=0)]


class _Box(BaseModel):
    image_id: int | str
    category_id: int
    bbox: tuple[FiniteFloat, FiniteFloat, Extent, Extent]
    score: FiniteFloat = 1.0
    iscrowd: bool = False


class _Image(BaseModel):
    id: int | str
    file_name: str
    width: Extent | None = None
    height: Extent | None = None


class _Category(BaseModel):
    id: int
    name: str


class _File(BaseModel):
    annotations: list[_Box]
    images: list[_Image] = []
    categories: list[_Category] = []


def read_coco(path: Path, pictures: Mapping[int, Path], truth: Path | None = None) -> Annotations:
    """By frame. Results name neither images nor classes: those come from `truth` if there is one;
    or else an image's id is its file's name, or its frame where frames are no files."""
    file = _read(path)
    about = _read(truth) if truth and not file.images else file
    names = {x.id: x.name for x in about.categories}
    if not names and pictures:
        used = {box.category_id for box in file.annotations}
        names = class_names(next(iter(pictures.values())).parent, used)
    names = names or dict(enumerate(CATEGORIES.split(","), 1))
    frames = _frames(about.images, {x.image_id for x in file.annotations}, pictures)
    boxes: Annotations = {frames[x.id]: [] for x in file.images if x.id in frames}
    lost = [box.image_id for box in file.annotations if box.image_id not in frames]
    for box in (x for x in file.annotations if x.image_id in frames):
        left, top, width, height = box.bbox
        label = names.get(box.category_id, "").strip().lower() or f"class {box.category_id}"
        edges = (left, top, left + width, top + height)
        found = Object(edges, DONT_CARE if box.iscrowd else label, box.score)
        boxes.setdefault(frames[box.image_id], []).append(Annotation(found, not box.iscrowd))
    if lost:
        example = next((x.file_name for x in about.images if x.id == lost[0]), lost[0])
        problem = f"{len(lost)} boxes of {path} match no image, such as '{example}'"
        if len(lost) == len(file.annotations):
            raise TectumError(f"all {problem}; give the images that they were made for")
        log.warning("%s", problem)
    sizes = {frames[x.id]: (x.width or 0, x.height or 0) for x in about.images if x.id in frames}
    return set_upright(boxes, sizes, pictures)


def holds_coco(file: Path) -> bool:
    with file.open("rb") as content:
        start = content.read(100_000)
    return bool(re.search(rb'"(images|annotations|licenses)"\s*:\s*\[|"supercategory"', start))


def write_coco(folder: Path, label: str, examples: Mapping[int, Example], about: str) -> None:
    """`annotations.json`, and `images/` by frame. An ignored area is written as a crowd."""
    images = []
    boxes: list[dict[str, object]] = []
    for frame, example in examples.items():
        name, (height, width) = f"{frame:06d}.jpg", example.image.shape[:2]
        write_picture(folder / "images" / name, example.image)
        images.append({"id": frame, "file_name": name, "width": width, "height": height})
        for crowd, group in enumerate((example.boxes, example.ignored)):
            for x, y, right, bottom in group.clip(0, (width, height) * 2).round(2).tolist():
                size = (round(right - x, 2), round(bottom - y, 2))
                box = {"bbox": (x, y, *size), "area": size[0] * size[1], "iscrowd": crowd}
                boxes.append({"id": len(boxes) + 1, "image_id": frame, "category_id": 1, **box})
    content = {"info": {"description": about}, "categories": [{"id": 1, "name": label}]}
    text = json.dumps(content | {"images": images, "annotations": boxes})
    (folder / "annotations.json").write_text(text)


def _frames(
    images: Sequence[_Image], ids: set[int | str], pictures: Mapping[int, Path]
) -> dict[int | str, int]:
    """The frame of each image id: by its file's name or else its stem, unless two have that."""
    by_name = {picture.name: index for index, picture in pictures.items()}
    by_stem = {picture.stem: index for index, picture in pictures.items()}
    if not images:
        numbers = {int(x): n for x, n in by_stem.items() if x.isdecimal()}
        found = {x: by_stem.get(str(x), numbers.get(x)) if pictures else x for x in ids}  # type: ignore[arg-type]
        return {x: frame for x, frame in found.items() if isinstance(frame, int)}
    files = {x.id: PureWindowsPath(x.file_name) for x in images}
    if not pictures:
        return {x: int(file.stem) for x, file in files.items() if file.stem.isdecimal()}
    frames = {x: by_name[file.name] for x, file in files.items() if file.name in by_name}
    taken = {*frames.values()}
    free = {stem: n for stem, n in by_stem.items() if n not in taken}
    frames |= {
        x: free[file.stem] for x, file in files.items() if x not in frames and file.stem in free
    }
    for frame, count in Counter(frames.values()).most_common(1):
        if count > 1:
            raise TectumError(
                f"{count} images of the labels are called {pictures[frame].name}; "
                "give them names of their own"
            )
    return frames


def _read(path: Path) -> _File:
    content = read_json(path)
    return read_json_as(
        _File, path, {"annotations": content} if isinstance(content, list) else content
    )
