import json

import pytest
from rosbags.highlevel import AnyReader

import tutorial
from tectum import Config, Pipeline, TectumError
from tectum.records import Frame, ObjectArray
from tectum.stages.base import OBJECTS, Settings, Stage, Topic


class Mistyped(Stage[Settings]):
    kind, standard = "mistyped", False
    reads, writes = (OBJECTS,), (Topic("echo", ObjectArray),)

    def process(self, frame: Frame) -> tuple[ObjectArray]:
        return (ObjectArray(frame.header),)


class Escaping(Stage[Settings]):
    kind, standard = "escaping", False
    reads, writes = (OBJECTS,), (Topic("../echo", ObjectArray),)

    def process(self, found):
        return (found,)


def lines(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def test_the_tutorials_stage_runs_from_its_own_package(tmp_path):
    assert "reach           reach\n" in tutorial.follow_offline(tmp_path)
    reachable, objects = (lines(tmp_path / f"out/{x}.jsonl") for x in ("reachable", "objects"))
    assert len(reachable) == 5
    for line, frame in zip(reachable, objects, strict=True):
        near = {x["id"]: x["distance"] for x in frame["objects"] if x["distance"] < 1.1}
        assert 0 < len(near) < 4
        assert (line["ids"], line["nearest"]) == ([*near], pytest.approx(min(near.values())))

    tutorial.shell(tmp_path, "tectum run table --out with --bag bag --set reach.metres=0.1")
    with AnyReader([tmp_path / "bag"]) as bag:
        (topic,) = (x for x in bag.connections if x.topic == "/reachable")
        assert (topic.msgtype, topic.msgcount) == ("reach_msgs/msg/Reachable", 5)
    assert lines(tmp_path / "with/reachable.jsonl")[0]["nearest"] is None
    tutorial.shell(tmp_path, "tectum run table --out without")
    assert not (tmp_path / "without/reachable.jsonl").exists()


@pytest.mark.parametrize(
    ("target", "said"), [("absent:Stage", "cannot load the stage"), ("json:loads", "is no Stage")]
)
def test_a_broken_package_is_named_and_harms_no_other_run(tmp_path, monkeypatch, target, said):
    (tmp_path / "odd-1.dist-info").mkdir()
    (tmp_path / "odd-1.dist-info/METADATA").write_text("Name: odd\nVersion: 1\n")
    (tmp_path / "odd-1.dist-info/entry_points.txt").write_text(f"[tectum.stages]\nodd = {target}\n")
    monkeypatch.syspath_prepend(tmp_path)
    assert "odd" not in Config.load().stages
    with pytest.raises(TectumError, match=said):
        Config.load(overrides={"odd.size": 1})


@pytest.mark.parametrize(
    ("kind", "said"), [("mistyped", "Frame where 'objects'"), ("escaping", "cannot name a topic")]
)
def test_a_stage_that_disagrees_with_its_topics_is_refused(kind, said):
    with pytest.raises(TectumError, match=said):
        Pipeline(Config.load(overrides={"mine.stage": kind}))


def test_tectums_own_records_need_no_package(tectum, tmp_path):
    assert "need no package" in tectum("stages", "messages", "depth", "--out", tmp_path, fails=True)
