"""Recordings of every supported kind, recognised from their path."""

import re
from collections.abc import Callable
from functools import partial
from pathlib import Path

from tectum.errors import TectumError
from tectum.io.sources.base import Source, SourceOptions, choose_sequence, frame_span
from tectum.io.sources.bop import BopScenes, find_scenes
from tectum.io.sources.euroc import EurocSequence, find_camera
from tectum.io.sources.images import ImageFolder, find_images, find_split
from tectum.io.sources.kitti import KittiObject, KittiRaw, KittiTracking
from tectum.io.sources.mot import MotSequence
from tectum.io.sources.scannet import ScanNetScan
from tectum.io.sources.tum import TumSequence
from tectum.io.sources.video import VIDEO_SUFFIXES, Video

__all__ = ["Source", "SourceOptions", "frame_span", "is_recording", "open_source"]

BAG_FILE = re.compile(r".*\.(bag|mcap|db3)(\.zstd|\.active)?", re.IGNORECASE)
KINDS = (
    "a ROS bag, a KITTI, MOTChallenge, TUM, BOP, ScanNet or EuRoC folder, a folder of images, "
    "or a video"
)
SEQUENCE_MARKS = (
    "*_sync/image_02",
    "*/*_sync/image_02",
    "*/seqinfo.ini",
    "*/rgb.txt",
    "*/intrinsic",
    "*/mav0",
)
"""What lies in each sequence of a folder that holds several."""
Layout = Callable[[SourceOptions], Source]


def open_source(path: str | Path, options: SourceOptions | None = None) -> Source:
    """Open a ROS bag, a data set's folder, a folder of images, or a video."""
    path, options = Path(path).expanduser(), options or SourceOptions()
    if not path.exists():
        raise TectumError(f"{path} does not exist; give {KINDS}")
    if options.sequence and (path.is_file() or (path / "metadata.yaml").exists()):
        raise TectumError(f"{path} is one recording; leave --sequence out")
    path = path.parent if path.name == "metadata.yaml" else path
    if _is_bag(path):
        from tectum.io.sources.realsense import open_bag  # rosbags is slow to import

        return open_bag(path, options)
    if options.topics:
        raise TectumError(f"{path} is no bag, so it has no topics; leave --topic out")
    source = _open_file(path, options) if path.is_file() else _open_folder(path, options)
    if not len(source):
        raise TectumError(f"{path} holds no frames; give {KINDS}")
    return source


def is_recording(folder: Path) -> bool:
    """Whether a folder is more than loose photos."""
    return bool(_is_bag(folder) or _layout(folder) or _sequences(folder) or find_images(folder)[1])


def _is_bag(path: Path) -> bool:
    return any(BAG_FILE.fullmatch(x.name) for x in ([path] if path.is_file() else path.iterdir()))


def _open_file(path: Path, options: SourceOptions) -> Source:
    if path.suffix.lower() not in VIDEO_SUFFIXES:
        raise TectumError(f"{path} is no recording; give {KINDS}")
    return Video(path, options)


def _open_folder(path: Path, options: SourceOptions) -> Source:
    if layout := _layout(path):
        return layout(options)
    if sequences := _sequences(path):
        chosen = sequences[choose_sequence(path, sorted(sequences), options.sequence)]
        return _open_folder(chosen, options)
    if find_images(path)[0]:
        return ImageFolder(path, options)
    if split := find_split(path, options.sequence):
        return ImageFolder(path, options, split)
    raise TectumError(f"{path} holds no recording; give {KINDS}")


def _layout(path: Path) -> Layout | None:
    if (path / "image_02" / "data").is_dir():
        return partial(KittiRaw, path)
    for root in (path, path / "training"):
        if (root / "calib").is_dir() and (root / "image_2").is_dir():
            return partial(KittiObject, root)
        if (root / "calib").is_dir() and any(root.glob("*_02")):
            return partial(KittiTracking, root)
    if (path / "seqinfo.ini").is_file():
        return partial(MotSequence, path)
    if TumSequence.lies_in(path):
        return partial(TumSequence, path)
    if ScanNetScan.lies_in(path):
        return partial(ScanNetScan, path)
    if find_scenes(path):
        return partial(BopScenes, path)
    if camera := find_camera(path):
        return partial(EurocSequence, path, camera=camera)
    return None


def _sequences(path: Path) -> dict[str, Path]:
    return {x.parent.name: x.parent for mark in SEQUENCE_MARKS for x in path.glob(mark)}
