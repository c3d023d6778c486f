"""Actions that last for some frames, without blocking the executor."""

import logging
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from concurrent.futures import Future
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
PARTING_SECONDS = 2.0
"""For which a closing server waits for work whose goal has ended."""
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


class SavingGoalHandler(GoalHandler):
    """A goal whose `finish` is slow and writes to the memory, and so runs in a thread of its own.

    It either saves or is abandoned, whichever comes first, so that its result tells the truth.
    """

    def __init__(self, seconds: float) -> None:
        super().__init__(seconds)
        self._decided = threading.Lock()

    def begin_saving(self) -> None:
        """`finish` calls this just before it writes. From then on, the goal runs to its end."""
        if not self._decided.acquire(blocking=False):
            raise TectumError("the goal has ended")

    def abandon(self) -> bool:
        """Whether it now never saves."""
        return self._decided.acquire(blocking=False)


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
        self._finishing: list[tuple[Any, SavingGoalHandler, Future[dict[str, Any]]]] = []
        self._one_at_a_time = threading.Lock()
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
        stopped = {"message": "the node was deactivated or stopped"}
        for goal, _ in self._open:
            self._end(goal, stopped)
        for goal, handler, outcome in self._finishing:
            self._end(goal, stopped if handler.abandon() else outcome.result())

    def close(self) -> None:
        # A thread that is inside a network's code as the program ends can crash it.
        if self._one_at_a_time.acquire(timeout=PARTING_SECONDS):
            self._one_at_a_time.release()
        self._node.destroy_timer(self._timer)
        self._server.destroy()

    def _accept(self, goal: Any) -> None:
        try:
            if not self._node.is_active:
                raise TectumError("the node is not active; activate it")
            if len(self._open) + len(self._finishing) >= MOST_GOALS:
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
            elif left > 0 and not handler.ready():
                goal.publish_feedback(self._type.Feedback(seconds_left=left, **handler.feedback()))
            elif isinstance(handler, SavingGoalHandler):
                self._finish_in_thread(goal, handler)
            else:
                self._end(goal, _outcome_of(handler))
        for goal, saving, outcome in self._finishing:
            if outcome.done():
                self._end(goal, outcome.result())
            elif goal.is_cancel_requested and saving.abandon():
                self._end(goal, {"message": "cancelled"})
        if not (self._open or self._finishing):
            self._timer.cancel()

    def _finish_in_thread(self, goal: Any, handler: SavingGoalHandler) -> None:
        outcome: Future[dict[str, Any]] = Future()
        self._open = [entry for entry in self._open if entry[0] is not goal]
        self._finishing = [*self._finishing, (goal, handler, outcome)]

        def finish() -> None:
            with self._one_at_a_time:  # each teaching must see what the one before has saved
                outcome.set_result(_outcome_of(handler))

        # A daemon, so that a download does not keep a stopped node alive.
        threading.Thread(target=finish, name="tectum goal", daemon=True).start()

    def _end(self, goal: Any, outcome: dict[str, Any]) -> None:
        self._open = [entry for entry in self._open if entry[0] is not goal]
        self._finishing = [entry for entry in self._finishing if entry[0] is not goal]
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


def _outcome_of(handler: GoalHandler) -> dict[str, Any]:
    try:
        return {"success": True, **handler.finish()}
    except TectumError as error:
        return {"message": str(error)}
    except Exception as error:  # one goal must not end the node
        log.exception("a goal failed")
        return {"message": repr(error)}
