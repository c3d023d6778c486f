import signal

import pytest

import table
from drivers import DRIVERS, Driver
from models.exports import cup_export
from tectum import Config

pytestmark = pytest.mark.ros
TEACH, FIND = "tectum_msgs/action/Teach", "tectum_msgs/action/Find"
PLAIN_CUES = {"recognizer.cues": "[colour,size]"}


def place_of(found):
    return found.position.x, found.position.y, found.position.z


def test_find_takes_a_category_or_a_taught_name(graph, tmp_path):
    model = cup_export(tmp_path / "cup.onnx", table.carton().box, table.CAMERA)
    graph.node(**{"categories.model": model} | PLAIN_CUES)
    Driver(graph, DRIVERS["orbbec"], table.captures()[0])
    (cup,) = graph.act("/find", FIND, label="cup", timeout=60.0).found.objects
    assert place_of(cup) == pytest.approx(table.carton().position, abs=0.03)
    assert graph.act("/teach", TEACH, label="my mug", target=1, id=cup.id, seconds=0.5).success
    for label in ("my mug", "cup"):
        (mug,) = graph.act("/find", FIND, label=label, timeout=20.0).found.objects
        assert (mug.id, mug.label, mug.category) == (cup.id, "my mug", "cup")


def test_no_name_passes_to_another_object_when_the_tracker_starts_again(graph):
    stages = list(Config.load().stages)
    nodes = {name: graph.node(name, stages=f"[{name}]", **PLAIN_CUES) for name in stages}
    heard = graph.listen("/objects")
    Driver(graph, DRIVERS["orbbec"], table.captures()[0])
    graph.until(lambda: heard)
    carton = max(heard[-1].objects, key=lambda x: x.box[3] - x.box[1])
    assert graph.act("/teach", TEACH, label="carton", target=1, id=carton.id, seconds=0.5).success
    before = {x.id for x in heard[-1].objects}
    nodes["tracker"].stop(signal.SIGKILL)
    graph.node("tracker", stages="[tracker]")
    graph.until(lambda: {x.id for x in heard[-1].objects}.isdisjoint(before))
    (found,) = graph.act("/find", FIND, label="carton", timeout=30.0).found.objects
    named = [found, *(x for message in heard for x in message.objects if x.label == "carton")]
    assert all(place_of(x) == pytest.approx(place_of(carton), abs=0.02) for x in named)
