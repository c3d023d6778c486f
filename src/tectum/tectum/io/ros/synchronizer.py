"""Pairing a camera's streams by their stamps, in a bag or live."""

from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from tectum._util.problems import Problems
from tectum.geometry.transforms import JUMP_NS
from tectum.io.ros import sensors
from tectum.io.ros.bundle import Bundle
from tectum.io.ros.placement import CameraFrames, Placement
from tectum.io.ros.types import Message
from tectum.records import NANOSECONDS, Header

MILLISECOND = 1_000_000
TOLERANCES_MS = {"right": 15, "depth": 34, "second": 67, "cloud": 55, "detections": 1}
SURELY_NEAREST_MS = 8.4
"""No other message can be nearer in a stream of up to 60 Hz."""
TAKEOVER_NS = NANOSECONDS // 4
"""Of the first sensor's silence, after which a second one's frames go on alone."""
MOST_QUEUED = 120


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


class Synchronizer:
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
        depth_scale: float | None = None,
    ) -> None:
        self.topics, self.target_frame = topics, target_frame
        self.expects_tf = False
        self._patience, self._depth_scale = patience * NANOSECONDS, depth_scale
        self._images: deque[tuple[int, Message]] = deque()
        self._image_stamps: deque[int] = deque(maxlen=2 * MOST_QUEUED)
        self._streams = {
            role: _Stream(ms * MILLISECOND) for role, ms in TOLERANCES_MS.items() if role in topics
        }
        self._infos: dict[str, Message] = {}
        self._frames = CameraFrames(target_frame, links)
        self._absent: set[str] = set()
        self._unplaced: list[Header] = []
        self._problems = Problems()

    @property
    def waiting(self) -> bool:
        return bool(self._images)

    @property
    def problems(self) -> list[str]:
        """Those of the latest frame."""
        return self._problems.current

    def add(self, role: str, message: Message) -> Iterator[Bundle]:
        """Take a message of a role, or of `tf` or `tf_static`, and give the frames now complete."""
        if role.startswith("tf"):
            yield from self._add_transforms(message, static=role == "tf_static")
        elif role.endswith("info"):
            self._infos[role] = message
        elif role == "image":
            yield from self._add_image(message)
        else:
            yield from self._add_partner(role, message)
        self._absent.discard(role)
        while self._images and (self._overdue() or self._lacking() <= self._absent):
            yield self._release()

    def flush(self) -> Iterator[Bundle]:
        """Stop waiting."""
        while self._images:
            yield self._release()

    def _add_image(self, message: Message) -> Iterator[Bundle]:
        stamp = sensors.stamp_of(message)
        newest = self._image_stamps[-1] if self._image_stamps else None
        if newest is not None and stamp < newest - JUMP_NS:
            yield from self.flush()
            self._image_stamps.clear()
            self._frames.tree.rewind(stamp)
            for stream in self._streams.values():
                if stream.queue and stream.queue[-1][0] > stamp + JUMP_NS:
                    stream.queue.clear()
        stalled = "the images' stamps do not advance, so there are no velocities"
        self._problems.report("stamps", stalled if stamp == newest else None)
        self._images.append((stamp, message))
        self._image_stamps.append(stamp)

    def _add_partner(self, role: str, message: Message) -> Iterator[Bundle]:
        stamp, queue = sensors.stamp_of(message), self._streams[role].queue
        if queue and stamp < queue[-1][0]:
            queue.clear()
        queue.append((stamp, message))
        first = self._image_stamps[-1] if self._image_stamps else queue[0][0]
        if role == "second" and stamp - first > min(self._patience, TAKEOVER_NS):
            yield from self.flush()
            yield Bundle({"second": message, **self._infos}, self.topics, None, self._depth_scale)

    def _add_transforms(self, message: Message, *, static: bool) -> Iterator[Bundle]:
        if self._images and not static:
            camera = sensors.decode_header(self._images[0][1]).frame_id
            if self._frames.jumps_back(message, camera):
                yield from self.flush()  # while their own transforms are still known
        self._frames.add(message, static=static)
        # TF is worth waiting for again once it has caught up with a frame that went without it.
        for header in self._unplaced[:1] + self._unplaced[-1:]:
            self._absent &= self._place(header).missing | self.topics.keys()

    def _overdue(self) -> bool:
        waited = self._images[-1][0] - self._images[0][0]
        return waited > self._patience or len(self._images) >= MOST_QUEUED

    def _lacking_streams(self, stamp: int) -> set[str]:
        roles = {role for role, stream in self._streams.items() if not stream.settled(stamp)}
        return roles | {role for role in self.topics if role.endswith("info")} - self._infos.keys()

    def _lacking(self) -> set[str]:
        stamp, image = self._images[0]
        if (roles := self._lacking_streams(stamp)) - self._absent:
            return roles
        return roles | self._place(sensors.decode_header(image)).missing

    def _place(self, image: Header) -> Placement:
        partners = {
            role: sensors.decode_header(partner[1]).frame_id
            for role in self._streams.keys() & {"depth", "cloud"}
            if (partner := self._streams[role].nearest(image.stamp_ns))
        }
        return self._frames.place(image, partners, wants_pose=self.expects_tf)

    def _release(self) -> Bundle:
        stamp, image = self._images.popleft()
        header, lacking = sensors.decode_header(image), self._lacking_streams(stamp)
        messages, placement = {"image": image, **self._infos}, self._place(header)
        for role, stream in self._streams.items():
            partner, problem = stream.nearest(stamp), None
            if partner and abs(partner[0] - stamp) <= stream.tolerance:
                messages[role] = partner[1]
                if partner[0] == stamp:  # so that streams without stamps pair in their order
                    del stream.queue[[x[0] for x in stream.queue].index(stamp)]
            elif partner and role == "detections" and role not in lacking:
                problem = self._stray_boxes(partner[0])
            elif partner:
                offset = f"is stamped {(partner[0] - stamp) / NANOSECONDS:+.3f} s from it"
                problem = f"an image has no {role}: the nearest of {self.topics[role]} {offset}"
            else:
                problem = f"an image has no {role}: nothing came on {self.topics[role]}"
            self._problems.report(role, problem)
        missing = placement.missing
        recent = [x for x in self._unplaced if 0 <= stamp - x.stamp_ns < self._patience / 2]
        self._unplaced = [*recent[-MOST_QUEUED:], header] if missing else []
        for name, problem in {
            "target": f"TF does not reach '{self.target_frame}' yet; see each frame_id",
            "cloud frame": "TF does not join the cloud's frame to the camera's; it is not used",
        }.items():
            self._problems.report(name, problem if name in missing else None)
        self._absent = (self._absent & self.topics.keys()) | lacking | missing
        return Bundle(messages, self.topics, placement, self._depth_scale)

    def _stray_boxes(self, stamp: int) -> str | None:
        """A slow detector leaves images out, and tracks bridge them. Its stamps must be theirs."""
        gaps = [stamp - image for image in self._image_stamps]
        if min(map(abs, gaps)) <= self._streams["detections"].tolerance or max(gaps) < 0:
            return None
        late = min(gap for gap in gaps if gap > 0) / NANOSECONDS
        return (
            f"boxes on {self.topics['detections']} are stamped {late:+.3f} s from the image before "
            "them, and are not used; give them the header of the image that they were found in"
        )
