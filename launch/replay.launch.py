"""Tectum on a recording."""

from launch import LaunchDescription
from tectum_bringup.isolation import isolated
from tectum_bringup.replay import ARGUMENTS, replay


def generate_launch_description() -> LaunchDescription:
    return isolated(ARGUMENTS, replay)
