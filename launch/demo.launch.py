"""A simulated table in a loop, shown in RViz if that is installed."""

from ament_index_python.packages import get_package_share_path, get_packages_with_prefixes
from launch import LaunchDescription
from tectum_bringup.isolation import isolated
from tectum_bringup.replay import ARGUMENTS, replay


def generate_launch_description() -> LaunchDescription:
    defaults = {
        "bag": str(get_package_share_path("tectum_bringup") / "bags" / "table"),
        "loop": "true",
        "target_frame": "odom",
        "rviz": str("rviz2" in get_packages_with_prefixes()).lower(),
    }
    changed = {name: ARGUMENTS[name]._replace(default=value) for name, value in defaults.items()}
    return isolated(ARGUMENTS | changed, replay)
