"""For launch_testing, which `colcon test` runs: each launch file gives objects, and ends well."""

import os
import runpy
import tempfile
import time
import unittest
from pathlib import Path

import launch_testing
import rclpy
from ament_index_python.packages import get_package_share_path
from launch import LaunchDescription
from launch.actions import IncludeLaunchDescription
from launch.launch_description_sources import PythonLaunchDescriptionSource
from launch_ros.actions import Node
from launch_testing.actions import ReadyToTest
from launch_testing.asserts import assertExitCodes
from tectum_msgs.msg import ObjectArray

SHARE = get_package_share_path("tectum_bringup")
BAG = str(SHARE / "bags" / "table")
ARGUMENTS = {"perception": {}, "replay": {"bag": BAG, "loop": "true"}, "demo": {"rviz": "false"}}
HOME = tempfile.TemporaryDirectory()
os.environ |= {"ROS_HOME": HOME.name, "ROS_DOMAIN_ID": str(20 + os.getpid() % 70)}
# launch_testing runs this file with the other tests' folder off the import path.
runpy.run_path(str(Path(__file__).parents[1] / "loopback.py"))["hold_to_loopback"]()


@launch_testing.parametrize("name", list(ARGUMENTS))
def generate_test_description(name):
    source = PythonLaunchDescriptionSource(str(SHARE / "launch" / f"{name}.launch.py"))
    actions = [IncludeLaunchDescription(source, launch_arguments=ARGUMENTS[name].items())]
    if name == "perception":
        actions.append(Node(package="tectum_ros", executable="play", arguments=[BAG, "--loop"]))
    return LaunchDescription([*actions, ReadyToTest()])


class TestRunning(unittest.TestCase):
    def test_the_four_things_on_the_table_are_found(self):
        rclpy.init()
        self.addCleanup(rclpy.shutdown)
        probe, heard, deadline = rclpy.create_node("probe"), [], time.monotonic() + 120
        probe.create_subscription(ObjectArray, "objects", heard.append, 10)
        while len(heard) < 5 and time.monotonic() < deadline:
            rclpy.spin_once(probe, timeout_sec=0.1)
        self.assertEqual([len(x.objects) for x in heard[4:]], [4])


@launch_testing.post_shutdown_test()
class TestEnded(unittest.TestCase):
    def test_every_process_ends_well(self, proc_info):
        assertExitCodes(proc_info)
