"""The vendor's driver for a camera preset, with depth alignment on."""

from ament_index_python.packages import get_package_share_path, get_packages_with_prefixes
from launch import Action, LaunchContext, LaunchDescription
from launch.actions import (
    DeclareLaunchArgument,
    GroupAction,
    IncludeLaunchDescription,
    LogInfo,
    OpaqueFunction,
)
from launch.launch_description_sources import PythonLaunchDescriptionSource
from launch_ros.actions import Node, PushRosNamespace

PACKAGES = {
    "realsense": "realsense2_camera",
    "zed": "zed_wrapper",
    "oak": "depthai_ros_driver",
    "orbbec": "orbbec_camera",
    "usb_cam": "usb_cam",
}
SWITCH = ["true", "false", "True", "False"]


def generate_launch_description() -> LaunchDescription:
    return LaunchDescription(
        [
            DeclareLaunchArgument("camera", default_value="auto", description="Preset"),
            DeclareLaunchArgument(
                "driver", default_value="true", choices=SWITCH, description="Start the driver."
            ),
            DeclareLaunchArgument(
                "camera_model",
                default_value="",
                description="Of a ZED (zed2i) or an Orbbec (gemini_330_series)",
            ),
            OpaqueFunction(function=driver),
        ]
    )


def driver(context: LaunchContext) -> list[Action]:
    given = context.launch_configurations
    package, model = PACKAGES.get(given["camera"]), given["camera_model"]
    if package is None or given["driver"].lower() == "false":
        return []
    if package not in get_packages_with_prefixes():
        return [LogInfo(msg=f"{package} is not installed; start the camera's driver yourself")]
    if package == "usb_cam":
        started = Node(package=package, executable="usb_cam_node_exe")
    else:
        file, arguments = {
            "realsense": ("rs_launch.py", {"align_depth.enable": "true"}),
            "zed": ("zed_camera.launch.py", {"camera_model": model or "zed2i"}),
            "oak": ("camera.launch.py", {}),
            "orbbec": (f"{model or 'gemini_330_series'}.launch.py", {"depth_registration": "true"}),
        }[given["camera"]]
        source = PythonLaunchDescriptionSource(
            str(get_package_share_path(package) / "launch" / file)
        )
        started = IncludeLaunchDescription(source, launch_arguments=arguments.items())
    pushed = [PushRosNamespace(given["namespace"])] if given.get("namespace") else []
    # Drivers have a `params_file` and a `namespace` of their own, so ours are not forwarded.
    return [GroupAction([*pushed, started], forwarding=False)]
