"""A folder of colour images, with depth images, poses and a calibration where it has them."""

import glob
import re
from collections.abc import Iterator
from itertools import filterfalse
from pathlib import Path

import cv2

from tectum.errors import TectumError
from tectum.io.boxes import Annotations
from tectum.io.calibration import read_calibrations
from tectum.io.depth import depth_in_metres
from tectum.io.label_folders import is_label_file
from tectum.io.pictures import list_pictures, read_picture
from tectum.io.sources.base import Source, SourceOptions
from tectum.io.text import read_matrix
from tectum.records import Capture

COLOUR_FOLDERS = ("color", "colour", "rgb", "image", "images")
LOSSY = (".jpg", ".jpeg", ".webp")
CALIBRATION_FILES = ("camera_info.yaml", "camera-intrinsics.txt", "intrinsics.txt")
_ROLE = re.compile(r"[._-]?(colou?r|rgb|depth)[._-]?", re.IGNORECASE)


def find_images(folder: Path) -> tuple[list[Path], list[Path]]:
    """Colour and depth images: in folders of those names, or side by side and named so."""
    children = {child.name.lower(): child for child in folder.iterdir()}
    loose = list_pictures(folder)
    depths = [x for x in loose if "depth" in x.stem.lower() and x.suffix.lower() not in LOSSY]
    colours = list(filterfalse({*depths}.__contains__, loose))
    if colour_folder := next((children[n] for n in COLOUR_FOLDERS if n in children), None):
        colours = list_pictures(colour_folder) or list_pictures(colour_folder / "train")
    return colours, list_pictures(children["depth"]) if "depth" in children else depths


def _instant(path: Path) -> str:
    return _ROLE.sub("", path.stem)


def _find_labels(root: Path, images: Path) -> Path | None:
    """YOLO's folder or COCO's file, in the places where their tools put them."""
    images = images.absolute()
    beside = [images.with_name("labels"), images.parent.parent / "labels" / images.name, images]
    folders = beside if "images" in (images.name, images.parent.name) else [images, root / "labels"]
    stems = {picture.stem for picture in list_pictures(images)}
    for folder in folders:
        own = (file for file in folder.glob("*.txt") if file.stem in stems)
        if any(folder != images or is_label_file(file) for file in own):
            return folder
    files = [*root.glob("*.json"), *images.glob("*.json"), *root.glob("annotations/*.json")]
    files += images.parent.glob(f"annotations/instances_{glob.escape(images.name)}.json")
    named = {
        x.resolve()
        for x in files
        if re.search("coco|annotations|instances|labels", x.name.lower()) and _holds_coco(x)
    }
    return min(
        named, key=lambda x: (images.name not in x.name, "train" not in x.name, x), default=None
    )


def _holds_coco(file: Path) -> bool:
    with file.open("rb") as content:
        return bool(
            re.search(rb'"(images|annotations|categories|licenses)"\s*:', content.read(100_000))
        )


class ImageFolder(Source):
    kind = "folder of images"
    rate = 30.0

    def __init__(self, path: Path, options: SourceOptions) -> None:
        super().__init__(path, options)
        self._colours, depths = find_images(path)
        self.pictures = dict(enumerate(self._colours))
        self._labels = _find_labels(path, self._colours[0].parent)
        self.stills = self._labels is not None and not depths
        self._depths = {_instant(depth): depth for depth in depths}
        if depths and not any(_instant(colour) in self._depths for colour in self._colours):
            raise TectumError(
                f"no depth image in {path} is named like a colour image; "
                "name the pairs alike, as in color/0001.jpg and depth/0001.png"
            )
        files = [path / name for name in CALIBRATION_FILES if (path / name).exists()]
        overridden = bool(options.calibrations)
        self._calibration = read_calibrations(files[0])[0] if files and not overridden else None

    def __len__(self) -> int:
        return len(self._colours)

    def annotations(self) -> Annotations:
        if self._labels is None:
            raise TectumError(
                f"{self.path} has no true boxes; put a COCO .json file or YOLO's labels/ beside "
                "the images"
            )
        return self.boxes_in(self._labels)

    def _coco_file(self) -> Path | None:
        return self._labels if self._labels and self._labels.is_file() else None

    def read(self, frames: range) -> Iterator[Capture]:
        for index in frames:
            colour = self._colours[index]
            depth = self._depths.get(_instant(colour))
            pose = self.path / f"{_instant(colour)}.pose.txt"
            yield Capture(
                self._header(index),
                read_picture(colour),
                self._calibration,
                depth=depth_in_metres(read_picture(depth, cv2.IMREAD_UNCHANGED)) if depth else None,
                pose=read_matrix(pose, (4, 4)) if pose.exists() else None,
                index=index,
                name=colour.stem,
            )
