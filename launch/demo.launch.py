"""A simulated table in a loop, shown in RViz. It takes the arguments of replay.launch.py too."""

from pathlib import Path

from ament_index_python.packages import get_package_share_path, get_packages_with_prefixes
from launch import LaunchDescription
from launch.actions import DeclareLaunchArgument, IncludeLaunchDescription
from launch.launch_description_sources import PythonLaunchDescriptionSource
from launch.substitutions import LaunchConfiguration


def generate_launch_description() -> LaunchDescription:
    defaults = {
        "bag": (str(get_package_share_path("tectum_bringup") / "bags" / "table"), "The recording"),
        "loop": ("true", "Play for ever"),
        "target_frame": ("odom", "TF frame of the 3D results"),
        "rviz": (
            str("rviz2" in get_packages_with_prefixes()).lower(),
            "Show RViz; on if installed",
        ),
    }
    replay = PythonLaunchDescriptionSource(str(Path(__file__).with_name("replay.launch.py")))
    arguments = [
        DeclareLaunchArgument(name, default_value=default, description=about)
        for name, (default, about) in defaults.items()
    ]
    passed_on = [(name, LaunchConfiguration(name)) for name in defaults]
    return LaunchDescription(
        [*arguments, IncludeLaunchDescription(replay, launch_arguments=passed_on)]
    )
