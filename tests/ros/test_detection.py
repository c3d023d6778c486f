import time

import pytest

from drivers import DRIVERS, Driver, still
from graph import as_records
from tectum import Memory, Plan, train
from tectum.io.ros.sensors import encode_header
from tectum.records import Header
from tectum.simulate.scenes import Simulation
from tectum_ros.messages import build, message_class

pytestmark = pytest.mark.ros


def yolo_boxes(stamp, column):
    centre = build("yolo_msgs/Pose2D", position=build("yolo_msgs/Point2D", x=column, y=120.0))
    size = build("yolo_msgs/Vector2", x=60.0, y=60.0)
    box = build("yolo_msgs/BoundingBox2D", center=centre, size=size)
    found = build("yolo_msgs/Detection", class_name="cup", score=1.0, bbox=box)
    header = encode_header(Header(stamp, "optical"), build)
    return build("yolo_msgs/DetectionArray", header=header, detections=[found])


def test_late_boxes_of_a_slow_yolo_meet_their_own_frames(graph):
    graph.node(**{"topics.detections": "/yolo/detections", "saliency.max_regions": 0})
    heard = graph.listen("/objects")
    maps = [graph.listen(f"/{x}/image", "sensor_msgs/Image") for x in ("priors", "confidence")]
    yolo = graph.probe.create_publisher(
        message_class("yolo_msgs/DetectionArray"), "/yolo/detections", 10
    )
    driver, columns, seen = Driver(graph, DRIVERS["orbbec"], still("table")), {}, set()

    def answer():
        for stamp in [x for x, at in driver.sent.items() if time.monotonic() - at > 0.45]:
            if stamp not in seen and len(seen) % 3 != 2:
                columns[stamp] = 130.0 + len(seen) % 40 / 2
                yolo.publish(yolo_boxes(stamp, columns[stamp]))
            seen.add(stamp)

    graph.probe.create_timer(0.02, answer)
    graph.until(lambda: sum(bool(x.objects) for x in heard) > 25 and all(maps))
    latest = as_records(heard[-12:])
    for frame in latest:
        (cup,) = frame.objects
        assert cup.label == "cup" and 0.7 < cup.distance < 1.6
        assert cup.bridged == (frame.header.stamp_ns not in columns)
        assert cup.bridged or cup.box[0] + 30 == columns[frame.header.stamp_ns]
    assert any(frame.objects[0].bridged for frame in latest)


def test_a_node_picks_a_detector_up_and_improves_it_in_the_background(graph, tmp_path):
    memory = Memory(tmp_path / "memory")
    node = graph.node(memory=memory.folder, self_train=True, self_train_frames=24)
    heard = graph.listen("/objects")
    Driver(graph, DRIVERS["orbbec"], still("two_objects", 0.35), 11)
    train(Simulation("two_objects", 30, 0.35), Plan("can", kind="propre", effort=0.1), memory)
    graph.until(lambda: heard and "can" in [x.label for x in heard[-1].objects])
    graph.until(lambda: "self-training: Round 1" in node.output, 180)
    assert node.stop() == 0
