"""What a node says and answers when it is set up wrongly, fails or is stopped."""

import signal

import pytest
import yaml
from rclpy.qos import DurabilityPolicy, QoSProfile

from drivers import DRIVERS, Driver, still
from graph import PROGRAMS
from tectum import Memory, Pipeline
from tectum.geometry.transforms import from_quaternion
from tectum.io.ros.sensors import encode_tf
from tectum.records import Header
from tectum_ros.exit_status import BAD_INPUT, CRASHED
from tectum_ros.messages import build
from tectum_ros.params_files import misaddressed

pytestmark = pytest.mark.ros
FIND, TEACH = "tectum_msgs/action/Find", "tectum_msgs/action/Teach"


@pytest.mark.parametrize(
    ("argument", "said"),
    [
        ("tracker.patients:=1", "there is no setting 'tracker.patients'; did you mean 'patience'?"),
        ("read_onyl:=true", "there is no parameter 'read_onyl'; did you mean 'read_only'?"),
        ("topics.imag:=x", "there is no parameter 'topics.imag'; did you mean 'topics.image'?"),
    ],
)
def test_a_misspelt_parameter_ends_the_node_with_one_line(graph, argument, said):
    node = graph.start(PROGRAMS / "perception", "--ros-args", "-p", argument)
    graph.until(lambda: node.ended)
    assert (node.stop(), node.output) == (BAD_INPUT, f"error: {said}\n")


def test_a_damaged_params_file_is_bad_input(graph, tmp_path):
    (tmp_path / "params.yaml").write_text("profile: road\n")
    node = graph.start(
        PROGRAMS / "perception", "--ros-args", "--params-file", tmp_path / "params.yaml"
    )
    graph.until(lambda: node.ended)
    assert node.stop() == BAD_INPUT
    assert "ros__parameters" in node.output.partition("error: ROS cannot start")[2]
    assert "Traceback" not in node.output


@pytest.mark.parametrize(("method", "status"), [("__init__", BAD_INPUT), ("publish", CRASHED)])
def test_an_error_is_named_and_is_a_crash_only_once_the_node_runs(graph, method, status):
    program = (
        "from tectum_ros.tools import programs; from tectum_ros.outputs import diagnostics;"
        f"diagnostics.Diagnostics.{method} = lambda *_: open('/absent/file');"
        "programs.perception()"
    )
    node = graph.start("python", "-c", program, "--ros-args", "-p", "stages:=[camera]")
    graph.until(lambda: node.ended)
    assert (node.stop(), "/absent/file" in node.output) == (status, True)


@pytest.mark.parametrize(
    ("names", "node", "siblings", "ignored"),
    [
        (["perception"], "/tectum", [], "/perception"),
        (["/**", "tectum"], "/wrist/tectum", [], "/tectum"),
        (["tectum"], "/camera", ["/camera", "/tracker"], "/tectum"),
        (["/*/tectum"], "/tectum", [], "/*/tectum"),
        (["tracker"], "/camera", ["/camera", "/tracker"], None),
        (["/**/tectum", "amcl"], "/robot/wrist/tectum", [], None),
        (["/head/tectum", "wrist/tectum"], "/wrist/tectum", [], None),
        (["/**"], "/tectum", [], None),
    ],
)
def test_which_params_files_miss_their_node(tmp_path, names, node, siblings, ignored):
    file = tmp_path / "params.yaml"
    file.write_text(yaml.dump({name: {"ros__parameters": {"profile": "road"}} for name in names}))
    warnings = misaddressed(["--ros-args", "--params-file", str(file)], node, siblings)
    expected = [f"the entries of {file} for {ignored}"] if ignored else []
    assert [x.partition(" are ignored")[0] for x in warnings] == expected


def test_failures_give_their_reason_and_every_goal_its_result(graph, tmp_path):
    params = tmp_path / "params.yaml"
    params.write_text("wrist:\n  tectum:\n    ros__parameters:\n      profile: road\n")
    rival = Pipeline(memory=Memory())
    rival.claim_memory()
    by_itself = graph.node("by_itself")
    node = graph.node("tectum", "/", None, "--params-file", params, autostart=False, wheels=4)
    assert not graph.transition("configure")
    assert "cannot configure: another process is saving" in node.output
    assert "for /wrist/tectum are ignored, as this node is /tectum" in node.output
    assert "the parameter 'wheels' is not Tectum's" in node.output
    graph.until(lambda: by_itself.ended)
    assert by_itself.output.startswith("error: another process is saving")
    assert by_itself.output.count("\n") == 1

    def answer_to_find(*transitions):
        def meanwhile():
            assert all(map(graph.transition, transitions))

        return graph.act("/find", FIND, meanwhile=meanwhile, label="cup", timeout=60.0).message

    rival.memory.close()
    assert graph.transition("configure")
    assert "not active" in answer_to_find()
    assert graph.transition("activate")
    assert "deactivated or stopped" in answer_to_find("deactivate", "cleanup")
    graph.until(lambda: not graph.probe.count_publishers("/find/_action/status"))
    assert all(map(graph.transition, ("configure", "activate")))
    assert "deactivated or stopped" in answer_to_find("shutdown")
    assert (node.stop(), "Traceback" in node.output) == (0, False)


def test_find_answers_only_in_the_target_frame_and_ctrl_c_ends_a_goal(graph):
    node, heard = graph.node(target_frame="base", read_only=True), graph.listen("/objects")
    streams = DRIVERS["orbbec"]
    Driver(graph, streams, still("table"))
    graph.until(lambda: heard)
    assert graph.act("/teach", TEACH, label="cup", id=heard[-1].objects[0].id, seconds=0.5).success
    graph.until(lambda: "cup" in [x.label for x in heard[-1].objects])
    answer = graph.act("/find", FIND, label="cup", timeout=1.5)
    assert "TF does not reach 'base' from 'optical'" in answer.message
    assert not answer.success

    mount = from_quaternion((-0.5, 0.5, -0.5, 0.5), (0, 0, 1))
    link = encode_tf({streams[0].frame: mount}, Header(0, "base"), build)
    latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
    graph.probe.create_publisher(type(link), "/tf_static", latched).publish(link)
    assert graph.act("/find", FIND, label="cup", timeout=20.0).found.header.frame_id == "base"

    def interrupt():
        node.popen.send_signal(signal.SIGINT)

    answer = graph.act("/find", FIND, meanwhile=interrupt, label="cat", timeout=60.0)
    assert "deactivated or stopped" in answer.message
    assert node.popen.wait(20) == 0
