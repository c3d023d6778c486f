"""Actions that last for some frames, without blocking the executor."""

import logging
import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

from rclpy.action import ActionServer, CancelResponse
from rclpy.clock import Clock, ClockType
from rclpy.node import Node

from tectum.errors import TectumError
from tectum.pipeline.runner import Result
from tectum_ros.messages import message_class

TICK_SECONDS = 0.05
LONGEST_SECONDS = 600.0
MOST_GOALS = 16
log = logging.getLogger("tectum.actions")


class GoalHandler(ABC):
    """One goal. `watch` runs in the worker's thread, and the rest in the executor's."""

    def __init__(self, seconds: float) -> None:
        if not 0 <= seconds <= LONGEST_SECONDS:
            raise TectumError(f"{seconds} s is no time to wait; give 0 to {LONGEST_SECONDS:g}")
        self.deadline = time.monotonic() + seconds

    @abstractmethod
    def watch(self, result: Result) -> None: ...

    @abstractmethod
    def ready(self) -> bool:
        """Whether it can end before its time is up."""

    @abstractmethod
    def finish(self) -> dict[str, Any]:
        """The result's fields. A TectumError aborts the goal with its message."""

    def feedback(self) -> dict[str, Any]:
        return {}


class GoalServer:
    """An action server whose results all have `success` and `message`.

    It serves while its node's `is_active` holds. Results are sent by the executor, which must
    go on for a moment between `abort_all` and `close`.
    """

    def __init__(
        self, node: Node, type_name: str, name: str, begin: Callable[[Any], GoalHandler]
    ) -> None:
        self._node, self._begin, self._type = node, begin, message_class(type_name)
        self._open: list[tuple[Any, GoalHandler]] = []
        self._outcomes: dict[bytes, dict[str, Any]] = {}
        self._server = ActionServer(
            node,
            self._type,
            name,
            self._conclude,
            handle_accepted_callback=self._accept,
            cancel_callback=lambda _: CancelResponse.ACCEPT,
        )
        self._timer = node.create_timer(
            TICK_SECONDS, self._tick, clock=Clock(clock_type=ClockType.STEADY_TIME)
        )
        self._timer.cancel()

    def watch(self, result: Result) -> None:
        for _, handler in self._open:
            handler.watch(result)

    def abort_all(self) -> None:
        for goal, _ in self._open:
            self._end(goal, {"message": "the node was deactivated or stopped"})

    def close(self) -> None:
        self._node.destroy_timer(self._timer)
        self._server.destroy()

    def _accept(self, goal: Any) -> None:
        try:
            if not self._node.is_active:
                raise TectumError("the node is not active; activate it")
            if len(self._open) >= MOST_GOALS:
                raise TectumError(f"{MOST_GOALS} goals are running; wait for one to end")
            self._open = [*self._open, (goal, self._begin(goal.request))]
            self._timer.reset()
        except TectumError as error:
            self._end(goal, {"message": str(error)})

    def _tick(self) -> None:
        for goal, handler in self._open:
            left = handler.deadline - time.monotonic()
            if goal.is_cancel_requested:
                self._end(goal, {"message": "cancelled"})
            elif left <= 0 or handler.ready():
                try:
                    self._end(goal, {"success": True, **handler.finish()})
                except TectumError as error:
                    self._end(goal, {"message": str(error)})
                except Exception as error:  # one goal must not end the node
                    log.exception("a goal failed")
                    self._end(goal, {"message": repr(error)})
            else:
                goal.publish_feedback(self._type.Feedback(seconds_left=left, **handler.feedback()))
        if not self._open:
            self._timer.cancel()

    def _end(self, goal: Any, outcome: dict[str, Any]) -> None:
        self._open = [entry for entry in self._open if entry[0] is not goal]
        self._outcomes[bytes(goal.goal_id.uuid)] = outcome
        goal.execute()

    def _conclude(self, goal: Any) -> Any:
        result = self._type.Result(**self._outcomes.pop(bytes(goal.goal_id.uuid)))
        if result.success:
            goal.succeed()
        elif goal.is_cancel_requested:
            goal.canceled()
        else:
            goal.abort()
        return result
