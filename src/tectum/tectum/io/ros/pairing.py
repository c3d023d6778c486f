"""Pairing a camera's streams by their stamps, in a bag or live."""

import logging
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from tectum.geometry.transforms import TransformTree
from tectum.io.ros import sensors
from tectum.io.ros.bundle import Bundle
from tectum.io.ros.types import Message
from tectum.records import NANOSECONDS, Array, Header, Link

MILLISECOND = 1_000_000
TOLERANCES_MS = {"right": 15, "depth": 34, "second": 67, "cloud": 55, "detections": 1}
SURELY_NEAREST_MS = 8.4
"""No other message can be nearer in a stream of up to 60 Hz."""
JUMP_NS = NANOSECONDS // 2
TAKEOVER_NS = NANOSECONDS // 4
"""Of the first sensor's silence, after which a second one's frames go on alone."""
MOST_QUEUED = 120
log = logging.getLogger(__name__)


@dataclass
class _Stream:
    tolerance: int
    queue: deque[tuple[int, Message]] = field(default_factory=lambda: deque(maxlen=MOST_QUEUED))

    def settled(self, stamp: int) -> bool:
        """Whether waiting could bring no better partner for this stamp."""
        if not self.queue:
            return False
        newest = self.queue[-1][0]
        period = newest - self.queue[-2][0] if len(self.queue) > 1 else 0
        return stamp - newest <= min(
            max(period / 2, SURELY_NEAREST_MS * MILLISECOND), self.tolerance
        )

    def nearest(self, stamp: int) -> tuple[int, Message] | None:
        while len(self.queue) > 2 and self.queue[2][0] < stamp:
            self.queue.popleft()
        return min(self.queue, key=lambda entry: abs(entry[0] - stamp), default=None)


class Pairer:
    """Takes messages as they come, and gives each image its partners, calibration and pose.

    An image waits `patience` seconds for what it lacks. What did not come is then not waited for
    again until it is back, so a failed depth sensor costs one wait and not one a frame.
    """

    def __init__(
        self,
        topics: Mapping[str, str],
        patience: float,
        target_frame: str | None = None,
        links: Sequence[str] = (),
    ) -> None:
        self.topics, self.target_frame = topics, target_frame
        self.expects_tf, self._links = False, links
        self._patience = patience * NANOSECONDS
        self._images: deque[tuple[int, Message]] = deque()
        self._streams = {
            role: _Stream(ms * MILLISECOND) for role, ms in TOLERANCES_MS.items() if role in topics
        }
        self._infos: dict[str, Message] = {}
        self._tree = TransformTree()
        self._absent: set[str] = set()
        self._unplaced: list[Header] = []
        self._warned: set[str] = set()
        self.problems: list[str] = []
        """Those of the latest frame. Each kind is logged only once."""
        self._newest: int | None = None

    @property
    def waiting(self) -> bool:
        return bool(self._images)

    def add(self, role: str, message: Message) -> Iterator[Bundle]:
        """Take a message of a role, or of `tf` or `tf_static`, and give the frames now complete."""
        if role.startswith("tf"):
            self._add_transforms(message, static=role == "tf_static")
        elif role.endswith("info"):
            self._infos[role] = message
        elif role == "image":
            stamp = sensors.stamp_of(message)
            if self._newest is not None and stamp < self._newest - JUMP_NS:
                yield from self.flush()
                for stream in self._streams.values():
                    if stream.queue and stream.queue[-1][0] > stamp + JUMP_NS:
                        stream.queue.clear()
            if stamp == self._newest:
                self._warn(
                    "stamps", "the images' stamps do not advance, so there are no velocities"
                )
            self._images.append((stamp, message))
            self._newest = stamp
        else:
            stamp, queue = sensors.stamp_of(message), self._streams[role].queue
            if queue and stamp < queue[-1][0]:
                queue.clear()
            queue.append((stamp, message))
            first = queue[0][0] if self._newest is None else self._newest
            if role == "second" and stamp - first > min(self._patience, TAKEOVER_NS):
                yield from self.flush()
                yield Bundle({"second": message, **self._infos}, self.topics)
        self._absent.discard(role)
        while self._images and (self._overdue() or self._lacking() <= self._absent):
            yield self._release()

    def flush(self) -> Iterator[Bundle]:
        """Stop waiting."""
        while self._images:
            yield self._release()

    def _add_transforms(self, message: Message, *, static: bool) -> None:
        for link in message.transforms:
            parent, move = sensors.decode_header(link), link.transform
            pose = sensors.components(move.translation) + sensors.components(move.rotation, "xyzw")
            child = sensors.frame_name(link.child_frame_id)
            self._tree.add(parent.frame_id, child, None if static else parent.stamp_ns, pose)
        # TF is worth waiting for again once it has caught up with a frame that went without it.
        for header in self._unplaced[:1] + self._unplaced[-1:]:
            self._absent -= {name for name, x in self._transforms(header).items() if x is not None}

    def _overdue(self) -> bool:
        waited = self._images[-1][0] - self._images[0][0]
        return waited > self._patience or len(self._images) >= MOST_QUEUED

    def _lacking(self) -> set[str]:
        stamp, image = self._images[0]
        roles = {role for role, stream in self._streams.items() if not stream.settled(stamp)}
        roles |= {role for role in self.topics if role.endswith("info")} - self._infos.keys()
        if roles - self._absent:
            return roles
        return roles | {
            name
            for name, found in self._transforms(sensors.decode_header(image)).items()
            if found is None
        }

    def _transforms(self, image: Header) -> dict[str, Array | None]:
        camera, stamp, tree, wanted = image.frame_id, image.stamp_ns, self._tree, {}
        if self.expects_tf:
            still = tree.still_frame(camera)
            wanted["pose"] = tree.lookup(still, camera, stamp) if still else None
        if self.target_frame:
            wanted["target"] = tree.lookup(self.target_frame, camera, stamp)
        wanted |= {f"link {name}": tree.lookup(name, camera, stamp) for name in self._links}
        if "cloud" in self._streams and (cloud := self._streams["cloud"].nearest(stamp)):
            wanted["laser"] = tree.lookup(camera, sensors.decode_header(cloud[1]).frame_id, stamp)
        if "depth" in self._streams and (depth := self._streams["depth"].nearest(stamp)):
            frame = sensors.decode_header(depth[1]).frame_id
            if frame not in ("", camera):
                wanted["depth camera"] = tree.lookup(camera, frame, stamp)
        return wanted

    def _release(self) -> Bundle:
        lacking, self.problems = self._lacking(), []
        stamp, image = self._images.popleft()
        messages, header = {"image": image, **self._infos}, sensors.decode_header(image)
        found = self._transforms(header)
        for role, stream in self._streams.items():
            partner = stream.nearest(stamp)
            if partner and abs(partner[0] - stamp) <= stream.tolerance:
                messages[role] = partner[1]
                if partner[0] == stamp:  # so that streams without stamps pair in their order
                    del stream.queue[[x[0] for x in stream.queue].index(stamp)]
            elif partner and role == "detections" and role not in lacking:
                pass  # a slow detector leaves frames out, and tracks bridge them
            elif partner:
                offset = f"is stamped {(partner[0] - stamp) / NANOSECONDS:+.3f} s from it"
                self._warn(
                    role, f"an image has no {role}: the nearest of {self.topics[role]} {offset}"
                )
            else:
                self._warn(role, f"an image has no {role}: nothing came on {self.topics[role]}")
        unknown = {name for name, transform in found.items() if transform is None}
        recent = [x for x in self._unplaced if 0 <= stamp - x.stamp_ns < self._patience / 2]
        self._unplaced = [*recent[-MOST_QUEUED:], header] if unknown else []
        if "target" in unknown:
            self._warn("target", f"TF does not reach '{self.target_frame}' yet; see each frame_id")
        if "laser" in unknown:
            self._warn(
                "laser", "TF does not join the cloud's frame to the camera's; it is not used"
            )
        self._absent = (self._absent - found.keys()) | lacking | unknown
        return Bundle(
            messages,
            self.topics,
            found.get("pose"),
            found.get("laser"),
            self.target_frame,
            found.get("target"),
            tuple(Link(x, pose) for x in self._links if (pose := found[f"link {x}"]) is not None),
            found.get("depth camera", np.eye(4)),
        )

    def _warn(self, subject: str, text: str) -> None:
        self.problems = [*self.problems[-len(TOLERANCES_MS) - 2 :], text]
        if subject not in self._warned:
            self._warned.add(subject)
            log.warning("%s", text)
