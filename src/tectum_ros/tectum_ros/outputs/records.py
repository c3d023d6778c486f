"""Publishing records and their views."""

from collections.abc import Iterable, Mapping
from typing import Any

from rclpy.node import Node

from tectum.io.ros.publishers import publishers_of
from tectum.stages.base import Topic
from tectum_ros import messages


def tf_prefix(node: Node) -> str:
    """TF has no namespaces, so two cameras' objects are told apart by name."""
    return (node.get_namespace().strip("/") + "/").lstrip("/")


class Outputs:
    """Every topic exists, but a message is built only while it has a subscriber."""

    def __init__(self, node: Node, topics: Iterable[Topic[Any]]) -> None:
        self._node = node
        prefix = tf_prefix(node)
        self._publishers = {
            topic.name: [
                (spec, messages.publisher(node, spec.type, spec.topic))
                for spec in publishers_of(topic.name, topic.record, prefix)
            ]
            for topic in topics
        }

    def publish(self, records: Mapping[str, Any]) -> None:
        groups = self._publishers.values()
        # The records go first: other stages wait for them, and nothing waits for a view.
        for spec, publisher in [g[0] for g in groups] + [x for g in groups for x in g[1:]]:
            if publisher.get_subscription_count() and (
                message := spec.make(records, messages.build)
            ):
                publisher.publish(message)

    def close(self) -> None:
        for group in self._publishers.values():
            for _, publisher in group:
                self._node.destroy_publisher(publisher)
