"""Tectum's nodes on a camera, with the camera's driver, the live page and RViz."""

import os
import subprocess
from pathlib import Path

from ament_index_python.packages import get_package_prefix, get_package_share_path
from launch import Action
from launch.actions import SetEnvironmentVariable
from launch_ros.parameter_descriptions import ParameterValue

from tectum_bringup import drivers
from tectum_bringup.isolation import Argument, Given, Guarded, is_on
from tectum_bringup.supervisor import Supervisor
from tectum_ros.middleware import profile_settings

CONFIG = get_package_share_path("tectum_bringup") / "config"
CAMERAS = sorted(path.stem for path in (CONFIG / "cameras").glob("*.yaml"))

# These three groups are passed on to the nodes as parameters.
TEXTS = {
    "profile": Argument("indoor, road or hands"),
    "config": Argument("YAML file of settings, as for 'tectum run --config'"),
    "memory": Argument("Memory folder; by default $ROS_HOME/tectum/default"),
    "target_frame": Argument("TF frame of the 3D results; by default the camera's"),
    "depth_scale": Argument("Metres of one unit of depth, if not millimetres or float metres"),
    "recording": Argument("The recording that is being played, if any; it suggests the profile"),
}
TOPICS = {
    "image": Argument("Topic of the image, if there are several or it is in another namespace"),
    "detections": Argument("Topic of another detector's boxes, as vision_msgs or yolo_msgs"),
    "depth": Argument("Topic of the depth image, if there are several"),
    "second": Argument("Topic of a second sensor's depth image, for hands"),
}
SWITCHES = {
    "read_only": Argument("Do not save what is learnt", "false"),
    "frozen": Argument("Learn nothing", "false"),
    "self_train": Argument("Improve the trained detectors in the background", "false"),
    "use_sim_time": Argument("Take the time from /clock", "false"),
    "autostart": Argument("Configure and activate without a lifecycle manager", "true"),
}
ARGUMENTS = {
    "camera": Argument(f"Preset: {', '.join(CAMERAS)}", "auto"),
    **drivers.ARGUMENTS,
    **TEXTS,
    **TOPICS,
    **SWITCHES,
    "namespace": Argument("Namespace of all nodes and topics"),
    "params_file": Argument("ROS parameter file, with STAGE.NAME and topics.ROLE entries"),
    "composed": Argument("All stages in one process; false gives each its own node", "true"),
    "page": Argument("Serve the live page, on port 8765", "false"),
    "page_host": Argument("Address of the page; any but loopback needs $TECTUM_PAGE_TOKEN"),
    "rviz": Argument("Show objects and maps in RViz", "false"),
}


def perception(given: Given, supervisor: Supervisor | None = None) -> list[Action]:
    supervisor = supervisor or Supervisor()
    if given["camera"] not in CAMERAS:
        raise ValueError(
            f"camera:={given['camera']} is no preset; choose from {', '.join(CAMERAS)}"
        )
    profile = profile_settings(os.environ, CONFIG / "fastdds.xml")
    driver = drivers.driver(given)
    actions = [SetEnvironmentVariable(name, value) for name, value in profile.items()]
    actions += _stage_nodes(given, driver.topics, supervisor)
    if is_on(given, "page"):
        actions.append(_page(given, supervisor))
    if is_on(given, "rviz"):
        actions.append(Guarded("RViz", _rviz(given, supervisor)))
    return actions + driver.actions


def _stage_nodes(given: Given, driver_topics: Given, supervisor: Supervisor) -> list[Action]:
    topics = {**driver_topics, **{role: given[role] for role in TOPICS if given[role]}}
    values = _texts({name: given[name] for name in TEXTS})
    values |= _texts({f"topics.{role}": topic for role, topic in topics.items()})
    # A switch at its default is left to the including launch file's own parameters.
    values |= {
        name: is_on(given, name)
        for name, switch in SWITCHES.items()
        if given[name].lower() != switch.default
    }
    layers = [str(CONFIG / "cameras" / f"{given['camera']}.yaml"), values]
    if given["params_file"]:
        if not (file := Path(given["params_file"]).expanduser().absolute()).is_file():
            raise ValueError(f"there is no params_file {file}; check the path")
        layers.append(str(file))
    program = {"package": "tectum_ros", "executable": "perception", "namespace": given["namespace"]}
    if is_on(given, "composed"):
        return [supervisor.respawning(essential=True, parameters=layers, **program)]
    return [
        supervisor.respawning(
            essential=True,
            parameters=[*layers, {"stages": [stage]}],
            exec_name=stage,
            # With `name`, launch would rank these values above the params_file's "/**" entries.
            ros_arguments=["-r", f"__node:={stage}"],
            **program,
        )
        for stage in _stage_names(given)
    ]


def _stage_names(given: Given) -> list[str]:
    program = Path(get_package_prefix("tectum_ros")) / "lib" / "tectum_ros" / "stages"
    options = [f"--{name}={given[name]}" for name in ("config", "profile", "recording")]
    listing = subprocess.run([program, *options], capture_output=True, text=True)
    if listing.returncode:
        raise ValueError(listing.stderr.strip().removeprefix("error: "))
    return listing.stdout.split()


def _page(given: Given, supervisor: Supervisor) -> Action:
    return supervisor.respawning(
        essential=False,
        package="tectum_ros",
        executable="page",
        namespace=given["namespace"],
        parameters=[_texts({"memory": given["memory"], "host": given["page_host"] or "127.0.0.1"})],
    )


def _rviz(given: Given, supervisor: Supervisor) -> Action:
    return supervisor.once(
        ends_all=lambda _: False,
        package="rviz2",
        executable="rviz2",
        namespace=given["namespace"],
        arguments=["-d", str(CONFIG / "tectum.rviz"), "-f", given["target_frame"] or "odom"],
        parameters=[{"use_sim_time": is_on(given, "use_sim_time")}],
    )


def _texts(values: Given) -> dict[str, ParameterValue | bool]:
    """Those that are set, as text even where they look like a number."""
    return {name: ParameterValue(text, value_type=str) for name, text in values.items() if text}
