"""The vendor's driver for a camera preset, with depth alignment on."""

import shlex
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

from ament_index_python.packages import get_package_share_path, get_packages_with_prefixes
from launch import Action, LaunchContext
from launch.actions import GroupAction, IncludeLaunchDescription, LogInfo, OpaqueFunction
from launch.launch_description_sources import PythonLaunchDescriptionSource
from launch_ros.actions import Node

from tectum_bringup.isolation import Argument, Given, Guarded, is_on

ARGUMENTS = {
    "driver": Argument("Start the preset's driver, if it is installed", "true"),
    "camera_model": Argument("Of a ZED (zed2i) or an Orbbec (gemini_330_series)"),
    "driver_arguments": Argument("For the driver, as in 'serial_no:=_123 initial_reset:=true'"),
}
PACKAGES = {
    "realsense": ["realsense2_camera"],
    "zed": ["zed_wrapper"],
    "oak": ["depthai_ros_driver", "depthai_ros_driver_v3"],  # version 3's name before Kilted
    "orbbec": ["orbbec_camera"],
    "usb_cam": ["usb_cam"],
}
INHERITED = ("global_params", "ros_remaps")
"""What a launch file sets for all of its nodes."""


class Driver(NamedTuple):
    actions: list[Action]
    topics: Given
    """By role, where they differ from the preset's."""


def driver(given: Given) -> Driver:
    camera = given["camera"]
    if camera not in PACKAGES:
        return Driver([], {})
    installed = [name for name in PACKAGES[camera] if name in get_packages_with_prefixes()]
    share = get_package_share_path(installed[0]) if installed else None
    if not is_on(given, "driver"):
        return Driver([], _zed_topics(share, {}) if share and camera == "zed" else {})
    if share is None:
        advice = f"{PACKAGES[camera][0]} is not installed; start the camera's driver yourself"
        return Driver([LogInfo(msg=advice)], {})

    own, namespace = _parse(given["driver_arguments"]), _namespace(given)
    if camera == "usb_cam":
        parameters = [word for name, x in own.items() for word in ("-p", f"{name}:={x}")]
        node = Node(package="usb_cam", executable="usb_cam_node_exe", ros_arguments=parameters)
        return Driver([_scoped(node, namespace)], {})

    file, arguments = _launch_file(camera, share, given["camera_model"])
    # These look for their container by its absolute name, and would miss it in a pushed namespace.
    if namespace and (camera == "oak" or (camera == "zed" and _version(share) >= (4, 2, 2))):
        arguments["namespace"], namespace = namespace, ""
    arguments |= own
    source = PythonLaunchDescriptionSource(str(file))
    included = IncludeLaunchDescription(source, launch_arguments=arguments.items())
    topics = _zed_topics(share, arguments) if camera == "zed" else {}
    return Driver([_scoped(included, namespace)], topics)


def _launch_file(camera: str, share: Path, model: str) -> tuple[Path, dict[str, str]]:
    folder = share / "launch"
    if camera == "realsense":
        return folder / "rs_launch.py", {"align_depth.enable": "true"}
    if camera == "orbbec":
        return folder / f"{model or 'gemini_330_series'}.launch.py", {"depth_registration": "true"}
    if camera == "zed":
        # The frames map and odom belong to the robot.
        no_odometry = {"publish_tf": "false", "publish_map_tf": "false"}
        return folder / "zed_camera.launch.py", {"camera_model": model or "zed2i", **no_odometry}
    of_version_3 = folder / "driver.launch.py"
    return of_version_3 if of_version_3.exists() else folder / "camera.launch.py", {}


def _zed_topics(share: Path, arguments: Given) -> Given:
    camera, node = arguments.get("camera_name", "zed"), arguments.get("node_name", "zed_node")
    # Given a namespace, the wrapper names its node after the camera.
    namespace = arguments.get("namespace")
    root = f"/{namespace}/{camera}" if namespace else f"{camera}/{node}"
    image = "rgb/color/rect/image" if _version(share) >= (5, 1) else "rgb/image_rect_color"
    return {"image": f"{root}/{image}", "depth": f"{root}/depth/depth_registered"}


def _version(share: Path) -> tuple[int, ...]:
    version = ElementTree.parse(share / "package.xml").findtext("version", "0")
    return tuple(int(part) for part in version.split("."))


def _parse(text: str) -> dict[str, str]:
    arguments = {}
    for word in shlex.split(text):
        name, separator, arguments[name] = word.partition(":=")
        if not (name and separator):
            raise ValueError(f"driver_arguments holds '{word}'; write each as NAME:=VALUE")
    return arguments


def _namespace(given: Given) -> str:
    """Tectum's, under any that the including launch file pushed; with no slash at either end."""
    pushed = "" if given["namespace"].startswith("/") else given.get("ros_namespace", "")
    return f"{pushed}/{given['namespace']}".strip("/")


def _scoped(action: Action, namespace: str) -> Action:
    """Drivers have a `params_file` and a `namespace` of their own, so they must not see ours.

    GroupAction(forwarding=False) would also reset the environment, and the DDS profile with it.
    """

    def reset_configurations(context: LaunchContext) -> None:
        configurations = context.launch_configurations
        for name in set(configurations).difference(INHERITED):
            del configurations[name]
        if namespace:
            configurations["ros_namespace"] = f"/{namespace}"

    group = GroupAction([OpaqueFunction(function=reset_configurations), action])
    return Guarded("the camera's driver", group)
