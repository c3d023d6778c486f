"""ROS 1 and ROS 2 bags."""

import logging
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import islice
from pathlib import Path

from rosbags.highlevel import AnyReader

from tectum.errors import TectumError, suggest
from tectum.geometry.lenses import pinhole
from tectum.io.labels.boxes import Annotation, Annotations
from tectum.io.ros import sensors, wire
from tectum.io.ros.bundle import Bundle
from tectum.io.ros.recording import TRUTH_TOPIC, Recorded, record_truth
from tectum.io.ros.salvage import unpacked_message
from tectum.io.ros.signals import Sampler
from tectum.io.ros.storage import Storage
from tectum.io.ros.synchronizer import Synchronizer
from tectum.io.ros.topics import ROLES, TF_TYPES, choose_topics
from tectum.io.ros.types import Message, from_ros1, serialize, typestore
from tectum.io.sources.base import Source, SourceOptions, usual_rate
from tectum.records import NANOSECONDS, Capture, ObjectArray, Readings, Signal

PATIENCE = 2.0
ROAD_BASELINE, ROAD_RANGE = 0.25, 20.0
log = logging.getLogger(__name__)


class Bag(Source):
    kind = "ROS bag"
    plays_as_recorded = True

    def __init__(self, path: Path, options: SourceOptions, storage: Storage) -> None:
        super().__init__(path, options)
        if options.rate:
            raise TectumError(f"{path} has stamps of its own; leave --rate out")
        self._storage = storage
        with storage.reader() as reader:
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
        return choose_topics(self._types, self._given, holds_depth=self._holds_depth)

    @cached_property
    def rate(self) -> float:  # type: ignore[override]
        stamps = [sensors.stamp_of(x) for _, x in islice(self.messages([self.topics["image"]]), 9)]
        return usual_rate(stamps, 10.0)

    @cached_property
    def profile(self) -> str:  # type: ignore[override]
        """A wide stereo pair or a laser that sees far suggests a vehicle."""
        if not {*self._types.values()} & {*ROLES["image"]}:
            return "indoor"
        if "second" in self.topics:
            return "hands"
        if "depth" in self.topics or not self.topics.keys() & {"right", "cloud"}:
            return "indoor"
        first = next(self.captures())
        camera = pinhole(first.calibration, first.right_calibration) if first.calibration else None
        wide = camera is not None and (camera.baseline or 0) > ROAD_BASELINE
        far = (
            first.points is not None
            and (first.points[:, 2] > ROAD_RANGE).sum() > len(first.points) / 50
        )
        return "road" if wide or far else "indoor"

    def __len__(self) -> int:
        return max(self._counts[self.topics[x]] for x in ("image", "second") if x in self.topics)

    def read(self, frames: range) -> Iterator[Capture]:
        decoded, fault = 0, None
        if self.options.target_frame:
            self._check_frame(self.options.target_frame)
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
        truths = (wire.from_message(ObjectArray, x) for _, x in self.messages([TRUTH_TOPIC]))
        by_stamp = {x.header.stamp_ns: list(map(Annotation, x.objects)) for x in truths}
        stamps = (sensors.stamp_of(image) for _, image in self.messages([self.topics["image"]]))
        return {index: by_stamp.get(stamp, []) for index, stamp in enumerate(stamps)}

    def streams(self) -> list[tuple[str, ...]]:
        return [
            (name, kind, str(self._counts[name]), f"{self._rate(name):.1f}")
            for name, kind in self._types.items()
        ]

    def messages(self, topics: Collection[str]) -> Iterator[tuple[str, Message]]:
        """The messages of some topics, in the order of recording."""
        return ((topic, message) for topic, _, message in self._timed(topics))

    def _timed(self, topics: Collection[str]) -> Iterator[tuple[str, int, Message]]:
        with self._storage.reader() as reader:
            wanted = [x for x in reader.connections if x.topic in topics]
            for connection, stamp, data in reader.messages(wanted) if wanted else ():
                data = unpacked_message(data) if reader.is2 else data
                yield connection.topic, stamp, self._deserialize(reader, data, connection.msgtype)

    def recorded(self, topics: Collection[str] | None = None) -> Iterator[Recorded]:
        with self._storage.reader() as reader:
            wanted = [x for x in reader.connections if topics is None or x.topic in topics]
            for connection, stamp, data in reader.messages(wanted) if wanted else ():
                kind = _ros2_type(connection.msgtype)
                if not reader.is2:
                    if kind not in typestore().types:
                        continue
                    data = serialize(from_ros1(reader.deserialize(data, connection.msgtype), kind))
                elif (connection.topic, kind) == (TRUTH_TOPIC, "tectum_msgs/msg/ObjectArray"):
                    # The bag has its own definition of that, which may have fewer fields.
                    message = self._deserialize(reader, unpacked_message(data), kind)
                    data = record_truth(wire.from_message(ObjectArray, message)).data
                yield Recorded(connection.topic, kind, stamp, unpacked_message(bytes(data)))

    def message_types(self) -> dict[str, str]:
        return {topic: _ros2_type(kind) for topic, kind in self._types.items()}

    def readings(self, signals: Sequence[Signal]) -> tuple[int, Iterator[Readings]]:
        sampler = Sampler(signals)
        names = {topic: "/" + topic.lstrip("/") for topic in sampler.topics}
        for name in sorted(set(names.values()) - self._types.keys()):
            raise TectumError(f"{self.path} has no topic {name}; {suggest(name, self._types)}")

        def sampled() -> Iterator[Readings]:
            for name, arrival_ns, message in self._timed(names.values()):
                for topic in (topic for topic in names if names[topic] == name):
                    if readings := sampler.add(topic, message, arrival_ns):
                        yield readings

        return self._counts[names[signals[0].topic]], sampled()

    def companions(self) -> Iterator[Recorded]:
        return self.recorded([*self._tf_topics(), TRUTH_TOPIC])

    def _tf_topics(self) -> list[str]:
        return [name for name, kind in self._types.items() if kind in TF_TYPES]

    def _check_frame(self, wanted: str) -> None:
        frames = {sensors.decode_header(next(self.messages([self.topics["image"]]))[1]).frame_id}
        for _, message in self.messages(self._tf_topics()):
            for link in message.transforms:
                frames |= set(map(sensors.frame_name, (link.header.frame_id, link.child_frame_id)))
            if wanted in frames:
                break
        if wanted not in frames:
            raise TectumError(
                f"TF has no frame '{wanted}'; choose from {', '.join(sorted(frames))}"
            )

    def _rate(self, topic: str) -> float:
        return (self._counts[topic] - 1) / self._seconds if self._seconds > 1e-6 else 0.0

    def _bundles(self) -> Iterator[Bundle]:
        return self._paired(self.options.depth_scale)

    def _paired(
        self, depth_scale: float | None, mounts: Sequence[Message] = ()
    ) -> Iterator[Bundle]:
        """`mounts` are static transforms besides those on TF."""
        roles, transforms = [*self.topics.items()], self._tf_topics()
        roles += [("tf_static" if "static" in name else "tf", name) for name in transforms]
        target, links = self.options.target_frame, self.options.links
        synchronizer = Synchronizer(self.topics, PATIENCE, target, links, depth_scale)
        synchronizer.expects_tf = any(role == "tf" for role, _ in roles)
        for mount in mounts:
            yield from synchronizer.add("tf_static", mount)
        for topic, message in self.messages({topic for _, topic in roles}):
            for role in (role for role, name in roles if name == topic):
                try:
                    yield from synchronizer.add(role, message)
                except TectumError as error:
                    log.warning("a message on %s is skipped: %s", topic, error)
        yield from synchronizer.flush()

    def _with_target(self, capture: Capture) -> Capture:
        return capture  # TF has given it

    def _holds_depth(self, topic: str) -> bool:
        try:
            sensors.decode_depth(next(self.messages([topic]))[1])
        except TectumError:
            return False
        return True

    def _deserialize(self, reader: AnyReader, data: bytes, kind: str) -> Message:
        return reader.deserialize(data, kind)


def _ros2_type(kind: str) -> str:
    return TF_TYPES[0] if kind in TF_TYPES else kind
