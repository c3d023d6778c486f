"""Teaching and recognising from files: photos, clouds, folders and recordings."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageOps

from tectum.errors import TectumError, naming
from tectum.io.clouds import CLOUD_SUFFIXES, as_capture, read_cloud
from tectum.io.pictures import PICTURE_SUFFIXES, read_picture
from tectum.io.sources import SourceOptions, is_recording, open_source
from tectum.memory.store import Memory
from tectum.memory.teaching import Teaching, plan_teaching
from tectum.pipeline.config import Config
from tectum.pipeline.runner import Pipeline
from tectum.records import Array, Capture, View
from tectum.stages.base import DEPTH, TRACKS
from tectum.stages.recognizer import RecognizerSettings
from tectum.vision.recognition.targets import at_pixel, central
from tectum.vision.recognition.view_collector import ViewCollector
from tectum.vision.recognition.views import view_of_cloud, view_of_photo

MASK_ENDINGS = ("_mask", ".mask", "-mask")
FINDING = ("camera", "depth", "context", "saliency", "detector", "categories", "tracker")


@dataclass(frozen=True)
class Framing:
    """Which object of a scene or recording is meant, and how many of its views."""

    pixel: tuple[float, float] | None = None
    """On the object; without one, the most central is meant."""
    frames: slice | None = None
    views: int = 8
    mask: Path | None = None
    options: SourceOptions | None = None


class Teacher:
    """Teaches a memory and asks it, without a camera."""

    def __init__(
        self, memory: Memory | str | Path | None = None, config: Config | None = None
    ) -> None:
        self.memory = Memory.of(memory)
        self._config = config or Config.load()
        entry = self._config.stages.get("recognizer")
        if entry is None or not isinstance(entry.settings, RecognizerSettings):
            raise TectumError("these settings have no camera, so no objects; leave --config out")
        self._recognizer = entry.settings.recognizer()

    def teach(self, label: str, views: Iterable[View], *, correct: bool | None = None) -> Teaching:
        """Save all views or none. Earlier views that surely show the same thing move to this label;
        `correct` says that it was taught under another name, or that it was not."""
        teaching = plan_teaching(self.memory, self._recognizer, label, views, correct)
        teaching.save(self.memory)
        return teaching

    def recognize(self, view: View, *, reject: bool = True) -> tuple[str, float]:
        """The label, or `unknown`, and its probability."""
        self._recognizer.catch_up(self.memory.taught(), self.memory.view)
        return self._recognizer.recognize(view, reject=reject)

    def read(
        self, paths: Iterable[str | Path], framing: Framing | None = None
    ) -> Iterator[tuple[Path, list[View]]]:
        """Each photo, cloud or recording under the paths, with its views of the object."""
        for path in (found for given in paths for found in expand(Path(given).expanduser())):
            with naming(path):
                views = self._views(path, framing or Framing())
            yield path, views

    def _views(self, path: Path, framing: Framing) -> list[View]:
        if path.is_file() and path.suffix.lower() in PICTURE_SUFFIXES:
            return [
                view_of_photo(read_picture(path), _mask_of(path, framing.mask), at=framing.pixel)
            ]
        if framing.mask:
            raise TectumError("only a photo takes a mask; choose the object with --at")
        if path.is_file() and path.suffix.lower() in CLOUD_SUFFIXES:
            points, colours = read_cloud(path)
            if len(points) > 1:
                return self._watch([as_capture(points, colours)], framing)
            finite = np.isfinite(points[0]).all(axis=1) & points[0].any(axis=1)
            return [
                view_of_cloud(points[0, finite], None if colours is None else colours[0, finite])
            ]
        frames = framing.frames or slice(0, None)
        return self._watch(
            open_source(path, framing.options).captures(frames.start, frames.stop), framing
        )

    def _watch(self, captures: Iterable[Capture], framing: Framing) -> list[View]:
        pipeline = Pipeline(self._config, self.memory, only=FINDING)
        collector = ViewCollector("", at_pixel(*framing.pixel) if framing.pixel else central())
        for result in map(pipeline.process, captures):
            collector.watch(
                result.frame, result.records[DEPTH.name], result.records[TRACKS.name].objects
            )
        return collector.views(framing.views)


def expand(path: Path) -> Sequence[Path]:
    """The path itself, or the photos and clouds in a folder that is no recording."""
    if not path.exists():
        raise TectumError(f"{path} does not exist; give photos, clouds, folders or recordings")
    if path.is_file() or is_recording(path):
        return [path]
    files = {
        file
        for file in path.rglob("*")
        if file.suffix.lower() in (*PICTURE_SUFFIXES, *CLOUD_SUFFIXES)
        and not any(part.startswith(".") for part in file.relative_to(path).parts)
    }
    if not (found := sorted(files.difference(*map(_masks_beside, files)))):
        raise TectumError(f"{path} holds no photos or clouds; check the path")
    return found


def _masks_beside(photo: Path) -> list[Path]:
    return [photo.with_name(f"{photo.stem}{ending}.png") for ending in MASK_ENDINGS]


def _mask_of(photo: Path, given: Path | None) -> Array | None:
    """The given file, one beside the photo, or the photo's own transparency."""
    if file := given or next((x for x in _masks_beside(photo) if x.exists()), None):
        return read_picture(file, cv2.IMREAD_ANYDEPTH)
    with Image.open(photo) as picture:
        if not picture.has_transparency_data:
            return None
        opaque = np.asarray(ImageOps.exif_transpose(picture).convert("RGBA"))[..., 3] > 127
    return opaque if opaque.mean() < 0.99 else None
