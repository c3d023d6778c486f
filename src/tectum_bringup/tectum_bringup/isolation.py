"""Keeping Tectum's errors, arguments and environment out of a launch file that includes it."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from launch import Action, LaunchContext, LaunchDescription, LaunchDescriptionEntity
from launch.actions import (
    DeclareLaunchArgument,
    GroupAction,
    OpaqueFunction,
    PopEnvironment,
    PopLaunchConfigurations,
)
from launch.logging import get_logger

from tectum_bringup.interrupts import suppress_keyboard_interrupt

Given = Mapping[str, str]
"""The launch arguments' values, by name."""


class Argument(NamedTuple):
    about: str
    default: str = ""


def is_on(given: Given, name: str) -> bool:
    if given[name].lower() not in ("true", "false"):
        raise ValueError(f"{name}:={given[name]} is neither true nor false")
    return given[name].lower() == "true"


def isolated(
    arguments: Mapping[str, Argument], build: Callable[[Given], Sequence[Action]]
) -> LaunchDescription:
    """A launch description that declares `arguments`, and runs what `build` makes of them."""
    declared = [
        DeclareLaunchArgument(name, default_value=x.default, description=x.about)
        for name, x in arguments.items()
    ]
    start = OpaqueFunction(function=lambda context: build(context.launch_configurations))
    scope = GroupAction([*declared, Guarded("Tectum", start)])
    return LaunchDescription([OpaqueFunction(function=suppress_keyboard_interrupt), scope])


class Guarded(Action):
    """Runs an action and all that it gives rise to, until one of them raises an exception.

    That is logged, where launch would shut every process down.
    """

    def __init__(
        self, subject: str, entity: LaunchDescriptionEntity, errors: list[Exception] | None = None
    ) -> None:
        super().__init__()
        self._subject, self._entity = subject, entity
        self._errors = [] if errors is None else errors

    def execute(self, context: LaunchContext) -> list[Action]:
        closes_scope = isinstance(self._entity, PopEnvironment | PopLaunchConfigurations)
        if self._errors and not closes_scope:
            return []
        try:
            children = self._entity.visit(context) or ()
        except Exception as error:
            self._errors.append(error)
            get_logger("tectum").error(f"{self._subject} cannot start: {error}")
            return []
        return [Guarded(self._subject, child, self._errors) for child in children]

    def get_asyncio_future(self) -> Any:
        return self._entity.get_asyncio_future()
