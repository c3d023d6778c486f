"""Subscribing to a topic as its publishers offer it."""

from collections.abc import Callable
from typing import Any, NamedTuple

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy

from tectum.io.ros.types import Message
from tectum_ros import messages

POLL_SECONDS = 0.2
SILENCE = 4.0
"""Seconds after which a silent input is named."""


class Feed(NamedTuple):
    topic: str
    type: str
    reliable: bool
    latched: bool

    @classmethod
    def as_offered(cls, node: Node, topic: str, kind: str) -> "Feed":
        offers = [info.qos_profile for info in node.get_publishers_info_by_topic(topic)]
        # Best effort would match any publisher, but loses most large images.
        reliable = all(qos.reliability == ReliabilityPolicy.RELIABLE for qos in offers)
        latched = all(qos.durability == DurabilityPolicy.TRANSIENT_LOCAL for qos in offers)
        return cls(topic, kind, reliable, latched)

    def follow(
        self,
        node: Node,
        subscriptions: dict[str, tuple["Feed", Any]],
        key: str,
        take: Callable[[Message], None],
        depth: int,
    ) -> None:
        """Keep `subscriptions[key]` on this feed, renewing it if the offer has changed."""
        if key in subscriptions:
            if subscriptions[key][0] == self:
                return
            node.destroy_subscription(subscriptions.pop(key)[1])
        qos = QoSProfile(depth=depth)
        if not self.reliable:
            qos.reliability = ReliabilityPolicy.BEST_EFFORT
        if self.latched:
            qos.durability = DurabilityPolicy.TRANSIENT_LOCAL
        subscriptions[key] = self, messages.subscription(node, self.type, self.topic, take, qos)
