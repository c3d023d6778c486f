"""The node's own parameters, and those that follow from its stages' settings."""

import difflib
import logging
from collections.abc import Iterator
from typing import Any

from pydantic import Field
from pydantic.fields import FieldInfo
from rcl_interfaces.msg import ParameterDescriptor, SetParametersResult
from rclpy.node import Node

from tectum._util.settings import is_fixed
from tectum.errors import TectumError
from tectum.io.ros.topics import NONE, ROLES
from tectum.pipeline.config import BACKGROUND, GIVEN_BOXES_SETTINGS, Config, check_settings
from tectum.pipeline.runner import Pipeline
from tectum.stages.base import S, Settings

MISSPELT_LIKENESS = 0.8
log = logging.getLogger("tectum.parameters")


class DepthUnit(Settings):
    depth_scale: float = Field(0.0, ge=0, le=1)
    """The metres of one unit in the depth images. 0 means 0.001 for integers, and 1 for floats."""


class NodeSettings(DepthUnit):
    profile: str = ""
    """indoor, road or hands. Empty takes that of `config`, then that which suits `recording`."""
    config: str = ""
    """A YAML file of settings, as for `tectum run --config`."""
    recording: str = ""
    """The recording that is being played, if any; it suggests the profile and the topics."""
    stages: tuple[str, ...] = ()
    """The stages that this node runs. Empty means all."""
    memory: str = ""
    """The memory folder. Empty means $ROS_HOME/tectum/default."""
    read_only: bool = False
    """Do not save what is learnt online. Teaching always saves."""
    frozen: bool = False
    """Learn nothing."""
    self_train: bool = False
    """Improve the trained detectors from the camera's frames, with time that nothing else wants."""
    self_train_frames: int = Field(150, ge=24, le=1000)
    """Frames that are recorded for each round of that."""
    target_frame: str = ""
    """The TF frame of the 3D results. Empty keeps the camera's."""
    autostart: bool = True
    """Configure and activate without a lifecycle manager."""
    frame_timeout: float = Field(1.0, gt=0)
    """Seconds for which the camera waits for a frame to pass through the other nodes."""
    save_interval: float = Field(30.0, gt=0)
    """Seconds between two saves. Stopping the node saves too."""


def declare_settings(node: Node, model: type[S]) -> S:
    """A node's own settings, as parameters that cannot change."""
    values = {
        name: _declare(node, name, field.default, field.description, read_only=True)
        for name, field in model.model_fields.items()
    }
    return check_settings(node.get_name(), model, values)


def declare_topics(node: Node) -> dict[str, str]:
    """The topics that the user chose, by role."""
    about = "The topic of this role. Empty finds it on the graph; 'none' leaves it out."
    given = {role: _declare(node, f"topics.{role}", "", about, read_only=True) for role in ROLES}
    return {role: str(topic) for role, topic in given.items() if topic}


def check_names(node: Node) -> None:
    """Refuse a misspelt parameter of the node's own. Any other may be meant for all of a robot's
    nodes, and gets a warning."""
    known = list(node.get_parameters_by_prefix(""))
    for name in _undeclared(node):
        if "." in name and not name.startswith("topics."):
            continue  # a stage's setting, which `load_config` checks
        if close := difflib.get_close_matches(name, known, n=1, cutoff=MISSPELT_LIKENESS):
            raise TectumError(f"there is no parameter '{name}'; did you mean '{close[0]}'?")
        if name.startswith("topics."):
            raise TectumError(f"there is no parameter '{name}'; the roles are {', '.join(ROLES)}")
        log.warning("the parameter '%s' is not Tectum's, and is ignored", name)


def load_config(node: Node, settings: NodeSettings, suggested_profile: str) -> Config:
    """The settings file under the STAGE.NAME parameters, all of which must be known."""
    given = {name: value for name, value in _undeclared(node).items() if "." in name}
    if node.get_parameter("topics.detections").value not in ("", NONE):
        given = GIVEN_BOXES_SETTINGS | given
    return Config.load(
        settings.profile,
        settings.config,
        given,
        fallback_profile=suggested_profile,
        frozen=settings.frozen,
    )


class StageParameters:
    """Keeps STAGE.NAME parameters and the running stages' settings alike."""

    def __init__(self, node: Node, pipeline: Pipeline) -> None:
        self._pipeline, self._names = pipeline, set()
        for name, value, field in self._flat_settings():
            # The settings hold the overrides already, checked and converted.
            _declare(node, name, value, field.description, read_only=is_fixed(field), final=True)
            self._names.add(name)
        node.add_on_set_parameters_callback(self._change)

    def _flat_settings(self) -> Iterator[tuple[str, Any, FieldInfo]]:
        sections = {stage.name: stage.settings for stage in self._pipeline.stages}
        for section, settings in (
            sections | {BACKGROUND: self._pipeline.config.background}
        ).items():
            for name, field in type(settings).model_fields.items():
                if not isinstance(value := getattr(settings, name), dict | Settings | None):
                    yield f"{section}.{name}", value, field

    def _change(self, parameters: list[Any]) -> Any:
        changes = {x.name: _plain(x.value) for x in parameters if x.name in self._names}
        try:
            self._pipeline.change(changes)
        except TectumError as error:
            return SetParametersResult(successful=False, reason=str(error))
        return SetParametersResult(successful=True)


def _undeclared(node: Node) -> dict[str, Any]:
    return {
        name: _plain(parameter.value)
        for name, parameter in node._parameter_overrides.items()  # the only view of misspelt ones
        if not node.has_parameter(name) and not name.startswith("qos_overrides.")
    }


def _declare(
    node: Node, name: str, value: Any, about: str | None, *, read_only: bool, final: bool = False
) -> Any:
    # The settings classes check types, and take 2 for 2.0 as users expect.
    descriptor = ParameterDescriptor(
        description=about or "", read_only=read_only, dynamic_typing=True
    )
    value = list(value) if isinstance(value, tuple) else value
    return _plain(node.declare_parameter(name, value, descriptor, ignore_override=final).value)


def _plain(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else value
