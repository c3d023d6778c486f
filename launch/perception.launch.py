"""Tectum on a live camera."""

from launch import LaunchDescription
from tectum_bringup.isolation import isolated
from tectum_bringup.perception import ARGUMENTS, perception


def generate_launch_description() -> LaunchDescription:
    return isolated(ARGUMENTS, perception)
