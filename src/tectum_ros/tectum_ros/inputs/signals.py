"""Subscribing to any topics that hold numbers."""

import logging
import time
from collections.abc import Callable
from functools import partial
from typing import Any

from rclpy.node import Node

from tectum.errors import TectumError
from tectum.io.ros.signals import Sampler
from tectum.io.ros.types import Message
from tectum.records import Readings
from tectum_ros.inputs.feeds import SILENCE, Feed

log = logging.getLogger("tectum.sampler")


class SignalInput:
    """Delivers readings. Call `poll` a few times a second, to learn types from the graph."""

    def __init__(self, node: Node, sampler: Sampler, deliver: Callable[[Readings], None]) -> None:
        self._node, self._sampler, self._deliver = node, sampler, deliver
        self._subscriptions: dict[str, tuple[Feed, Any]] = {}
        self._started = time.monotonic()

    def poll(self) -> None:
        types = dict(self._node.get_topic_names_and_types())
        for topic in self._sampler.topics:
            name = self._node.resolve_topic_name(topic)
            if name in types and self._node.count_publishers(name):
                feed = Feed.as_offered(self._node, name, types[name][0])
                take = partial(self._take, topic)
                try:
                    feed.follow(self._node, self._subscriptions, topic, take, depth=50)
                except TectumError:
                    log.warning("%s has the type %s; install its package", name, feed.type)
            elif time.monotonic() - self._started > SILENCE:
                log.warning("nothing publishes %s; start its node, or mend the settings", name)

    def close(self) -> None:
        for _, subscription in self._subscriptions.values():
            self._node.destroy_subscription(subscription)

    def _take(self, topic: str, message: Message) -> None:
        try:
            readings = self._sampler.add(topic, message, self._node.get_clock().now().nanoseconds)
        except TectumError as error:
            log.warning("a message is skipped: %s", error)
            return
        if readings is not None:
            self._deliver(readings)
