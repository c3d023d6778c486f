"""Hand signs before one depth sensor or two. It takes the arguments of perception.launch.py."""

from pathlib import Path

from launch import LaunchDescription
from launch.actions import IncludeLaunchDescription
from launch.launch_description_sources import PythonLaunchDescriptionSource


def generate_launch_description() -> LaunchDescription:
    perception = PythonLaunchDescriptionSource(
        str(Path(__file__).with_name("perception.launch.py"))
    )
    return LaunchDescription(
        [IncludeLaunchDescription(perception, launch_arguments=[("profile", "hands")])]
    )
