"""ROS 1 and ROS 2 bags."""

import logging
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property
from itertools import islice
from pathlib import Path

from rosbags.highlevel import AnyReader

from tectum.errors import TectumError
from tectum.geometry.lenses import pinhole
from tectum.io.boxes import Annotation, Annotations
from tectum.io.ros import wire
from tectum.io.ros.pairing import Bundle, Pairer
from tectum.io.ros.recording import TRUTH_TOPIC, Recorded
from tectum.io.ros.topics import TF_TYPES, choose_topics
from tectum.io.ros.types import Message, from_ros1, serialize, typestore
from tectum.io.sources.base import Source, SourceOptions
from tectum.records import NANOSECONDS, Capture, ObjectArray

PATIENCE = 2.0
ROAD_BASELINE = 0.25
log = logging.getLogger(__name__)


class Bag(Source):
    kind = "ROS bag"

    def __init__(self, path: Path, options: SourceOptions) -> None:
        super().__init__(path, options)
        with self._reader() as reader:
            filled = {name: info for name, info in reader.topics.items() if info.msgcount}
            self._types = {name: info.msgtype or "" for name, info in filled.items()}
            self._counts = {name: info.msgcount for name, info in filled.items()}
            self._seconds = reader.duration / NANOSECONDS if filled else 0.0
        if not filled:
            raise TectumError(f"{path} holds no messages; record it again")
        self._given = dict(options.topics)
        if options.detections and not Path(options.detections).exists():
            if Path(options.detections).suffix:
                raise TectumError(f"{options.detections} does not exist; give a file or a topic")
            self._given["detections"] = options.detections
            self.options = replace(options, detections=None)

    @cached_property
    def topics(self) -> Mapping[str, str]:  # type: ignore[override]
        return choose_topics(self._types, self._given)

    @property
    def rate(self) -> float:  # type: ignore[override]
        return self._rate(self.topics["image"]) or 10.0

    @cached_property
    def profile(self) -> str:  # type: ignore[override]
        """A wide stereo pair or a laser suggests a vehicle."""
        if "depth" in self.topics or "right" not in self.topics:
            return "road" if "cloud" in self.topics else "indoor"
        first = next(self.captures())
        if first.calibration is None:
            return "indoor"
        baseline = pinhole(first.calibration, first.right_calibration).baseline or 0.0
        return "road" if baseline > ROAD_BASELINE else "indoor"

    def __len__(self) -> int:
        return self._counts[self.topics["image"]]

    def read(self, frames: range) -> Iterator[Capture]:
        decoded, fault = 0, None
        for index, bundle in islice(enumerate(self._bundles()), frames.start, frames.stop):
            try:
                capture = replace(bundle.decode(), index=index)
            except TectumError as error:
                # One bad message is skipped; three from the start say that the stream is unusable.
                if not decoded and index >= min(frames.start + 2, frames[-1]):
                    raise
                if decoded and str(error) != str(fault):
                    log.warning("frame %d is skipped: %s", index, error)
                fault = error
                continue
            if fault and not decoded:
                log.warning("frame %d is skipped: %s", index - 1, fault)
            decoded += 1
            yield capture

    def annotations(self) -> Annotations:
        if TRUTH_TOPIC not in self._types:
            return super().annotations()
        frames = (wire.from_message(ObjectArray, x) for _, x in self.messages([TRUTH_TOPIC]))
        return {i: [Annotation(x) for x in truth.objects] for i, truth in enumerate(frames)}

    def streams(self) -> list[tuple[str, ...]]:
        return [
            (name, kind, str(self._counts[name]), f"{self._rate(name):.1f}")
            for name, kind in self._types.items()
        ]

    def messages(self, topics: Collection[str]) -> Iterator[tuple[str, Message]]:
        """The messages of some topics, in the order of recording."""
        with self._reader() as reader:
            wanted = [x for x in reader.connections if x.topic in topics]
            for connection, _, data in reader.messages(wanted) if wanted else ():
                yield connection.topic, reader.deserialize(data, connection.msgtype)

    def recorded(self) -> Iterator[Recorded]:
        with self._reader() as reader:
            for connection, stamp, data in reader.messages():
                kind = _ros2_type(connection.msgtype)
                if not reader.is2:
                    if kind not in typestore().types:
                        continue
                    data = serialize(from_ros1(reader.deserialize(data, connection.msgtype), kind))
                yield Recorded(connection.topic, kind, stamp, bytes(data))

    def message_types(self) -> dict[str, str]:
        return {topic: _ros2_type(kind) for topic, kind in self._types.items()}

    def _rate(self, topic: str) -> float:
        return (self._counts[topic] - 1) / self._seconds if self._seconds > 1e-6 else 0.0

    def _bundles(self) -> Iterator[Bundle]:
        roles = [*self.topics.items()]
        transforms = [name for name, kind in self._types.items() if kind in TF_TYPES]
        roles += [("tf_static" if "static" in name else "tf", name) for name in transforms]
        pairer = Pairer(self.topics, PATIENCE, self.options.target_frame)
        pairer.expects_tf = any(role == "tf" for role, _ in roles)
        for topic, message in self.messages({topic for _, topic in roles}):
            for role in (role for role, name in roles if name == topic):
                try:
                    yield from pairer.add(role, message)
                except TectumError as error:
                    log.warning("a message on %s is skipped: %s", topic, error)
        yield from pairer.flush()

    def _with_target(self, capture: Capture) -> Capture:
        return capture  # TF has given it

    @contextmanager
    def _reader(self) -> Iterator[AnyReader]:
        paths = [self.path]
        if self.path.is_dir() and not (self.path / "metadata.yaml").exists():
            paths = sorted(x for x in self.path.iterdir() if x.suffix in (".bag", ".mcap", ".db3"))
        try:
            with AnyReader(paths, default_typestore=typestore()) as reader:
                yield reader
        except TectumError:
            raise
        except Exception as error:  # a damaged file fails in any of rosbags' many parsers
            reason = str(error).rstrip(".") or type(error).__name__
            raise TectumError(
                f"cannot read the bag {self.path}: {reason}; "
                "if it was cut short, try 'mcap recover' or 'ros2 bag reindex'"
            ) from error


def _ros2_type(kind: str) -> str:
    return TF_TYPES[0] if kind in TF_TYPES else kind
