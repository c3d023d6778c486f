"""Frames as the messages that a camera would send, and writing them into a bag."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
from rosbags.interfaces import (
    Connection,
    Qos,
    QosDurability,
    QosHistory,
    QosLiveliness,
    QosReliability,
    QosTime,
)
from rosbags.rosbag2 import StoragePlugin, Writer

from tectum._util.writing import whole
from tectum.errors import TectumError
from tectum.io.depth import depth_in_metres, depth_in_millimetres
from tectum.io.ros import sensors, wire
from tectum.io.ros.markers import detections_2d
from tectum.io.ros.types import Message, build, serialize, typestore
from tectum.records import Array, Calibration, Capture, Header, ObjectArray

TRUTH_TOPIC = "/truth"
_FOR_EVER = QosTime(0, 0)
_LATCHED = Qos(
    QosHistory.KEEP_LAST,
    100,
    QosReliability.RELIABLE,
    QosDurability.TRANSIENT_LOCAL,
    _FOR_EVER,
    _FOR_EVER,
    QosLiveliness.AUTOMATIC,
    _FOR_EVER,
    False,
)


class Recorded(NamedTuple):
    """A serialised ROS 2 message."""

    topic: str
    type: str
    stamp_ns: int
    data: bytes

    @classmethod
    def of(cls, topic: str, header: Header, message: Message) -> "Recorded":
        return cls(topic, message.__msgtype__, header.stamp_ns, serialize(message))


def record_capture(
    capture: Capture, *, compressed: bool = False, detections: bool = False
) -> Iterator[Recorded]:
    """One frame as a driver would publish it; `detections` adds the topic of its boxes."""
    header = capture.header
    if capture.image is None and capture.second is None:
        raise TectumError("this recording has no images, so no bag can be made of it")
    if capture.pose is not None:
        still = Header(header.stamp_ns, capture.pose_frame)
        tf = sensors.encode_tf({header.frame_id: capture.pose}, still, build)
        yield Recorded.of("/tf", header, tf)
    if capture.points is not None:
        yield Recorded.of(
            "/lidar/points", header, sensors.encode_cloud(capture.points, header, build)
        )
    if detections:
        boxes = detections_2d(ObjectArray(header, capture.detections), header, build)
        yield Recorded.of("/detections", header, boxes)
    streams = {
        "second/depth": (capture.second, capture.second_calibration),
        "depth": (capture.depth if compressed else _as_stored(capture), capture.calibration),
        "right": (capture.right, capture.right_calibration),
        "color" if capture.right is None else "left": (capture.image, capture.calibration),
    }
    for name, (pixels, calibration) in streams.items():
        if pixels is not None:
            yield from _record_stream(f"/camera/{name}", header, pixels, calibration, compressed)


def _as_stored(capture: Capture) -> Array | None:
    """Whole millimetres stay so, as the check of an unstated unit tells them from floats."""
    if capture.depth is None or capture.assumed_depth_unit != 0.001:
        return capture.depth
    stored = depth_in_millimetres(capture.depth)
    exact = np.array_equal(depth_in_metres(stored), capture.depth, equal_nan=True)
    return stored if exact else capture.depth


def _record_stream(
    folder: str, header: Header, pixels: Array, calibration: Calibration | None, compressed: bool
) -> Iterator[Recorded]:
    if calibration is not None:
        size = (calibration.width or pixels.shape[1], calibration.height or pixels.shape[0])
        sized = replace(calibration, width=size[0], height=size[1])
        info = sensors.encode_calibration(sized, header, build)
        yield Recorded.of(f"{folder}/camera_info", header, info)
    topic, encode = f"{folder}/image_raw", sensors.encode_image
    if compressed:
        topic += "/compressed" if pixels.ndim == 3 else "/compressedDepth"
        encode = sensors.encode_compressed
    yield Recorded.of(topic, header, encode(pixels, header, build))


def record_truth(truth: ObjectArray) -> Recorded:
    wire.register(ObjectArray)
    return Recorded.of(TRUTH_TOPIC, truth.header, wire.to_message(truth, build))


class BagWriter:
    """Adds topics as their first messages come."""

    def __init__(self, writer: Writer) -> None:
        self._writer = writer
        wire.register(ObjectArray)
        self._connections: dict[tuple[str, str], Connection] = {}

    def write(self, messages: Iterable[Recorded]) -> None:
        for topic, kind, stamp_ns, data in messages:
            if (topic, kind) not in self._connections:
                qos = [_LATCHED] if topic.endswith("/tf_static") else []
                self._connections[topic, kind] = self._writer.add_connection(
                    topic, kind, typestore=typestore(), offered_qos_profiles=qos
                )
            self._writer.write(self._connections[topic, kind], stamp_ns, data)


@contextmanager
def write_bag(path: Path) -> Iterator[BagWriter]:
    """A new MCAP bag, which appears only once it is complete."""
    if path.exists():
        raise TectumError(f"{path} exists already; remove it, or name a new bag")
    # Version 8 is the newest that Humble reads.
    with (
        whole(path) as scratch,
        Writer(scratch, version=8, storage_plugin=StoragePlugin.MCAP) as bag,
    ):
        yield BagWriter(bag)
