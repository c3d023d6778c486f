"""The Find action."""

import time
from typing import Any

from rclpy.node import Node

from tectum.errors import TectumError
from tectum.io.ros import wire
from tectum.io.ros.markers import tf_name
from tectum.io.ros.sensors import frame_name
from tectum.memory.store import check_label
from tectum.pipeline.runner import Result
from tectum.pipeline.scheduler import Scheduler
from tectum.records import NANOSECONDS, ObjectArray
from tectum.stages.base import OBJECTS
from tectum.vision.tracking.search import Search
from tectum_ros.actions.goals import GoalHandler, GoalServer
from tectum_ros.messages import build
from tectum_ros.outputs.records import tf_prefix
from tectum_ros.worker import BACKLOG

SAME_CLOCK_NS = 10 * NANOSECONDS


def finding(node: Node, target_frame: str, scheduler: Scheduler) -> GoalServer:
    prefix = tf_prefix(node)
    return GoalServer(
        node,
        "tectum_msgs/action/Find",
        "find",
        lambda goal: _Find(check_label(goal.label), goal.timeout, prefix, target_frame, scheduler),
    )


class _Find(GoalHandler):
    def __init__(
        self, label: str, timeout: float, prefix: str, target_frame: str, scheduler: Scheduler
    ) -> None:
        super().__init__(timeout)
        self._search, self._prefix = Search(label), prefix
        self._scheduler = scheduler
        self._asked_ns, self._frames = time.time_ns(), 0
        self._found: ObjectArray | None = None
        self._target_frame = frame_name(target_frame)
        self._unreached_from: str | None = None

    def watch(self, result: Result) -> None:
        self._scheduler.hurry()
        objects = result[OBJECTS]
        stamp, self._frames = objects.header.stamp_ns, self._frames + 1
        # Stamps of another clock cannot be compared; then all that may have been under way is
        # skipped.
        same_clock = abs(stamp - time.time_ns()) < SAME_CLOCK_NS
        if stamp > self._asked_ns if same_clock else self._frames > BACKLOG + 2:
            # In a node of its own, the tracker may know the target frame only from the camera's.
            self._target_frame = self._target_frame or frame_name(result.frame.target_frame or "")
            self._look_at(objects)

    def _look_at(self, objects: ObjectArray) -> None:
        if self._target_frame not in ("", objects.header.frame_id):
            self._unreached_from = objects.header.frame_id
            return
        self._unreached_from = None
        self._search.watch(objects.objects)
        if self._search.found:
            self._found = ObjectArray(objects.header, tuple(self._search.found))

    def ready(self) -> bool:
        return self._found is not None

    def finish(self) -> dict[str, Any]:
        if (found := self._found) is None:
            label = self._search.label
            if self._unreached_from is not None:
                raise TectumError(
                    f"TF does not reach '{self._target_frame}' from '{self._unreached_from}'; "
                    "publish that transform, or choose another target_frame"
                )
            if self._search.ever_seen:
                raise TectumError(f"'{label}' was seen, but with no steady 3D box; hold it still")
            remedy = "teach it, or bring it into view" if self._frames else "no frames came"
            raise TectumError(f"'{label}' was not seen; {remedy}")
        frames = [tf_name(x, self._prefix) for x in found.objects]
        return {"found": wire.to_message(found, build), "frames": frames}
