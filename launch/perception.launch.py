"""Tectum on a live camera."""

import os
import subprocess
from pathlib import Path

from ament_index_python.packages import get_package_prefix, get_package_share_path
from launch import LaunchContext, LaunchDescription
from launch.actions import (
    DeclareLaunchArgument,
    IncludeLaunchDescription,
    OpaqueFunction,
    SetEnvironmentVariable,
    Shutdown,
)
from launch.launch_description_sources import PythonLaunchDescriptionSource
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

CONFIG = get_package_share_path("tectum_bringup") / "config"
CAMERAS = sorted(path.stem for path in (CONFIG / "cameras").glob("*.yaml"))
DDS_VARIABLES = ("FASTRTPS_DEFAULT_PROFILES_FILE", "FASTDDS_DEFAULT_PROFILES_FILE")

# Passed on to the nodes as parameters of the same name.
TEXTS = {
    "profile": "indoor, road or hands",
    "config": "YAML file of settings, as for 'tectum run --config'",
    "memory": "Memory folder; by default $ROS_HOME/tectum/default",
    "target_frame": "TF frame of the 3D results; by default the camera's",
    "recording": "The recording that is being played, if any; it suggests the profile",
}
TOPICS = {
    "detections": "Topic of another detector's boxes, as vision_msgs or yolo_msgs",
    "depth": "Topic of the depth image, if there are several",
    "second": "Topic of a second sensor's depth image, for hands",
}
SWITCHES = {
    "read_only": ("false", "Do not save what is learnt"),
    "frozen": ("false", "Learn nothing"),
    "self_train": ("false", "Improve the trained detectors in the background"),
    "use_sim_time": ("false", "Take the time from /clock"),
    "autostart": ("true", "Configure and activate without a lifecycle manager"),
}


def generate_launch_description() -> LaunchDescription:
    switches = SWITCHES | {
        "composed": ("true", "All stages in one process; false gives each its own node"),
        "page": ("false", "Serve the live page, on port 8765"),
        "rviz": ("false", "Show objects and maps in RViz"),
    }
    texts = (
        TEXTS
        | TOPICS
        | {
            "namespace": "Namespace of all nodes and topics",
            "page_host": "Address of the page; any but loopback needs $TECTUM_PAGE_TOKEN",
            "params_file": "ROS parameter file, with STAGE.NAME and topics.ROLE entries",
        }
    )
    camera = DeclareLaunchArgument(
        "camera", default_value="auto", choices=CAMERAS, description="Preset."
    )
    actions = [camera]
    actions += [DeclareLaunchArgument(n, default_value="", description=x) for n, x in texts.items()]
    actions += [
        DeclareLaunchArgument(name, default_value=default, description=about)
        for name, (default, about) in switches.items()
    ]
    if not any(name in os.environ for name in DDS_VARIABLES):
        # Fast DDS 3, from Kilted on, renamed the variable and warns of the old name.
        renamed = os.environ.get("ROS_DISTRO") not in ("humble", "iron", "jazzy")
        actions.append(SetEnvironmentVariable(DDS_VARIABLES[renamed], str(CONFIG / "fastdds.xml")))
    driver = PythonLaunchDescriptionSource(str(Path(__file__).with_name("driver.launch.py")))
    actions += [IncludeLaunchDescription(driver), OpaqueFunction(function=nodes)]
    return LaunchDescription(actions)


def nodes(context: LaunchContext) -> list[Node]:
    given = context.launch_configurations

    def on(name: str) -> bool:
        if given[name].lower() not in ("true", "false"):
            raise ValueError(f"{name}:={given[name]} is neither true nor false")
        return given[name].lower() == "true"

    values = {name: ParameterValue(given[name], value_type=str) for name in TEXTS if given[name]}
    values |= {name: on(name) for name in SWITCHES}
    values |= {f"topics.{role}": given[role] for role in TOPICS if given[role]}
    layers = [str(CONFIG / "cameras" / f"{given['camera']}.yaml"), values]
    if given["params_file"]:
        layers.append(str(Path(given["params_file"]).expanduser().resolve(strict=True)))
    shared = {"namespace": given["namespace"], "output": "screen"}
    program = {"package": "tectum_ros", "executable": "perception", **shared}
    if on("composed"):
        started = [Node(**program, parameters=layers, on_exit=Shutdown())]
    else:
        started = [
            Node(**program, name=stage, parameters=[*layers, {"stages": [stage]}])
            for stage in stage_names(given)
        ]
    if on("page"):
        page = {"memory": given["memory"], "host": given["page_host"] or "127.0.0.1"}
        texts = {name: ParameterValue(x, value_type=str) for name, x in page.items() if x}
        started.append(Node(package="tectum_ros", executable="page", parameters=[texts], **shared))
    if on("rviz"):
        view = ["-d", str(CONFIG / "tectum.rviz"), "-f", given["target_frame"] or "odom"]
        time = {"use_sim_time": on("use_sim_time")}
        started.append(
            Node(package="rviz2", executable="rviz2", arguments=view, parameters=[time], **shared)
        )
    return started


def stage_names(given: dict[str, str]) -> list[str]:
    program = Path(get_package_prefix("tectum_ros")) / "lib" / "tectum_ros" / "stages"
    options = [f"--{name}={given[name]}" for name in ("config", "profile", "recording")]
    listing = subprocess.run([program, *options], capture_output=True, text=True)
    if listing.returncode:
        raise ValueError(listing.stderr.strip())
    return listing.stdout.split()
