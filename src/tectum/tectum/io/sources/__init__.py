"""Recordings of every supported kind, recognised from their path."""

from pathlib import Path

from tectum.errors import TectumError
from tectum.io.sources.base import Source, SourceOptions, frame_span
from tectum.io.sources.folder import ImageFolder, find_images
from tectum.io.sources.kitti import KittiObject, KittiRaw, KittiTracking, choose_sequence
from tectum.io.sources.mot import MotSequence
from tectum.io.sources.video import VIDEO_SUFFIXES, Video

__all__ = ["Source", "SourceOptions", "frame_span", "is_recording", "open_source"]

BAG_SUFFIXES = (".bag", ".mcap", ".db3")
KINDS = "a ROS bag, a KITTI or MOTChallenge folder, a folder of images, or a video"


def open_source(path: str | Path, options: SourceOptions | None = None) -> Source:
    """Open a ROS bag, a KITTI or MOTChallenge folder, a folder of images, or a video."""
    path, options = Path(path).expanduser(), options or SourceOptions()
    if not path.exists():
        raise TectumError(f"{path} does not exist; give {KINDS}")
    if options.sequence and (path.is_file() or (path / "metadata.yaml").exists()):
        raise TectumError(f"{path} is one recording; leave --sequence out")
    path = path.parent if path.name == "metadata.yaml" else path
    files = [path] if path.is_file() else list(path.iterdir())
    if any(file.suffix.lower() in BAG_SUFFIXES for file in files):
        from tectum.io.sources.bag import Bag  # rosbags is slow to import

        return Bag(path, options)
    if options.topics:
        raise TectumError(f"{path} is no bag, so it has no topics; leave --topic out")
    source = _open_file(path, options) if path.is_file() else _open_folder(path, options)
    if not len(source):
        raise TectumError(f"{path} holds no frames; give {KINDS}")
    return source


def is_recording(folder: Path) -> bool:
    """Whether a folder is more than loose photos."""
    files = list(folder.iterdir())
    named = {"calib", "image_02", "seqinfo.ini", "training"} & {file.name for file in files}
    return bool(
        named or find_images(folder)[1] or any(x.suffix.lower() in BAG_SUFFIXES for x in files)
    )


def _open_file(path: Path, options: SourceOptions) -> Source:
    if path.suffix.lower() not in VIDEO_SUFFIXES:
        raise TectumError(f"{path} is no recording; give {KINDS}")
    return Video(path, options)


def _open_folder(path: Path, options: SourceOptions) -> Source:
    if (path / "image_02" / "data").is_dir():
        return KittiRaw(path, options)
    if (path / "seqinfo.ini").is_file():
        return MotSequence(path, options)
    for root in (path, path / "training"):
        if (root / "calib").is_dir() and (root / "image_2").is_dir():
            return KittiObject(root, options)
        if (root / "calib").is_dir() and any(root.glob("*_02")):
            return KittiTracking(root, options)
    drives = [*path.glob("*_sync"), *path.glob("*/*_sync")]
    sequences = {p.name: p for p in [*drives, *(f.parent for f in path.glob("*/seqinfo.ini"))]}
    if sequences:
        name = choose_sequence(path, sorted(sequences), options.sequence)
        return _open_folder(sequences[name], options)
    if not find_images(path)[0]:
        raise TectumError(f"{path} holds no recording; give {KINDS}")
    return ImageFolder(path, options)
