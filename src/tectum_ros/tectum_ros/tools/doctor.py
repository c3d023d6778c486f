"""A look at a live graph, in plain words."""

import time
from collections.abc import Iterator, Mapping

import numpy as np
import rclpy
from rclpy.node import Node

from tectum.errors import TectumError
from tectum.io.ros.bundle import Bundle
from tectum.io.ros.types import Message
from tectum.pipeline.runner import Pipeline
from tectum_ros import messages, parameters
from tectum_ros.inputs.camera import CameraInput
from tectum_ros.inputs.feeds import POLL_SECONDS, SILENCE
from tectum_ros.middleware import middleware_problems
from tectum_ros.outputs import diagnostics

LAUNCH = "ros2 launch tectum_bringup perception.launch.py"
Finding = tuple[bool, str]
"""Whether all is well, and what was seen."""


class Doctor(Node):  # type: ignore[misc]
    """Connects to the camera as the perception node would, and hears the nodes that run."""

    def __init__(self) -> None:
        super().__init__("doctor")
        self._bundle: Bundle | None = None
        self._statuses: dict[str, Message] = {}
        topics, own = parameters.declare_topics(self), Pipeline(only=()).all_outputs
        scale = parameters.declare_settings(self, parameters.DepthUnit).depth_scale
        self._camera = CameraInput(
            self, topics, own, None, (), self._keep, depth_scale=scale or None
        )
        messages.subscription(self, diagnostics.TYPE, diagnostics.TOPIC, self._hear, 100)
        self.create_timer(POLL_SECONDS, self._camera.poll)

    def examine(self, shell: Mapping[str, str]) -> Iterator[Finding]:
        """`shell` is the environment that a driver started beside the doctor would get."""
        end = time.monotonic() + SILENCE + 2 * POLL_SECONDS
        while time.monotonic() < end:
            rclpy.spin_once(self, timeout_sec=POLL_SECONDS)
        rmw = rclpy.get_rmw_implementation_identifier()
        yield True, f"{rmw} in domain {shell.get('ROS_DOMAIN_ID') or 0}"
        yield from ((False, problem) for problem in middleware_problems(rmw, shell))
        for role, feed, hertz in self._camera.rates():
            delivery = "reliable" if feed.reliable else "best effort"
            yield True, f"{role}: {feed.topic}, {hertz:.1f} Hz, {delivery}"
        yield from ((False, problem) for problem in self._camera.problems)
        if self._bundle:
            yield _examine_frame(self._bundle)
        yield from self._examine_nodes()

    def _examine_nodes(self) -> Iterator[Finding]:
        if not self._statuses:
            yield (
                False,
                f"no Tectum node is active; run: {LAUNCH}",
            )
        for name, status in sorted(self._statuses.items()):
            yield True, f"{name}: " + ", ".join(f"{x.key} {x.value}" for x in status.values)
            if status.level != diagnostics.OK:
                problems = (
                    x for x in status.message.splitlines() if x not in self._camera.problems
                )
                yield from ((False, f"{name}: {problem}") for problem in problems)

    def _keep(self, bundle: Bundle) -> None:
        self._bundle = bundle

    def _hear(self, message: Message) -> None:
        own = (x for x in message.status if x.hardware_id == diagnostics.HARDWARE)
        self._statuses |= {status.name: status for status in own}


def _examine_frame(bundle: Bundle) -> Finding:
    pipeline = Pipeline(only=("camera",))
    try:
        pipeline.process(capture := bundle.decode())
    except TectumError as error:
        return False, str(error)
    if capture.calibration is None:
        return (
            False,
            "the camera is uncalibrated; run: ros2 run camera_calibration cameracalibrator",
        )
    if pipeline.problems:
        return False, pipeline.problems[0]
    size = f"frames of {capture.calibration.width} x {capture.calibration.height} decode"
    if capture.depth is None:
        return True, size
    readings = capture.depth[np.isfinite(capture.depth)]
    middle = float(np.median(readings))
    return (
        True,
        f"{size}; {readings.size / capture.depth.size:.0%} has depth, median {middle:.2f} m",
    )
