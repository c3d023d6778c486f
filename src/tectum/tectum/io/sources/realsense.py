"""The bags of RealSense Viewer, whose topics state calibration, extrinsics and depth unit."""

import re
from collections.abc import Collection, Iterator
from functools import cached_property
from itertools import islice
from pathlib import Path

import numpy as np
from rosbags.highlevel import AnyReader, AnyReaderError

from tectum.geometry.registration import edge_agreement
from tectum.geometry.transforms import JUMP_NS
from tectum.io.ros import sensors
from tectum.io.ros.bundle import Bundle
from tectum.io.ros.storage import Storage
from tectum.io.ros.topics import IMAGE
from tectum.io.ros.types import Message, build
from tectum.io.sources.bag import Bag
from tectum.io.sources.base import Source, SourceOptions
from tectum.records import Array, Header

STREAM = re.compile(r"(/device_\d+/sensor_\d+)/([A-Za-z]+_\d+)/(?=image/data|info/camera_info)")
DEPTH_UNITS_BYTES = 4
"""The SDK appends these to each image, without a word in the message's definition."""
CLEARLY_BETTER = 1.1
"""Between registered and shifted depth, the agreement of edges differs by 1.3 and more."""


def open_bag(path: Path, options: SourceOptions) -> Bag:
    storage = Storage(path)
    with storage.reader() as reader:
        from_viewer = any(STREAM.match(x.topic) for x in reader.connections)
    return (ViewerBag if from_viewer else Bag)(path, options, storage)


class ViewerBag(Bag):
    """Its messages are given the frames, lens models and clock that a ROS driver would give."""

    kind = "RealSense Viewer bag"
    # Its topics mean nothing to a node, so it is played as a camera's.
    plays_as_recorded = False
    recorded, message_types = Source.recorded, Source.message_types  # type: ignore[assignment]

    @cached_property
    def topics(self) -> dict[str, str]:  # type: ignore[override]
        chosen = dict(super().topics)
        for stream, role in (("image", "info"), ("depth", "depth_info")):
            info = chosen.get(stream, "").replace("image/data", "info/camera_info")
            if role not in self._given and info in self._types:
                chosen[role] = info
        return chosen

    def messages(self, topics: Collection[str]) -> Iterator[tuple[str, Message]]:
        for topic, recorded_ns, message in self._timed(topics):
            if stream := STREAM.match(topic):
                is_image = self._types[topic] == IMAGE
                stamp = sensors.stamp_of(message) if is_image and self._one_clock else recorded_ns
                message.header = sensors.encode_header(Header(stamp, _frame(stream)), build)
                if is_image:
                    message.encoding = message.encoding.replace("YUYV", "yuyv")
                else:
                    _name_lens_model(message)
            yield topic, message

    def _deserialize(self, reader: AnyReader, data: bytes, kind: str) -> Message:
        try:
            return reader.deserialize(data, kind)
        except AnyReaderError:
            return reader.deserialize(data[:-DEPTH_UNITS_BYTES], kind)

    @cached_property
    def _one_clock(self) -> bool:
        """Without global time, each sensor stamps by its own."""
        images = (name for name, kind in self._types.items() if kind == IMAGE)
        firsts = (next(self._timed([name])) for name in images)
        offsets = [sensors.stamp_of(image) - recorded_ns for _, recorded_ns, image in firsts]
        return max(offsets) - min(offsets) < JUMP_NS

    def _bundles(self) -> Iterator[Bundle]:
        return self._paired(self._stated_depth_scale(), self._mounting)

    def _stated_depth_scale(self) -> float | None:
        depth = STREAM.match(self.topics.get("depth", ""))
        options = [f"{depth[1]}/option/Depth{gap}Units/value" for gap in " _"] if depth else []
        stated = (float(x.data) for _, x in self.messages(options) if x.data > 0)
        return self.options.depth_scale or next(stated, None)

    @cached_property
    def _mounting(self) -> list[Message]:
        """The depth camera's place, as a TF message.

        The SDK writes each stream's transform from a reference to the stream. Its reader's notes
        say the reverse, and files of that kind exist; they show by edges that agree better.
        """
        streams = filter(None, (STREAM.match(self.topics.get(x, "")) for x in ("image", "depth")))
        stated = {_frame(stream): x for stream in streams for x in self._extrinsics(stream)}
        if len(stated) < 2:
            return []
        (parent, image), (child, depth) = stated.items()
        as_written, reverse = (
            [sensors.encode_tf({child: transform}, Header(0, parent), build)]
            for transform in (image @ np.linalg.inv(depth), np.linalg.inv(image) @ depth)
        )
        better = self._agreement(reverse) > CLEARLY_BETTER * self._agreement(as_written)
        return reverse if better else as_written

    def _extrinsics(self, stream: re.Match[str]) -> list[Array]:
        topics = [name for name in self._types if name.startswith(f"{stream[0]}tf/")]
        return [sensors.decode_transform(x) for _, x in self.messages(topics)]

    def _agreement(self, mounting: list[Message]) -> float:
        bundles = self._paired(self._stated_depth_scale(), mounting)
        captures = (x.decode() for x in islice(bundles, 0, 30, 6))
        return sum(
            edge_agreement(x.depth, x.image)
            for x in captures
            if x.depth is not None and x.image is not None
        )


def _frame(stream: re.Match[str]) -> str:
    return f"camera_{stream[2].removesuffix('_0').lower()}_optical_frame"


def _name_lens_model(info: Message) -> None:
    """As the RealSense driver for ROS does."""
    fisheye = info.distortion_model.startswith("Kannala")
    if fisheye:
        info.D = info.D[:4]
    if fisheye or "Brown" in info.distortion_model or info.distortion_model == "None":
        info.distortion_model = "equidistant" if fisheye else "plumb_bob"
