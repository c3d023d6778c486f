"""The Teach action for hand signs."""

from typing import Any

from rclpy.node import Node

from tectum.errors import TectumError
from tectum.memory.store import Memory, check_label
from tectum.pipeline.runner import Result
from tectum.records import Hands
from tectum.stages.hands import HANDS
from tectum.vision.hands.signs import gesture_sign, posture_signs
from tectum_ros.actions.goals import GoalServer, SavingGoalHandler
from tectum_ros.actions.memory_services import MemoryServices

LONGEST_SECONDS = 30


class HandTeaching:
    def __init__(self, node: Node, memory: Memory) -> None:
        self._goals = GoalServer(
            node, "tectum_msgs/action/Teach", "hands/teach", lambda goal: _Teach(goal, memory)
        )
        self._services = MemoryServices(node, "hands", memory)
        self.watch, self.abort_all = self._goals.watch, self._goals.abort_all

    def close(self) -> None:
        self._goals.close()
        self._services.close()


class _Teach(SavingGoalHandler):
    def __init__(self, goal: Any, memory: Memory) -> None:
        super().__init__(goal.seconds)
        if goal.target not in (goal.CENTRAL, goal.POSTURE, goal.GESTURE):
            raise TectumError(f"hands have no target {goal.target}; give POSTURE or GESTURE")
        if goal.seconds > LONGEST_SECONDS:
            raise TectumError(f"a hand is watched for {LONGEST_SECONDS} s at most; teach twice")
        self._label, self._moving = check_label(goal.label), goal.target == goal.GESTURE
        self._memory = memory
        self._frames: list[Hands] = []

    def watch(self, result: Result) -> None:
        if (found := result.records[HANDS.name]).hands:
            self._frames.append(found)

    def ready(self) -> bool:
        return False

    def feedback(self) -> dict[str, Any]:
        return {"views": len(self._frames)}

    def finish(self) -> dict[str, Any]:
        frames = list(self._frames)
        signs = [gesture_sign(frames)] if self._moving else posture_signs(frames)
        self.begin_saving()
        self._memory.teach_signs(self._label, signs)
        kind = "gesture" if self._moving else "posture"
        return {"message": f"Taught the {kind} {self._label}.", "views": len(signs)}
