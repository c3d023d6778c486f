"""What every recording offers."""

import logging
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar

from tectum.errors import TectumError
from tectum.geometry.transforms import STILL_FRAME
from tectum.io.boxes import Annotations, as_detections, read_boxes
from tectum.io.calibration import read_calibrations
from tectum.io.coco import read_coco
from tectum.io.label_folders import read_label_folder
from tectum.io.tracklets import read_tracklets
from tectum.records import NANOSECONDS, Capture, Header, Readings, Signal

if TYPE_CHECKING:
    from tectum.io.ros.recording import Recorded

CAMERA_FRAME = "camera"
log = logging.getLogger(__name__)


@dataclass(frozen=True)
class SourceOptions:
    """The user's choices about how a recording is read."""

    sequence: str | None = None
    topics: Mapping[str, str] = field(default_factory=dict)
    calibrations: tuple[Path, ...] = ()
    """The camera's file, then that of the right camera if there is one."""
    detections: str | None = None
    """A file or folder of boxes, or a topic of a bag."""
    target_frame: str | None = None
    links: tuple[str, ...] = ()
    """TF frames to look up for each capture: give a pipeline's `links`."""


class Source(ABC):
    """A recording, read lazily."""

    kind: ClassVar[str]
    rate: float
    """Frames a second."""
    profile = "indoor"
    """The profile that suits it."""
    stills = False
    """Whether its frames are unrelated."""
    topics: Mapping[str, str] = {}
    """In a bag, the topic of each role."""
    pictures: Mapping[int, Path] = {}
    """Each frame's file, where frames are files."""

    def __init__(self, path: Path, options: SourceOptions) -> None:
        self.path, self.options = path, options

    @property
    def name(self) -> str:
        return self.path.resolve().name

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def read(self, frames: range) -> Iterator[Capture]:
        """The frames as recorded."""

    def annotations(self) -> Annotations:
        """The true boxes of each frame."""
        raise TectumError(f"{self.path} has no true boxes; give a labelled or simulated recording")

    def streams(self) -> list[tuple[str, ...]]:
        """For `tectum info`: name, type, count and rate of each recorded topic."""
        return []

    def captures(self, first: int = 0, end: int | None = None) -> Iterator[Capture]:
        """Frames `first` up to `end`, with the user's calibration and detections."""
        calibrations = [x for path in self.options.calibrations for x in read_calibrations(path)]
        boxes = self._given_boxes()
        detections = None if boxes is None else as_detections(boxes)
        for capture in self.read(range(len(self))[first:end]):
            if calibrations:
                capture = replace(capture, calibration=calibrations[0])
            if calibrations[1:]:
                capture = replace(capture, right_calibration=calibrations[1])
            if detections is not None:
                capture = replace(capture, detections=detections.get(capture.index, ()))
            yield self._with_target(capture)

    def recorded(self) -> Iterator["Recorded"]:
        """The recording as serialised ROS 2 messages."""
        from tectum.io.ros.recording import record_capture  # rosbags is slow to import

        for capture in self.captures():
            yield from record_capture(capture, detections=bool(self.options.detections))

    def companions(self) -> Iterator["Recorded"]:
        """What a converted copy keeps as it is: a bag's TF, and its true values."""
        return iter(())

    def readings(self, signals: Sequence[Signal]) -> tuple[int, Iterator[Readings]]:
        """How many samples of these signals there are, and the samples."""
        raise TectumError(f"{self.path} has no topics to take signals from; give a ROS bag")

    def message_types(self) -> dict[str, str]:
        """The type of each topic of `recorded`."""
        first = islice(self.recorded(), 20)
        return {message.topic: message.type for message in first}

    def _header(self, index: int) -> Header:
        return Header(round(index * NANOSECONDS / self.rate), CAMERA_FRAME)

    def _given_boxes(self) -> Annotations | None:
        given = self.options.detections
        boxes = None if given is None else self.boxes_in(Path(given).expanduser())
        if boxes is not None and not any(boxes.values()):
            log.warning("%s holds no boxes, so nothing is detected; export it again", given)
        return boxes

    def boxes_in(self, path: Path) -> Annotations:
        """From a file or folder of any supported kind, by this recording's frames."""
        if path.suffix.lower() == ".json":
            return read_coco(path, self.pictures, self._coco_file())
        if path.is_dir():
            return read_label_folder(path, self.pictures)
        return read_tracklets(path) if path.suffix.lower() == ".xml" else read_boxes(path)

    def _coco_file(self) -> Path | None:
        """That of the true boxes, which says what a results file's numbers stand for."""
        return None

    def _with_target(self, capture: Capture) -> Capture:
        target = self.options.target_frame
        if target in (None, capture.header.frame_id):
            return capture
        if target != STILL_FRAME or capture.pose is None:
            frames = CAMERA_FRAME + ("" if capture.pose is None else f" or {STILL_FRAME}")
            raise TectumError(f"{self.path} has no frame '{target}'; choose {frames}")
        return replace(capture, target_frame=target, to_target=capture.pose)


def frame_span(text: str, length: int) -> range:
    first, colon, end = (part.strip() for part in text.partition(":"))
    if not colon or not all(part.isdecimal() for part in (first, end) if part):
        raise TectumError(f"--frames {text} is no range; write FIRST:END, such as 0:54 or 54:")
    if not (span := range(length)[int(first or 0) : int(end) if end else None]):
        raise TectumError(f"--frames {text} selects nothing; choose from 0:{length}")
    return span
