from dataclasses import replace

import pytest

from drivers import DRIVERS, Driver, still
from tectum import Memory

pytestmark = pytest.mark.ros


def test_depth_in_another_unit_is_named_until_its_scale_is_given_and_learning_can_be_reset(
    graph, tmp_path
):
    table = still("table")
    Driver(graph, DRIVERS["zed"], replace(table, depth=1000 * table.depth))
    statuses = graph.listen("/diagnostics", "diagnostic_msgs/DiagnosticArray")
    wrong, right = graph.listen("/wrong/objects"), graph.listen("/right/objects")
    camera = {"topics.image": DRIVERS["zed"][0].topic, "memory": tmp_path, "save_interval": 0.2}
    graph.node(namespace="/wrong", **camera)
    graph.node(namespace="/right", depth_scale=0.001, **camera)
    graph.until(lambda: len(wrong) > 40 and Memory(tmp_path).learnt())

    latest = {x.status[0].name: x.status[0].message for x in statuses}
    assert "another unit" in latest["/wrong/tectum"]
    assert latest["/right/tectum"] == "running"
    assert not any(x.distance > 0 for message in wrong for x in message.objects)
    assert [0.8 < x.distance < 1.3 for x in right[-1].objects] == [True] * 4
    assert Memory(tmp_path).learnt() == [("/right", "associator")]

    graph.until(lambda: right[-1].objects[0].learned_distance > 0)
    seen = len(right)
    assert graph.call("/right/reset", "tectum_msgs/srv/Reset", stage="associator").success
    graph.until(lambda: any(not x.objects[0].learned_distance > 0 for x in right[seen:]))
    assert "no stage" in graph.call("/right/reset", "tectum_msgs/srv/Reset", stage="nope").message
