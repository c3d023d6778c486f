import shlex
import sys

import pytest

import tutorial
from graph import PROGRAMS, WORKSPACE

pytestmark = pytest.mark.ros
LISTENER = """
import rclpy
from reach_msgs.msg import Reachable
rclpy.init()
node = rclpy.create_node("listener")
node.create_subscription(Reachable, "reachable", lambda x: print(len(x.ids), "near", flush=True), 9)
rclpy.spin(node)
"""


def test_the_tutorials_stage_publishes_its_own_message(graph, tmp_path):
    tutorial.follow_offline(tmp_path)
    graph.environment["PYTHONPATH"] = tutorial.environment(tmp_path)["PYTHONPATH"]
    unbuilt = graph.node(**{"reach.metres": 5.0})
    graph.until(lambda: unbuilt.ended)
    assert "tectum stages messages" in unbuilt.output and "Traceback" not in unbuilt.output

    # The ROS wheels, unlike a ROS install, do not tell CMake where they and their Python are.
    wheels = {"CMAKE_PREFIX_PATH": f"{WORKSPACE}:{sys.prefix}", "Python3_ROOT_DIR": sys.prefix}
    tutorial.shell(tmp_path, tutorial.ROBOT.replace("colcon", "python -m colcon"), **wheels)
    sourced = f"source {shlex.quote(str(tmp_path))}/install/local_setup.bash; exec " + '"$@"'
    for command in (
        (PROGRAMS / "perception", "--ros-args", "-p", "reach.metres:=5.0"),
        (sys.executable, "-c", LISTENER),
    ):
        listener = graph.start("bash", "-c", sourced, "-", *command)
    graph.play(tmp_path / "table", "--loop")
    graph.until(lambda: "4 near" in listener.output)
