"""What every recording offers."""

import logging
import shlex
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from tectum._util.problems import Problems
from tectum.errors import TectumError
from tectum.io.calibration import read_calibrations
from tectum.io.depth import check_depth_scale
from tectum.io.labels.boxes import Annotations, as_detections, read_boxes
from tectum.io.labels.coco import read_coco
from tectum.io.labels.folders import read_label_folder
from tectum.io.labels.tracklets import read_tracklets
from tectum.records import NANOSECONDS, STILL_FRAME, Capture, Header, Readings, Signal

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
    depth_scale: float | None = None
    """The metres of one stored unit of depth, in place of what the source states or is usual."""
    rate: float | None = None
    """Frames a second, in place of a folder's or video's own stamps."""

    def __post_init__(self) -> None:
        check_depth_scale(self.depth_scale)
        if self.rate is not None and not 0.001 <= self.rate <= 10_000:
            raise TectumError(f"a rate of {self.rate:g} is impossible; give frames a second")


class Source(ABC):
    """A recording, read lazily."""

    kind: ClassVar[str]
    rate: float
    """Frames a second."""
    profile = "indoor"
    """The profile that suits it."""
    stills = False
    """Whether its frames are unrelated."""
    plays_as_recorded = False
    """Whether `recorded` gives its own messages, and not its captures as a camera's."""
    has_poses = False
    """Whether it records the camera's path, though some frames may lie in gaps of it."""
    topics: Mapping[str, str] = {}
    """In a bag, the topic of each role."""
    pictures: Mapping[int, Path] = {}
    """Each frame's file, where frames are files."""

    def __init__(self, path: Path, options: SourceOptions) -> None:
        self.path, self.options = path, options
        self._problems = Problems()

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
        calibrations = read_calibrations(*self.options.calibrations)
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
        if target != STILL_FRAME or not (self.has_poses or capture.pose is not None):
            frames = CAMERA_FRAME + ("" if capture.pose is None else f" or {STILL_FRAME}")
            raise TectumError(f"{self.path} has no frame '{target}'; choose {frames}")
        if capture.pose is None:
            self._problems.report("pose", "a frame has no pose; see each frame_id")
            return capture
        return replace(capture, target_frame=target, to_target=capture.pose)


def choose_sequence(folder: Path, names: Sequence[str], wanted: str | None) -> str:
    matches = [name for name in names if wanted is None or name.lstrip("0") == wanted.lstrip("0")]
    if len(matches) != 1:
        problem = f"has no sequence '{wanted}'" if wanted else "holds several sequences"
        choices = ", ".join(f"--sequence {shlex.quote(name)}" for name in names)
        raise TectumError(f"{folder} {problem}; add one of: {choices}")
    return matches[0]


def usual_rate(stamps_ns: Sequence[int], default: float) -> float:
    period = float(np.median(np.diff(stamps_ns))) if len(stamps_ns) > 1 else 0.0
    return NANOSECONDS / period if period > 0 else default


def frame_span(text: str, length: int) -> range:
    first, colon, end = (part.strip() for part in text.partition(":"))
    if not colon or not all(part.isdecimal() for part in (first, end) if part):
        raise TectumError(f"--frames {text} is no range; write FIRST:END, such as 0:54 or 54:")
    if not (span := range(length)[int(first or 0) : int(end) if end else None]):
        raise TectumError(f"--frames {text} selects nothing; choose from 0:{length}")
    return span
