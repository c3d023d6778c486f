import json
import signal
import time

import pytest
import yaml
from rclpy.parameter import Parameter
from rclpy.qos import qos_profile_sensor_data

from graph import WORKSPACE, as_records
from tectum import Config, Memory, Pipeline, open_source
from tectum.io.ros import wire
from tectum.io.ros.publishers import publishers_of
from tectum.io.ros.types import typestore
from tectum.records import Hands
from tectum_ros.messages import build, message_class
from tectum_ros.worker import Worker

pytestmark = pytest.mark.ros


def essentials(objects):
    return [(x.id, x.label, x.box, x.distance, x.learned_distance) for x in objects]


@pytest.mark.parametrize("stages", [[], list(Config.load().stages)], ids=["composed", "separate"])
def test_the_nodes_give_the_objects_of_an_offline_run(graph, tectum, drive, tmp_path, stages):
    tectum("convert", drive, tmp_path / "bag", "--frames", ":15")
    nodes = [
        graph.node(name, profile="road", stages=f"[{name}]", read_only=True) for name in stages
    ]
    nodes = nodes or [graph.node(profile="road", read_only=True)]
    heard = graph.listen("/objects")
    graph.await_nodes(len(nodes))
    # Slowly, because this is about sameness. The benchmark plays at full rate.
    graph.play(tmp_path / "bag", "--rate=0.3")
    graph.until(lambda: len(heard) == 15)
    offline = map(Pipeline("road").process, open_source(tmp_path / "bag").captures())
    for live, result in zip(as_records(heard), offline, strict=True):
        assert live.header == result.frame.header
        assert essentials(live.objects) == essentials(result.objects)
        for found, true in zip(live.objects, result.objects, strict=True):
            assert found.velocity == pytest.approx(true.velocity)
    assert [node.stop() for node in nodes] == [0] * len(nodes)
    assert not (tmp_path / "ros_home/tectum").exists()


def test_every_topic_speaks_in_its_namespace_and_learning_is_saved(
    graph, root, table_bag, tmp_path
):
    node = graph.node(
        namespace="/front", recording=table_bag, target_frame="odom", use_sim_time=True
    )
    offered = [x for t in Pipeline().outputs for x in publishers_of(t.name, t.record)]
    silent = ("/tf", "priors/image")  # there is no detector, so there are no priors to draw
    heard = {
        x.topic: graph.listen(f"/front/{x.topic}", x.type) for x in offered if x.topic not in silent
    }
    transforms = graph.listen("/tf", "tf2_msgs/TFMessage")
    clock = graph.listen("/clock", "rosgraph_msgs/Clock")
    graph.play(table_bag, "--loop")
    graph.until(lambda: all(len(messages) > 2 for messages in [*heard.values(), clock, transforms]))

    objects, boxes = heard["objects"][0], heard["objects/detections_3d"][0]
    assert objects.header.frame_id == boxes.header.frame_id == "odom"
    assert [x.bbox.center.position for x in boxes.detections] == [
        x.position for x in objects.objects
    ]
    assert heard["objects/detections_2d"][0].header.frame_id == "sim_camera"
    markers = heard["objects/markers"][0].markers
    assert markers[0].action == markers[0].DELETEALL
    assert sum(marker.type == marker.CUBE for marker in markers) == 4
    captions = [x.scale for x in markers if x.type == x.TEXT_VIEW_FACING]
    assert [0 < x.x < x.z for x in captions] == [True] * 4  # x is the width of a space
    assert "front/object_1" in {link.child_frame_id for x in transforms for link in x.transforms}
    assert 1000 <= clock[0].clock.sec <= 1004

    rviz = yaml.safe_load((root / "config/tectum.rviz").read_text())
    # RViz reads these into a variable that it never initialises.
    assert {rviz["Window Geometry"][f"Hide {x} Dock"] for x in ("Left", "Right")} == {False}
    view = rviz["Visualization Manager"]["Displays"]
    types = {x.topic: x.type.partition("/")[2] for x in [*offered, *publishers_of("hands", Hands)]}
    for display in (x for group in view for x in group.get("Displays", [group]) if "Topic" in x):
        assert display["Class"] == f"rviz_default_plugins/{types[display['Topic']['Value']]}"

    assert node.stop(signal.SIGTERM) == 0
    assert "Traceback" not in node.output
    first = Pipeline(memory=Memory(namespace="/front")).process(
        next(open_source(table_bag).captures())
    )
    assert all(x.learned_distance for x in first.objects)


def test_lifecycle_and_parameters(graph, table_bag):
    graph.node(autostart=False, **{"saliency.max_regions": 2})
    heard = graph.listen("/objects")

    def assign(name, value):
        change = [Parameter(name, value=value).to_parameter_msg()]
        return graph.call(
            "/tectum/set_parameters", "rcl_interfaces/srv/SetParameters", parameters=change
        ).results[0]

    assert (
        graph.call("/tectum/get_state", "lifecycle_msgs/srv/GetState").current_state.label
        == "unconfigured"
    )
    assert all(map(graph.transition, ("configure", "activate")))
    graph.play(table_bag, "--loop")
    graph.until(lambda: heard)
    assert len(heard[0].objects) == 2
    assert "greater than or equal to 0" in assign("saliency.max_regions", -1).reason
    assert not assign("associator.target", "size").successful
    assert assign("saliency.max_regions", 1).successful
    graph.until(lambda: len(heard[-1].objects) == 1)
    assert all(map(graph.transition, ("deactivate", "cleanup")))
    graph.until(lambda: not graph.probe.count_publishers("/objects"))
    heard.clear()
    assert all(map(graph.transition, ("configure", "activate")))
    graph.until(lambda: heard)


def test_a_worker_rides_out_a_stall_but_drops_under_overload():
    def dropped(durations, period):
        worker = Worker(time.sleep)
        for duration in durations:
            worker.offer(duration)
            time.sleep(period)
        worker.stop()
        return worker.dropped

    assert dropped([0] * 8 + [0.12] + [0] * 6, period=0.05) == 0
    assert dropped([0.03] * 60, period=0.005) > 30


@pytest.mark.parametrize(
    "name",
    [
        "tf2_msgs/msg/TFMessage",
        "vision_msgs/msg/Detection3DArray",
        "vision_msgs/msg/Detection2DArray",
        "tectum_msgs/msg/ObjectArray",
        "tectum_msgs/msg/NeuralMap",
    ],
)
def test_built_messages_are_those_of_the_bags(name):
    for topic in Pipeline().outputs:
        wire.register(topic.record)
    built = json.loads((WORKSPACE / "share" / f"{name}.json").read_text())["type_hashes"]
    assert {"type_name": name, "hash_string": typestore().hash_rihs01(name)} in built


@pytest.mark.parametrize("separate", [False, True], ids=["composed", "separate"])
def test_a_settings_file_alone_wires_learners_between_live_topics(
    graph, tectum, root, tmp_path, separate
):
    settings = root / "config/wheel.yaml"
    tectum("simulate", "wheel", tmp_path / "bag")
    tectum("run", tmp_path / "bag", "--config", settings, "--out", tmp_path, "--remember")
    for name in Config.load(file=settings).stages if separate else ():
        graph.node(name, config=settings, stages=f"[{name}]", frozen=True)
    if not separate:
        graph.node(config=settings, frozen=True)
    heard = graph.listen("/traction/surprise", "tectum_msgs/NeuralMap")
    commands = graph.probe.create_publisher(message_class("geometry_msgs/Twist"), "/cmd_vel", 10)
    joints = graph.probe.create_publisher(
        message_class("sensor_msgs/JointState"), "/joint_states", qos_profile_sensor_data
    )
    speed = [5.25]

    def drive():
        commands.publish(build("geometry_msgs/Twist", linear=build("geometry_msgs/Vector3", x=0.6)))
        joints.publish(
            build("sensor_msgs/JointState", name=["wheel"], velocity=speed, effort=[3.9])
        )

    graph.probe.create_timer(0.05, drive)
    # A map is empty until each of its signals has spoken.
    graph.until(lambda: heard and heard[-1].values and heard[-1].values[0] < 3)
    speed[0] = 8.0
    graph.until(lambda: heard[-1].values[0] > 10)
