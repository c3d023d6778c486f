"""Finding a camera on the graph, and subscribing to it as it publishes."""

import logging
import time
from collections import deque
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from functools import partial
from importlib.util import find_spec
from typing import Any

from rclpy.node import Node

from tectum.errors import TectumError
from tectum.io.ros.bundle import Bundle
from tectum.io.ros.publishers import publishers_of
from tectum.io.ros.synchronizer import Synchronizer
from tectum.io.ros.topics import CLOUD, NONE, ROLES, TF_TYPES, choose_topics
from tectum.io.ros.types import Message
from tectum.stages.base import Topic
from tectum_ros.inputs.feeds import SILENCE, Feed
from tectum_ros.inputs.scope import in_scope

PATIENCE, BOX_PATIENCE = 0.3, 0.6
"""Seconds for which an image waits for its partners, and for another detector's boxes."""
LOOK_INTERVAL = 1.0
"""Seconds between two looks at the graph while images flow; a look takes milliseconds."""
SYNTAX = "topics.{role}:={topic}"
log = logging.getLogger("tectum.camera")


class CameraInput:
    """Delivers paired frames. Call `poll` a few times a second."""

    def __init__(
        self,
        node: Node,
        given: Mapping[str, str],
        outputs: Iterable[Topic[Any]],
        target_frame: str | None,
        links: Sequence[str],
        deliver: Callable[[Bundle], None],
        *,
        depth_alone: bool = False,
        recorded: Collection[str] = (),
        depth_scale: float | None = None,
    ) -> None:
        """With `depth_alone` it does not wait for a colour image, which may be slower to appear.

        `recorded` are the topics of a recording that the user named, which may lie anywhere.
        """
        self._depth_alone, self._depth_scale = depth_alone, depth_scale
        self._recorded = {f"/{topic.lstrip('/')}" for topic in recorded}
        self._node, self._target_frame = node, target_frame
        self._own_topics = {
            publisher.topic for x in outputs for publisher in publishers_of(x.name, x.record)
        }
        self._given = {r: t if t == NONE else node.resolve_topic_name(t) for r, t in given.items()}
        self._links, self._deliver = links, deliver
        self._patience = PATIENCE if given.get("detections", NONE) == NONE else BOX_PATIENCE
        self._synchronizer: Synchronizer | None = None
        self._subscriptions: dict[str, tuple[Feed, Any]] = {}
        self._candidates: dict[str, Feed] = {}
        self._last_image, self._last_look = time.monotonic(), 0.0
        self._arrivals: dict[str, deque[float]] = {}
        self._complaint: str | None = None

    @property
    def problems(self) -> list[str]:
        return (
            [self._complaint]
            if self._complaint
            else self._synchronizer.problems
            if self._synchronizer
            else []
        )

    def rates(self) -> Iterator[tuple[str, Feed, float]]:
        """Each role's feed, and its messages a second."""
        for role in self._arrivals:
            yield role, self._subscriptions[role][0], self._rate(role)

    def poll(self) -> None:
        now = time.monotonic()
        if (
            self._synchronizer
            and now - self._last_image < PATIENCE
            and now - self._last_look < LOOK_INTERVAL
        ):
            return
        self._last_look = now
        try:
            feeds = self._find_feeds()
        except TectumError as error:
            self._complain(f"no images: {error}" if self._silent() else None)
        else:
            # A driver's topics appear one by one; act once two looks agree.
            if feeds == self._candidates:
                self._follow(feeds)
            self._candidates = feeds
            self._complain(self._fault_of(feeds))
        if self._synchronizer and time.monotonic() - self._last_image > self._patience:
            for bundle in self._synchronizer.flush():
                self._deliver(bundle)

    def close(self) -> None:
        for _, subscription in self._subscriptions.values():
            self._node.destroy_subscription(subscription)
        self._subscriptions, self._arrivals = {}, {}

    def _find_feeds(self) -> dict[str, Feed]:
        published, namespace = self._published_types(), self._node.get_namespace()
        types = in_scope(published, namespace, self._given, self._recorded)
        elsewhere = [name for name, kind in published.items() if kind in ROLES["image"]]
        if elsewhere and not types and "image" not in self._given:
            raise TectumError(
                f"there is no image topic in {namespace}; start its camera, or name one outside "
                f"it, as in {SYNTAX.format(role='image', topic=min(elsewhere))}"
            )
        # A camera in use stays chosen, whatever other images appear.
        current = self._synchronizer and self._synchronizer.topics["image"]
        pinned = {"image": current} if current and current in types else {}
        topics = choose_topics(types, pinned | self._given, SYNTAX, depth_alone=self._depth_alone)
        for package in {types[topic].partition("/")[0] for topic in topics.values()}:
            if not find_spec(package):
                raise TectumError(
                    f"{package} is not installed here; source the workspace that has it"
                )
        feeds = {
            role: Feed.as_offered(self._node, topic, types[topic]) for role, topic in topics.items()
        }
        dynamic = Feed.as_offered(self._node, self._node.resolve_topic_name("/tf"), TF_TYPES[0])
        static = Feed(self._node.resolve_topic_name("/tf_static"), TF_TYPES[0], True, True)
        return feeds | {"tf": dynamic._replace(latched=False), "tf_static": static}

    def _published_types(self) -> dict[str, str]:
        """Sensor topics with a publisher, less Tectum's own."""
        node = self._node
        types = {name: kinds[0] for name, kinds in node.get_topic_names_and_types()}
        frames = (name for name, kind in types.items() if kind == "tectum_msgs/msg/Frame")
        own = {
            f"{name.rpartition('/')[0]}/{topic}" for name in frames for topic in self._own_topics
        }
        wanted = {kind for kinds in ROLES.values() for kind in kinds}
        return {
            name: kind
            for name, kind in types.items()
            if kind in wanted and name not in own and node.count_publishers(name)
        }

    def _follow(self, feeds: Mapping[str, Feed]) -> None:
        topics = {role: feed.topic for role, feed in feeds.items() if role in ROLES}
        # A stream that has gone keeps its subscription: it may come back, and the rest goes on.
        if self._synchronizer is None or not topics.items() <= self._synchronizer.topics.items():
            self.close()
            self._synchronizer = Synchronizer(
                topics, self._patience, self._target_frame, self._links, self._depth_scale
            )
            self._arrivals = {role: deque(maxlen=200) for role in topics}
            log.info("using %s", ", ".join(f"{topic} as {role}" for role, topic in topics.items()))
        self._synchronizer.expects_tf = self._node.count_publishers(feeds["tf"].topic) > 0
        for role, feed in feeds.items():
            depth = 100 if role.startswith("tf") else 5
            feed.follow(self._node, self._subscriptions, role, partial(self._take, role), depth)

    def _take(self, role: str, message: Message) -> None:
        assert self._synchronizer is not None
        if role in self._arrivals:
            self._arrivals[role].append(time.monotonic())
        if role == "image":
            self._last_image = time.monotonic()
        try:
            for bundle in self._synchronizer.add(role, message):
                self._deliver(bundle)
        except TectumError as error:
            log.warning("a %s message is skipped: %s", role, error)

    def _silent(self) -> bool:
        return time.monotonic() - self._last_image > SILENCE

    def _rate(self, role: str) -> float:
        now = time.monotonic()
        recent = [at for at in self._arrivals.get(role, ()) if now - at < SILENCE]
        return (len(recent) - 1) / (now - recent[0]) if recent[1:] else 0.0

    def _fault_of(self, feeds: Mapping[str, Feed]) -> str | None:
        image = feeds["image"]
        # A driver sends a small CameraInfo with each image, so the two rates tell of loss.
        losing = (
            len(self._arrivals.get("info", ())) > 15
            and self._rate("image") < self._rate("info") / 2
        )
        if losing and not image.reliable:
            return (
                f"most images on {image.topic} are lost, as large best-effort ones often are; make "
                "its QoS reliable, or give its driver Tectum's DDS profile"
            )
        if self._silent():
            return f"no images: nothing arrives on {image.topic}; check its driver"
        if len(self._arrivals.get("image", ())) < 3 or image.type == CLOUD:
            return None
        if "info" not in feeds:
            return f"no CameraInfo lies beside {image.topic}, so results are 2D; set topics.info"
        if not self._arrivals.get("info"):
            return f"no CameraInfo arrives on {feeds['info'].topic}; calibrate the camera"
        return None

    def _complain(self, complaint: str | None) -> None:
        if complaint and complaint != self._complaint:
            log.warning("%s", complaint)
        self._complaint = complaint
