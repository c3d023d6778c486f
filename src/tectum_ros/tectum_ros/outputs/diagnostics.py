"""How a node is doing, on /diagnostics."""

import time
from collections import deque
from collections.abc import Callable, Mapping
from statistics import median
from typing import Any

from rclpy.node import Node

from tectum_ros import messages
from tectum_ros.worker import RECENT, Worker

TOPIC, TYPE = "/diagnostics", "diagnostic_msgs/DiagnosticArray"
HARDWARE = "tectum"
OK, WARN = b"\x00", b"\x01"


class Diagnostics:
    """Call `note` for each frame that is done, and `publish` about once a second."""

    def __init__(self, node: Node, worker: Worker[Any], problems: Callable[[], list[str]]) -> None:
        self.frames = 0
        self._node, self._worker, self._problems = node, worker, problems
        self._stage_ms: deque[Mapping[str, float]] = deque(maxlen=RECENT)
        self._counts = deque([(time.monotonic(), 0, 0)], maxlen=4)
        self._publisher = messages.publisher(node, TYPE, TOPIC)

    def note(self, stage_ms: Mapping[str, float]) -> None:
        self.frames += 1
        self._stage_ms.append(stage_ms)

    def publish(self) -> None:
        build, problems = messages.build, self._problems()
        status = build(
            "diagnostic_msgs/DiagnosticStatus",
            level=WARN if problems else OK,
            name=self._node.get_fully_qualified_name(),
            message="\n".join(problems) or "running",
            hardware_id=HARDWARE,
            values=[
                build("diagnostic_msgs/KeyValue", key=key, value=str(round(value, 1)))
                for key, value in self._figures().items()
            ],
        )
        header = build("std_msgs/Header", stamp=self._node.get_clock().now().to_msg())
        self._publisher.publish(build(TYPE, header=header, status=[status]))

    def close(self) -> None:
        self._node.destroy_publisher(self._publisher)

    def _figures(self) -> dict[str, float]:
        self._counts.append((time.monotonic(), self._worker.offered, self.frames))
        first, last = self._counts[0], self._counts[-1]
        seconds, offered, done = (now - then for now, then in zip(last, first, strict=True))
        figures = {
            "input (Hz)": offered / seconds,
            "output (Hz)": done / seconds,
            "frames": self.frames,
            "dropped": self._worker.dropped,
        }
        if (delays := list(self._worker.delays)) and (recent := list(self._stage_ms)):
            figures["delay (ms)"] = 1000 * median(delays)
            figures |= {f"{name} (ms)": median(x[name] for x in recent) for name in recent[0]}
        return figures
