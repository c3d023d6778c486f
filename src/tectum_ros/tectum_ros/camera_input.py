"""Finding a camera on the graph, and subscribing to it as it publishes."""

import logging
import time
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import partial
from typing import Any

from rclpy.node import Node

from tectum.errors import TectumError
from tectum.io.ros.bundle import Bundle
from tectum.io.ros.pairing import Pairer
from tectum.io.ros.topics import NONE, ROLES, TF_TYPES, choose_topics
from tectum.io.ros.types import Message
from tectum_ros.feeds import SILENCE, Feed

PATIENCE = 0.3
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
        own_topics: Collection[str],
        target_frame: str | None,
        links: Sequence[str],
        deliver: Callable[[Bundle], None],
    ) -> None:
        self._node, self._own_topics, self._target_frame = node, own_topics, target_frame
        self._given = {r: t if t == NONE else node.resolve_topic_name(t) for r, t in given.items()}
        self._links, self._deliver = links, deliver
        self._pairer: Pairer | None = None
        self._subscriptions: dict[str, tuple[Feed, Any]] = {}
        self._candidates: dict[str, Feed] = {}
        self._last_image, self._last_look = time.monotonic(), 0.0
        self._complaint: str | None = None

    def poll(self) -> None:
        now = time.monotonic()
        if (
            self._pairer
            and now - self._last_image < PATIENCE
            and now - self._last_look < LOOK_INTERVAL
        ):
            return
        self._last_look = now
        try:
            feeds = self._find_feeds()
        except TectumError as error:
            self._complain_of_silence(str(error))
        else:
            # A driver's topics appear one by one; act once two looks agree.
            if feeds == self._candidates:
                self._follow(feeds)
            self._candidates = feeds
            self._complain_of_silence(
                f"nothing arrives on {feeds['image'].topic}; check its driver"
            )
        if self._pairer and time.monotonic() - self._last_image > PATIENCE:
            for bundle in self._pairer.flush():
                self._deliver(bundle)

    def close(self) -> None:
        for _, subscription in self._subscriptions.values():
            self._node.destroy_subscription(subscription)
        self._subscriptions = {}

    def _find_feeds(self) -> dict[str, Feed]:
        types = self._published_types()
        # A camera in use stays chosen, whatever other images appear.
        current = self._pairer and self._pairer.topics["image"]
        pinned = {"image": current} if current and current in types else {}
        topics = choose_topics(types, pinned | self._given, SYNTAX)
        feeds = {
            role: Feed.as_offered(self._node, topic, types[topic]) for role, topic in topics.items()
        }
        dynamic = Feed.as_offered(self._node, self._node.resolve_topic_name("/tf"), TF_TYPES[0])
        static = Feed(self._node.resolve_topic_name("/tf_static"), TF_TYPES[0], True, True)
        return feeds | {"tf": dynamic._replace(latched=False), "tf_static": static}

    def _published_types(self) -> dict[str, str]:
        """Sensor topics with a publisher, less Tectum's own; from this namespace if it has any."""
        node = self._node
        types = {name: kinds[0] for name, kinds in node.get_topic_names_and_types()}
        frames = (name for name, kind in types.items() if kind == "tectum_msgs/msg/Frame")
        own = {
            f"{name.rpartition('/')[0]}/{topic}" for name in frames for topic in self._own_topics
        }
        wanted = {kind for kinds in ROLES.values() for kind in kinds}
        types = {
            name: kind
            for name, kind in types.items()
            if kind in wanted and name not in own and node.count_publishers(name)
        }
        namespace = node.get_namespace().rstrip("/") + "/"
        near = {name for name in types if name.startswith(namespace)}
        if "image" not in self._given and any(types[name] in ROLES["image"] for name in near):
            return {n: kind for n, kind in types.items() if n in {*near, *self._given.values()}}
        return types

    def _follow(self, feeds: Mapping[str, Feed]) -> None:
        topics = {role: feed.topic for role, feed in feeds.items() if role in ROLES}
        # A stream that has gone keeps its subscription: it may come back, and the rest goes on.
        if self._pairer is None or not topics.items() <= self._pairer.topics.items():
            self.close()
            self._pairer = Pairer(topics, PATIENCE, self._target_frame, self._links)
            log.info("using %s", ", ".join(f"{topic} as {role}" for role, topic in topics.items()))
        self._pairer.expects_tf = self._node.count_publishers(feeds["tf"].topic) > 0
        for role, feed in feeds.items():
            depth = 100 if role.startswith("tf") else 5
            feed.follow(self._node, self._subscriptions, role, partial(self._take, role), depth)

    def _take(self, role: str, message: Message) -> None:
        assert self._pairer is not None
        if role == "image":
            self._last_image, self._complaint = time.monotonic(), None
        try:
            for bundle in self._pairer.add(role, message):
                self._deliver(bundle)
        except TectumError as error:
            log.warning("a %s message is skipped: %s", role, error)

    def _complain_of_silence(self, complaint: str) -> None:
        if time.monotonic() - self._last_image > SILENCE and complaint != self._complaint:
            self._complaint = complaint
            log.warning("no images: %s", complaint)
