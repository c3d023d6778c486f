import json
import os
import re
import shutil
import signal
import time
from pathlib import Path

import pytest

from drivers import DRIVERS, Driver, still
from tectum_ros.middleware import PROFILE_VARIABLES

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


ROBOT = """
from ament_index_python.packages import get_package_share_path
from launch import LaunchDescription
from launch.actions import (
    DeclareLaunchArgument, ExecuteProcess, GroupAction, IncludeLaunchDescription
)
from launch.launch_description_sources import PythonLaunchDescriptionSource
from launch.substitutions import LaunchConfiguration
from launch_ros.actions import PushRosNamespace

def generate_launch_description():
    file = get_package_share_path("tectum_bringup") / "launch" / "%s.launch.py"
    base = 'echo "base has $0 and <$FASTDDS_DEFAULT_PROFILES_FILE$FASTRTPS_DEFAULT_PROFILES_FILE>"'
    return LaunchDescription([
        PushRosNamespace(LaunchConfiguration("robot", default="")),
        IncludeLaunchDescription(PythonLaunchDescriptionSource(str(file))),
        DeclareLaunchArgument("config", default_value="its own"),
        ExecuteProcess(
            cmd=["sh", "-c", f"{base}; exec sleep 300", LaunchConfiguration("config")],
            name="base",
            output="screen",
        ),
    ])
"""


@pytest.fixture
def robot(graph, tmp_path):
    """Starts a robot's own launch file, which includes one of Tectum's before a base controller."""

    def start(name, *arguments):
        for variable in PROFILE_VARIABLES:
            graph.environment.pop(variable, None)
        (tmp_path / "robot.launch.py").write_text(ROBOT % name)
        return graph.start("ros2", "launch", "-n", tmp_path / "robot.launch.py", *arguments)

    return start


def pids(launched, name):
    return [
        int(x) for x in re.findall(rf"\[{name}-\d+\]: process started .* \[(\d+)", launched.output)
    ]


def is_running(pid):
    return Path(f"/proc/{pid}").exists()


def assert_only_the_base_goes_on(graph, launched):
    graph.until(lambda: "base has" in launched.output)
    graph.until(
        lambda: list(filter(is_running, pids(launched, r"\w+"))) == pids(launched, "base"), 20
    )
    started, end = pids(launched, r"\w+"), time.monotonic() + 3
    graph.until(lambda: time.monotonic() > end)
    assert pids(launched, r"\w+") == started
    assert is_running(*pids(launched, "base"))
    assert "base has its own and <>" in launched.output
    assert "Traceback" not in launched.output


@pytest.mark.parametrize(
    ("name", "arguments", "said"),
    [
        ("perception", ["params_file:={misspelt}", "page:=true"], "did you mean 'patience'?"),
        ("perception", ["params_file:={misspelt}", "composed:=false"], "did you mean 'patience'?"),
        ("perception", ["params_file:=/absent.yaml"], "there is no params_file /absent.yaml"),
        ("perception", ["composed:=false", "profile:=raod"], "did you mean 'road'?"),
        ("perception", ["camera:=true"], "camera:=true is no preset"),
        ("hands", ["frozen:=maybe"], "neither true nor false"),
        ("hands", ["namespace:=a-b"], "Tectum cannot start: Invalid namespace"),
        ("replay", [], "add bag:=PATH"),
        ("replay", ["bag:={bag}", "params_file:={misspelt}"], "did you mean 'patience'?"),
        ("replay", ["bag:={bag}", "rate:=0"], "--rate must be above 0"),
        ("demo", ["loop:=false", "rviz:=false", "rate:=4"], "frames, "),
    ],
)
def test_tectum_ends_alone_and_for_good(graph, robot, table_bag, tmp_path, name, arguments, said):
    misspelt = tmp_path / "misspelt.yaml"
    misspelt.write_text("/**:\n  ros__parameters:\n    tracker.patients: 1\n")
    launched = robot(name, *(x.format(misspelt=misspelt, bag=table_bag) for x in arguments))
    graph.until(lambda: said in launched.output)
    assert_only_the_base_goes_on(graph, launched)


@pytest.mark.parametrize(("composed", "process"), [("true", "perception"), ("false", "tracker")])
def test_a_killed_node_starts_again(graph, robot, composed, process):
    launched, heard = robot("perception", f"composed:={composed}"), graph.listen("/objects")
    Driver(graph, DRIVERS["orbbec"], still("table", 0.2))
    for runs, how in enumerate((signal.SIGSEGV, signal.SIGTERM), 1):
        graph.until(lambda: len(heard) > 5)
        os.kill(pids(launched, process)[-1], how)
        graph.until(lambda runs=runs: len(pids(launched, process)) > runs)
        heard.clear()
    graph.until(lambda: len(heard) > 5)
    environment = Path(f"/proc/{pids(launched, process)[-1]}/environ").read_text()
    assert "config/fastdds" in environment
    assert is_running(*pids(launched, "base"))
    assert launched.stop() == 0


def test_a_launch_stops_though_the_tests_run_as_a_background_job(graph):
    usual = signal.signal(signal.SIGINT, signal.SIG_IGN)
    perception = launch(graph, "perception")
    signal.signal(signal.SIGINT, usual)
    graph.until(lambda: "running camera" in perception.output)
    assert perception.stop() == 0


INTERRUPTED = """
import signal, sys
from ament_index_python.packages import get_package_share_path
from launch import LaunchDescription
from launch.actions import IncludeLaunchDescription, RegisterEventHandler
from launch.event_handlers import OnProcessIO
from launch.launch_description_sources import PythonLaunchDescriptionSource

def interrupt(frame, event, _):
    if event == "call" and "asyncio" in frame.f_code.co_filename:
        sys.setprofile(None)
        signal.raise_signal(signal.SIGINT)

def generate_launch_description():
    file = get_package_share_path("tectum_bringup") / "launch" / "perception.launch.py"
    return LaunchDescription([
        RegisterEventHandler(OnProcessIO(on_stderr=lambda _: sys.setprofile(interrupt))),
        IncludeLaunchDescription(PythonLaunchDescriptionSource(str(file))),
    ])
"""


def test_ctrl_c_ends_a_launch_that_is_just_printing_a_line(graph, tmp_path):
    (tmp_path / "interrupted.launch.py").write_text(INTERRUPTED)
    launched = graph.start("ros2", "launch", "-n", tmp_path / "interrupted.launch.py")
    graph.until(lambda: "running camera" in launched.output)
    assert launched.popen.wait(20) == 0


DRIVER = """
import json, os
from launch import LaunchDescription
from launch.actions import DeclareLaunchArgument, LogInfo, OpaqueFunction

def tell(context):
    profiles = [os.path.basename(x) for name, x in os.environ.items() if "PROFILES_FILE" in name]
    got = [os.path.basename(__file__), profiles, context.launch_configurations]
    return [LogInfo(msg=f"driver got {json.dumps(got)}")]

def generate_launch_description():
    check = DeclareLaunchArgument("mode", default_value="good", choices=["good"])
    return LaunchDescription([check, OpaqueFunction(function=tell)])
"""
REALSENSE = ("realsense2_camera", "4.55.1", "rs_launch.py")
NO_ODOMETRY = {"camera_model": "zed2i", "publish_tf": "false", "publish_map_tf": "false"}


def install_driver(graph, prefix, package, version, file):
    for name, text in {
        f"ament_index/resource_index/packages/{package}": "",
        f"{package}/launch/{file}": DRIVER,
        f"{package}/package.xml": f"<package><version>{version}</version></package>",
    }.items():
        (prefix / "share" / name).parent.mkdir(parents=True, exist_ok=True)
        (prefix / "share" / name).write_text(text)
    graph.environment["AMENT_PREFIX_PATH"] += f":{prefix}"


@pytest.mark.parametrize(
    ("driver", "arguments", "got", "image"),
    [
        (
            REALSENSE,
            [
                "camera:=realsense",
                "robot:=r",
                "namespace:=front",
                "driver_arguments:=a:=1 b:='2 3'",
            ],
            {"ros_namespace": "/r/front", "align_depth.enable": "true", "a": "1", "b": "2 3"},
            "/r/front/camera/camera/color/image_raw",
        ),
        (
            ("zed_wrapper", "5.4.1", "zed_camera.launch.py"),
            ["camera:=zed", "robot:=r", "namespace:=front"],
            NO_ODOMETRY | {"namespace": "r/front"},
            "/r/front/zed/rgb/color/rect/image",
        ),
        (
            ("zed_wrapper", "4.1.4", "zed_camera.launch.py"),
            ["camera:=zed", "namespace:=front", "driver_arguments:=publish_tf:=true"],
            NO_ODOMETRY | {"ros_namespace": "/front", "publish_tf": "true"},
            "/front/zed/zed_node/rgb/image_rect_color",
        ),
        (
            ("depthai_ros_driver", "2.10.3", "camera.launch.py"),
            ["camera:=oak", "namespace:=front"],
            {"namespace": "front"},
            "/front/oak/rgb/image_raw",
        ),
        (("depthai_ros_driver", "3.0.0", "driver.launch.py"), ["camera:=oak"], {}, None),
        (("depthai_ros_driver_v3", "3.3.0", "driver.launch.py"), ["camera:=oak"], {}, None),
    ],
)
def test_a_preset_starts_its_driver(graph, robot, tmp_path, driver, arguments, got, image):
    install_driver(graph, tmp_path, *driver)
    graph.environment["ROS_LOCALHOST_ONLY"] = "1"
    launched = robot("perception", *arguments)
    graph.until(lambda: "base has" in launched.output)
    told = json.loads(re.search("driver got (.*)", launched.output)[1])
    assert told == [driver[2], ["fastdds_localhost.xml"], got | {"mode": "good"}]
    if image:
        graph.until(lambda: f"there is no image topic '{image}'" in launched.output)


@pytest.mark.parametrize(
    ("argument", "said"),
    [
        ("driver:=false", ""),
        ("driver_arguments:=mode:=bad", "the camera's driver cannot start: Argument"),
    ],
)
def test_tectum_and_the_robot_run_without_the_driver(graph, robot, tmp_path, argument, said):
    install_driver(graph, tmp_path, *REALSENSE)
    launched = robot("perception", "camera:=realsense", argument)
    graph.until(lambda: "running camera" in launched.output)
    assert said in launched.output
    assert "driver got" not in launched.output
    assert "base has its own and <>" in launched.output
