"""The Teach action for objects."""

import uuid
from functools import partial
from typing import Any

import numpy as np
from rclpy.node import Node

from tectum._util.wording import counted
from tectum.errors import TectumError
from tectum.io.ros.sensors import components, frame_name
from tectum.memory.store import Memory, check_label
from tectum.memory.teaching import plan_teaching
from tectum.pipeline.runner import Result
from tectum.records import View
from tectum.stages.base import DEPTH, RECOGNIZED
from tectum.stages.recognizer import RecognizerStage
from tectum.vision.recognition import targets
from tectum.vision.recognition.recognizer import Recognizer
from tectum.vision.recognition.view_collector import ViewCollector
from tectum_ros import messages
from tectum_ros.actions.goals import GoalHandler, GoalServer, SavingGoalHandler
from tectum_ros.actions.memory_services import MemoryServices

MOST_VIEWS = 100


class Teaching:
    """Lives in the recognizer's node, beside the memory that it writes."""

    def __init__(self, node: Node, stage: RecognizerStage, memory: Memory) -> None:
        self._node, self._stage, self._memory = node, stage, memory
        self._recognizer = stage.settings.recognizer()  # the stage's own belongs to its thread
        self._run = uuid.uuid4()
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
        collector = ViewCollector(check_label(goal.label), self._choice(goal), self._run)
        handler = _Teach(goal, collector, self._recognizer, self._memory)
        if goal.target == goal.STRANGER:
            handler.given = self._stage.strangers.views(goal.id)
            if not handler.given:
                raise TectumError(f"there is no stranger {goal.id}; see the topic 'strangers'")
        return handler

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


class _Teach(SavingGoalHandler):
    def __init__(
        self, goal: Any, collector: ViewCollector, recognizer: Recognizer, memory: Memory
    ) -> None:
        super().__init__(goal.seconds)
        if not 0 < goal.views <= MOST_VIEWS:
            raise TectumError(f"views is {goal.views}; give 1 to {MOST_VIEWS}")
        corrections = {goal.JUDGE: None, goal.CORRECT: True, goal.NO_CORRECT: False}
        if goal.correction not in corrections:
            raise TectumError(f"there is no correction {goal.correction}; give 0, 1 or 2")
        self._correct, self._wanted = corrections[goal.correction], goal.views
        self._collector, self._recognizer, self._memory = collector, recognizer, memory
        self.given: list[View] = []
        """A stranger's views, with which nothing is watched."""

    def watch(self, result: Result) -> None:
        if not self.given:
            self._collector.watch(
                result.frame, result.records[DEPTH.name], result.records[RECOGNIZED.name].objects
            )

    def ready(self) -> bool:
        return bool(self.given) or len(self._collector) >= self._wanted

    def feedback(self) -> dict[str, Any]:
        return {"views": len(self._collector)}

    def finish(self) -> dict[str, Any]:
        label, views = self._collector.label, self.given or self._collector.views(self._wanted)
        teaching = plan_teaching(self._memory, self._recognizer, label, views, self._correct)
        self.begin_saving()
        teaching.save(self._memory)
        sentences = [f"Taught {label} from {counted(len(views), 'view')}."]
        if teaching.moved:
            sentences.append(teaching.correction)
        elif self._correct:
            sentences.append("No other name looks like it, so nothing was moved.")
        if teaching.alike:
            sentences.append(f"It is confusingly like {', '.join(teaching.alike)}.")
        if self._collector.lost:
            sentences.append("It was lost from view before the end.")
        return {
            "message": " ".join(sentences),
            "views": len(views),
            "alike": teaching.alike,
            "moved": len(teaching.moved),
            "moved_from": list(teaching.moved_from),
        }
