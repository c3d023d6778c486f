import shutil

import pytest

pytestmark = [
    pytest.mark.ros,
    pytest.mark.skipif(
        not shutil.which("ros2"), reason="'ros2 launch' is not among the ROS wheels"
    ),
]


def launch(graph, name, *arguments):
    return graph.start("ros2", "launch", "-n", "tectum_bringup", f"{name}.launch.py", *arguments)


@pytest.mark.parametrize("composed", ["true", "false"])
def test_a_replay_loses_no_frame_saves_nothing_and_ends(graph, root, tmp_path, composed):
    heard = graph.listen("/car/objects")
    replay = launch(
        graph, "replay", f"bag:={root / 'bags/street'}", f"composed:={composed}", "namespace:=car"
    )
    graph.until(lambda: replay.ended)
    assert len(heard) == 20
    assert "road profile" in replay.output
    assert "ERROR" not in replay.output
    assert not (tmp_path / "ros_home/tectum").exists()


def test_perception_takes_a_settings_file_and_saves(graph, root, table_bag, tmp_path):
    heard = graph.listen("/hebbian/distance", "tectum_msgs/NeuralMap")
    perception = launch(
        graph, "perception", f"config:={root / 'config/example.yaml'}", "page:=true"
    )
    graph.play(table_bag)
    graph.until(lambda: len(heard) > 5 and "http://127.0.0.1:8765/" in perception.output)
    assert perception.stop() == 0
    assert (tmp_path / "ros_home/tectum/default/memory.sqlite").exists()


def test_the_demo_loops(graph):
    heard = graph.listen("/objects")
    launch(graph, "demo", "rviz:=false", "rate:=2")
    graph.until(lambda: len(heard) > 45)
    assert (heard[-1].header.frame_id, len(heard[-1].objects)) == ("odom", 4)


@pytest.mark.parametrize("composed", ["true", "false"])
def test_hands_are_found_by_two_sensors(graph, tectum, tmp_path, composed):
    tectum("simulate", "hands", tmp_path / "bag", "--frames", 20)
    heard = graph.listen("/hands", "tectum_msgs/Hands")
    launch(graph, "hands", f"composed:={composed}", "second:=/camera/second/depth/image_raw")
    graph.play(tmp_path / "bag", "--loop")
    graph.until(lambda: any(len(x.hands) == 2 for x in heard))


def test_another_detectors_topic_is_a_launch_argument(graph):
    perception = launch(graph, "perception", "detections:=/yolo/detections")
    graph.until(lambda: "no detections topic '/yolo/detections'" in perception.output)


DRIVER = """
from launch import LaunchDescription
from launch.actions import LogInfo, OpaqueFunction

def generate_launch_description():
    tell = lambda context: [LogInfo(msg=f"driver got {dict(context.launch_configurations)}")]
    return LaunchDescription([OpaqueFunction(function=tell)])
"""


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (
            ["namespace:=front"],
            "driver got {'ros_namespace': '/front', 'align_depth.enable': 'true'}",
        ),
        (["driver:=false"], None),
    ],
)
def test_a_preset_starts_an_installed_driver_with_alignment_on(graph, tmp_path, arguments, said):
    for name, text in {
        "ament_index/resource_index/packages/realsense2_camera": "",
        "realsense2_camera/launch/rs_launch.py": DRIVER,
    }.items():
        (tmp_path / "share" / name).parent.mkdir(parents=True)
        (tmp_path / "share" / name).write_text(text)
    graph.environment["AMENT_PREFIX_PATH"] += f":{tmp_path}"
    perception = launch(graph, "perception", "camera:=realsense", *arguments)
    graph.until(lambda: "running camera" in perception.output)
    assert said in perception.output if said else "driver got" not in perception.output
