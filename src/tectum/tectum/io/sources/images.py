"""Plain folders: colour images, with depth, poses, a calibration or labels where they have them."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from tectum.errors import TectumError
from tectum.io.calibration import CameraFile
from tectum.io.labels.boxes import Annotations
from tectum.io.labels.folders import LABEL_FOLDERS, find_labels
from tectum.io.pictures import list_pictures
from tectum.io.sources.base import SourceOptions, choose_sequence, usual_rate
from tectum.io.sources.folder import Folder, FrameFiles, existing, read_pose
from tectum.io.sources.stamped import NearestFile, parse_stamp
from tectum.io.text import read_json, read_json_as

COLOUR_FOLDERS = ("color", "colour", "rgb", "image", "images", "colors", "rgbs", "jpegimages")
DEPTH_FOLDERS = ("aligned_depth", "depth_registered", "depth", "depths", "depth_images")
LOSSY = (".jpg", ".jpeg", ".webp")
CAMERA_FILES = ("camera.json", "intrinsics.json")
CALIBRATION_FILES = ("camera_info.yaml", "camera-intrinsics.txt", "intrinsics.txt", "cam_K.txt")
SPLIT_DEPTH, MOST_FOLDERS = 4, 200
"""How far down, and in how many folders, a labelled set's images are looked for."""
_ROLE = re.compile(r"[._-]?(colou?r|rgb|depth)[._-]?", re.IGNORECASE)
_STAMP = re.compile(r"\d{9,10}\.\d+")


def find_images(folder: Path) -> tuple[list[Path], list[Path]]:
    """Colour and depth images: in folders of those names, or side by side and named so."""
    children = {child.name.lower(): child for child in folder.iterdir() if child.is_dir()}

    def inside(names: tuple[str, ...]) -> list[Path] | None:
        return next((list_pictures(children[name]) for name in names if name in children), None)

    loose = list_pictures(folder)
    depths = {x: None for x in loose if "depth" in x.stem.lower() and x.suffix.lower() not in LOSSY}
    colours = inside(COLOUR_FOLDERS)
    colours = [x for x in loose if x not in depths] if colours is None else colours
    return colours, inside(DEPTH_FOLDERS) or list(depths)


def find_split(root: Path, wanted: str | None) -> Path | None:
    """The images of a labelling tool's export: those for training, unless others are wanted."""
    splits = {
        _split_name(images.relative_to(root)): images
        for images in _folders_below(root)
        if list_pictures(images) and find_labels(root, images)
    }
    if not splits:
        return existing(root / "images" / "train")
    training = [name for name in splits if "train" in name.lower()]
    names = training if training and not wanted else list(splits)
    return splits[choose_sequence(root, sorted(names), wanted)]


def stated_depth_scale(folder: Path) -> float | None:
    file = camera_file(folder)
    return read_json_as(CameraFile, file).metres_per_unit if file else None


def camera_file(folder: Path) -> Path | None:
    """Many tools write other things under these names."""
    for file in filter(Path.is_file, (folder / name for name in CAMERA_FILES)):
        if isinstance(content := read_json(file), dict) and "fx" in content:
            return file
    return None


class ImageFolder(Folder):
    kind = "folder of images"

    def __init__(self, path: Path, options: SourceOptions, split: Path | None = None) -> None:
        colours, depths = (list_pictures(split), []) if split else find_images(path)
        self._stamps = _stamps_in_names(colours)
        super().__init__(path, options, usual_rate(list(self._stamps.values()), 30.0))
        self.pictures = dict(enumerate(colours))
        self._labels = find_labels(path, colours[0].parent) if colours else None
        self.stills = self._labels is not None and not depths
        self._depths = self._paired(colours, depths)
        self._calibration = self._own_calibration(*calibration_files(path))
        self._depth_scale = stated_depth_scale(path)

    def files(self, index: int) -> FrameFiles:
        colour = self.pictures[index]
        pose = existing(self.path / f"{_instant(colour)}.pose.txt")
        return FrameFiles(
            colour,
            self._calibration,
            self._stamps.get(colour),
            read_pose(pose) if pose else None,
            self._depths.get(colour),
            self._depth_scale,
        )

    def annotations(self) -> Annotations:
        if self._labels is None:
            raise TectumError(
                f"{self.path} has no true boxes; put a COCO .json file, YOLO's labels/ or Pascal "
                "VOC's annotations/ beside the images"
            )
        return self.boxes_in(self._labels)

    def _coco_file(self) -> Path | None:
        return self._labels if self._labels and self._labels.is_file() else None

    def _paired(self, colours: list[Path], depths: list[Path]) -> dict[Path, Path | None]:
        by_name = {_instant(depth): depth for depth in depths}
        pairs = {colour: by_name.get(_instant(colour)) for colour in colours}
        if self._stamps and (stamped := _stamps_in_names(depths)):
            by_time = NearestFile({stamp: depth for depth, stamp in stamped.items()})
            pairs = {colour: by_time.at(stamp) for colour, stamp in self._stamps.items()}
        if depths and not any(pairs.values()):
            raise TectumError(
                f"no depth image in {self.path} is named like a colour image; "
                "name the pairs alike, as in color/0001.jpg and depth/0001.png"
            )
        if not depths and (unread := [x for x in self.path.glob("*[dD]epth*") if x.is_dir()]):
            problem = f"{unread[0]} is not read; if it holds depth, call it 'depth' and save PNGs"
            self._problems.report("depth", problem)
        return pairs


def calibration_files(folder: Path) -> tuple[str, ...]:
    return (*CALIBRATION_FILES, file.name) if (file := camera_file(folder)) else CALIBRATION_FILES


def _instant(path: Path) -> str:
    return _ROLE.sub("", path.stem)


def _stamps_in_names(files: list[Path]) -> dict[Path, int]:
    """Where all are named by their time in seconds."""
    if not all(_STAMP.fullmatch(_instant(file)) for file in files):
        return {}
    return {file: parse_stamp(_instant(file)) or 0 for file in files}


def _folders_below(root: Path) -> Iterator[Path]:
    for count, (folder, children, _) in enumerate(os.walk(root, followlinks=True)):
        if count == MOST_FOLDERS:
            return
        deepest = len(Path(folder).relative_to(root).parts) == SPLIT_DEPTH
        skipped = (*LABEL_FOLDERS, "segmentationclass", "segmentationobject", "masks")
        children[:] = sorted(
            x for x in children if not (deepest or x.startswith(".") or x.lower() in skipped)
        )
        yield Path(folder)


def _split_name(images: Path) -> str:
    return "/".join(x for x in images.parts if x.lower() not in COLOUR_FOLDERS) or images.name
