"""The Teach action for objects."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from rclpy.node import Node

from tectum._util.wording import counted
from tectum.errors import TectumError
from tectum.io.ros.sensors import components, frame_name
from tectum.memory.store import Memory, check_label
from tectum.pipeline.runner import Result
from tectum.stages.base import DEPTH, RECOGNIZED
from tectum.stages.recognizer import RecognizerStage
from tectum.vision.recognition import targets
from tectum.vision.recognition.view_collector import ViewCollector
from tectum_ros import messages
from tectum_ros.actions.goals import GoalHandler, GoalServer
from tectum_ros.actions.memory_services import MemoryServices

MOST_VIEWS = 100


class Teaching:
    """Lives in the recognizer's node, beside the memory that it writes."""

    def __init__(self, node: Node, stage: RecognizerStage, memory: Memory) -> None:
        self._node, self._stage, self._memory = node, stage, memory
        self._clicked: Any = None
        self._goals = GoalServer(node, "tectum_msgs/action/Teach", "teach", self._begin)
        self._clicks = messages.subscription(
            node, "geometry_msgs/PointStamped", "/clicked_point", partial(setattr, self, "_clicked")
        )
        self._services = MemoryServices(node, "objects", memory)
        self.watch, self.abort_all = self._goals.watch, self._goals.abort_all

    def close(self) -> None:
        self._goals.close()
        self._node.destroy_subscription(self._clicks)
        self._services.close()

    def _begin(self, goal: Any) -> GoalHandler:
        collector = ViewCollector(check_label(goal.label), self._choice(goal))
        if not 0 < goal.views <= MOST_VIEWS:
            raise TectumError(f"views is {goal.views}; give 1 to {MOST_VIEWS}")
        stranger = goal.id if goal.target == goal.STRANGER else None
        return _Teach(collector, goal.seconds, goal.views, stranger, self._stage, self._memory)

    def _choice(self, goal: Any) -> targets.Choice:
        if goal.target > goal.STRANGER:
            raise TectumError(f"objects have no target {goal.target}; for hands, use hands/teach")
        if goal.target == goal.POINT or goal.point.header.frame_id:
            # A click serves once: later, something else may stand there.
            point = goal.point if goal.point.header.frame_id else self._clicked
            self._clicked = None
            if point is None:
                raise TectumError("no point is given; click the object with RViz's Publish Point")
            return targets.near_point(
                np.array(components(point.point)), frame_name(point.header.frame_id)
            )
        # An id alone is enough: it would be a trap to teach the central object instead.
        return (
            targets.with_id(goal.id) if goal.target == goal.TRACK or goal.id else targets.central()
        )


class _Teach(GoalHandler):
    def __init__(
        self,
        collector: ViewCollector,
        seconds: float,
        views: int,
        stranger: int | None,
        stage: RecognizerStage,
        memory: Memory,
    ) -> None:
        super().__init__(seconds)
        self._collector, self._wanted, self._stranger = collector, views, stranger
        self._stage, self._memory = stage, memory

    def watch(self, result: Result) -> None:
        self._collector.watch(
            result.frame, result.records[DEPTH.name], result.records[RECOGNIZED.name].objects
        )

    def ready(self) -> bool:
        return self._stranger is not None or len(self._collector) >= self._wanted

    def feedback(self) -> dict[str, Any]:
        return {"views": len(self._collector)}

    def finish(self) -> dict[str, Any]:
        label, recognizer = self._collector.label, self._stage.recognizer
        if self._stranger is None:
            views = self._collector.views(self._wanted)
        elif not (
            views := [replace(x, label=label) for x in self._stage.strangers.views(self._stranger)]
        ):
            raise TectumError(f"there is no stranger {self._stranger}; see the topic 'strangers'")
        alike = recognizer.alike(views)  # fails, before anything is saved, if there are no weights
        self._memory.teach(views)
        message = f"Taught {label} from {counted(len(views), 'view')}."
        message += f" It is confusingly like {', '.join(alike)}." * bool(alike)
        message += " It was lost from view before the end." * (
            self._collector.lost and self._stranger is None
        )
        return {"message": message, "views": len(views), "alike": alike}
