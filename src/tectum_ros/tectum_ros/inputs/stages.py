"""Records from stages in other nodes, joined by frame."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from rclpy.node import Node

from tectum.io.ros import wire
from tectum.io.ros.sensors import stamp_of
from tectum.io.ros.types import Message
from tectum.stages.base import Topic
from tectum_ros import messages

Messages = dict[Topic[Any], Message]


class StageInput:
    """Delivers a frame once every topic has spoken for it, with the latest of each feedback."""

    def __init__(
        self, node: Node, topics: Sequence[Topic[Any]], deliver: Callable[[Messages], None]
    ) -> None:
        self._node, self._deliver = node, deliver
        self._needed = sum(not topic.feedback for topic in topics)
        self._frames: dict[int, Messages] = {}
        self._feedback: Messages = {}
        self._subscriptions = [
            messages.subscription(node, wire.message_type(x.record), x.name, partial(self._take, x))
            for x in topics
        ]

    def close(self) -> None:
        for subscription in self._subscriptions:
            self._node.destroy_subscription(subscription)

    def _take(self, topic: Topic[Any], message: Message) -> None:
        if topic.feedback:
            self._feedback[topic] = message
            return
        stamp = stamp_of(message)
        frame = self._frames.setdefault(stamp, {})
        frame[topic] = message
        if len(frame) == self._needed:
            self._deliver(self._frames.pop(stamp) | self._feedback)
        elif len(self._frames) > messages.QUEUE:
            del self._frames[next(iter(self._frames))]


def decode(joined: Messages) -> tuple[dict[str, Any], dict[str, Any]]:
    """This frame's records, and the feedback."""
    inputs: dict[str, Any] = {}
    feedback: dict[str, Any] = {}
    for topic, message in joined.items():
        (feedback if topic.feedback else inputs)[topic.name] = wire.from_message(
            topic.record, message
        )
    return inputs, feedback
