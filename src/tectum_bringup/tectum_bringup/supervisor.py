"""Starting Tectum's processes again, and ending them without ending the launch."""

from collections.abc import Callable
from typing import Any

from launch import Action, LaunchContext
from launch.actions import EmitEvent
from launch.events.process import ProcessExited, ShutdownProcess
from launch_ros.actions import Node

from tectum_ros.exit_status import BAD_INPUT

RESPAWN_SECONDS = 2.0
STOP_SECONDS = "10"
"""Before launch turns to SIGTERM. Its usual 5 are few for ten nodes that save on two cores."""


class Supervisor:
    """Makes the nodes of one launch. A launch in which nothing else runs ends with them."""

    def __init__(self) -> None:
        self._nodes: list[Node] = []

    def respawning(self, *, essential: bool, **options: Any) -> Node:
        """A node that starts again, unless it refuses its input as it would every time.

        Then an essential node takes the others with it.
        """

        def on_exit(event: ProcessExited, _: LaunchContext) -> list[Action]:
            if event.returncode != BAD_INPUT:
                return []
            return _shut_down(self._nodes if essential else [event.action])

        return self._add(respawn=True, respawn_delay=RESPAWN_SECONDS, on_exit=on_exit, **options)

    def once(self, *, ends_all: Callable[[int], bool], **options: Any) -> Node:
        """A node that runs once. `ends_all` says from its exit status whether the others end."""

        def on_exit(event: ProcessExited, _: LaunchContext) -> list[Action]:
            return _shut_down(self._nodes) if ends_all(event.returncode) else []

        return self._add(on_exit=on_exit, **options)

    def _add(self, **options: Any) -> Node:
        self._nodes.append(Node(output="screen", sigterm_timeout=STOP_SECONDS, **options))
        return self._nodes[-1]


def _shut_down(nodes: list[Node]) -> list[Action]:
    """It also cancels a respawn that is pending."""
    return [EmitEvent(event=ShutdownProcess(process_matcher=lambda action: action in nodes))]
