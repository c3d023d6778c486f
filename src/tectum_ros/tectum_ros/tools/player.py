"""Playing any recording, for machines without rosbag2."""

import threading
import time
from typing import Any

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile

from tectum.errors import TectumError
from tectum.io.ros.sensors import encode_time
from tectum.io.ros.topics import TF_TYPES
from tectum.io.sources import Source
from tectum.records import NANOSECONDS
from tectum_ros.messages import build, message_class

CLOCK_SECONDS = 0.04
SETTLING_SECONDS = 1.0
"""For the rest of a subscriber's topics to connect, and for the last frame to be worked on."""


class Player(Node):  # type: ignore[misc]
    """Publishes a recording's messages at their own pace, and its time on /clock."""

    def __init__(self, source: Source, stop: threading.Event) -> None:
        super().__init__("player")
        self._source, self._stop = source, stop
        self._outputs: dict[str, Any] = {}
        self._sensors = []
        for topic, kind in source.message_types().items():
            try:
                message = message_class(kind)
            except (TectumError, ValueError):
                self.get_logger().warning(f"{topic} is left out: {kind} is not installed")
                continue
            if topic == "/clock":
                continue
            qos = QoSProfile(depth=100 if kind in TF_TYPES else 10)
            if topic.endswith("tf_static"):
                qos.durability = DurabilityPolicy.TRANSIENT_LOCAL
            self._outputs[topic] = self.create_publisher(message, topic, qos)
            if kind not in TF_TYPES:
                self._sensors.append(self._outputs[topic])
        self._time = self.create_publisher(message_class("rosgraph_msgs/Clock"), "/clock", 10)

    def await_subscriber(self, seconds: float) -> None:
        deadline = time.monotonic() + seconds
        while time.monotonic() < deadline and not self._stop.wait(0.05):
            if any(publisher.get_subscription_count() for publisher in self._sensors):
                self._stop.wait(SETTLING_SECONDS)
                return

    def play(self, rate: float) -> None:
        """Once through, at `rate` times the recorded speed."""
        first, start, ticked = None, 0.0, -1.0
        for topic, _, stamp_ns, data in self._source.recorded():
            if first is None:
                first, start = stamp_ns, time.monotonic()
            due = (stamp_ns - first) / NANOSECONDS / rate
            while not self._stop.is_set():
                now = time.monotonic() - start
                if now - ticked >= CLOCK_SECONDS:
                    ticked, clock = now, first + round(min(now, due) * rate * NANOSECONDS)
                    self._time.publish(
                        build("rosgraph_msgs/Clock", clock=encode_time(clock, build))
                    )
                if now >= due:
                    break
                self._stop.wait(min(due, ticked + CLOCK_SECONDS) - now)
            if self._stop.is_set():
                return
            # After a stall, go on at the right pace: a burst would only be dropped.
            start += max(now - due - CLOCK_SECONDS, 0)
            ticked = min(ticked, time.monotonic() - start)
            if topic in self._outputs:
                self._outputs[topic].publish(data)
