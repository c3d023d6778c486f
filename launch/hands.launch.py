"""Hand signs before one depth sensor or two."""

from launch import LaunchDescription
from tectum_bringup.isolation import isolated
from tectum_bringup.perception import ARGUMENTS, perception


def generate_launch_description() -> LaunchDescription:
    arguments = {name: argument for name, argument in ARGUMENTS.items() if name != "profile"}
    return isolated(arguments, lambda given: perception({**given, "profile": "hands"}))
