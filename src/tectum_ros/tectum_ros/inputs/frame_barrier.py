"""Letting one frame at a time through stages that run in other nodes."""

import threading
from functools import partial

from rclpy.node import Node

from tectum.io.ros import wire
from tectum.io.ros.sensors import stamp_of
from tectum.io.ros.types import Message
from tectum.pipeline.runner import Pipeline
from tectum_ros import messages


class FrameBarrier:
    """Watches the ends of the pipeline. With all stages in this node it never holds anything up."""

    def __init__(self, node: Node, pipeline: Pipeline) -> None:
        self._node = node
        self._remote = [stage for stage in pipeline.all_stages if stage not in pipeline.stages]
        read = {topic for stage in pipeline.all_stages for topic in stage.reads}
        ends = [stage.writes[0] for stage in self._remote if read.isdisjoint(stage.writes)]
        self._passed: dict[str, int | None] = {topic.name: None for topic in ends}
        self._changed = threading.Condition()
        self._subscriptions = [
            messages.subscription(
                node, wire.message_type(x.record), x.name, partial(self._note, x.name)
            )
            for x in ends
        ]

    def absent_stages(self) -> list[str]:
        node = self._node
        return [
            stage.name
            for stage in self._remote
            if not node.count_publishers(node.resolve_topic_name(stage.writes[0].name))
        ]

    def wait(self, stamp_ns: int, timeout: float) -> bool:
        """Whether the frame came out at every end in time."""
        with self._changed:
            return self._changed.wait_for(lambda: {*self._passed.values()} <= {stamp_ns}, timeout)

    def close(self) -> None:
        for subscription in self._subscriptions:
            self._node.destroy_subscription(subscription)

    def _note(self, topic: str, message: Message) -> None:
        with self._changed:
            self._passed[topic] = stamp_of(message)
            self._changed.notify()
