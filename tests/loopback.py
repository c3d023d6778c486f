"""Keeping the tests' DDS off the network, on every release of ROS."""

import os

from tectum_ros.middleware import profile_settings


def hold_to_loopback():
    os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
    os.environ.pop("ROS_STATIC_PEERS", None)
    # Humble knows no discovery range, and later releases warn of the variable that it does know.
    if os.environ.get("ROS_DISTRO") == "humble":
        os.environ["ROS_LOCALHOST_ONLY"] = "1"
    os.environ.update(profile_settings(os.environ))
