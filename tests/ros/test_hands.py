from dataclasses import replace

import pytest

from drivers import Driver, Stream
from tectum.simulate.hand import HandSimulation

pytestmark = pytest.mark.ros
TEACH = "tectum_msgs/action/Teach"


def test_a_posture_is_taught_told_once_and_seen_by_the_sensor_that_is_left(graph):
    node = graph.node(profile="hands", **{"topics.second": "/side/depth/image_raw"})
    frames = graph.listen("/hands", "tectum_msgs/Hands")
    events = graph.listen("/hands/events", "tectum_msgs/HandEvent")
    markers = graph.listen("/hands/markers", "visualization_msgs/MarkerArray")
    capture = next(HandSimulation(("five",)).captures())
    front = Driver(graph, [Stream("depth", "/front/depth/image_raw", "16UC1")], capture, 15)
    side = [Stream("depth", "/side/depth/image_raw", "32FC1", frame="side")]
    Driver(graph, side, replace(capture, depth=capture.second), 15)
    graph.until(lambda: markers and frames and len(frames[-1].hands) == 2)
    assert frames[-1].posture == "unknown" and markers[-1].markers[1].scale.z == 0.9

    assert (
        "hardly moved" in graph.act("/hands/teach", TEACH, label="x", target=5, seconds=0.5).message
    )
    assert graph.act("/hands/teach", TEACH, label="stop", seconds=0.7).success
    graph.until(lambda: events)
    assert graph.call("/hands/list", "tectum_msgs/srv/ListObjects").labels == ["stop"]
    front.close()
    frames.clear()
    graph.until(lambda: sum([hand.sensor for hand in x.hands] == [1] for x in frames) > 10)
    assert frames[-1].posture == "stop"
    assert [(x.kind, x.label) for x in events] == [("posture", "stop")]
    assert node.stop() == 0 and "Traceback" not in node.output
