import json

import numpy as np
import pytest

from tectum import Config, Pipeline, TectumError
from tectum.io.ros import sensors
from tectum.io.ros.signals import Sampler, read_field
from tectum.io.ros.types import build
from tectum.records import Header, Reading, Readings, Signal
from tectum.simulate.scenes import Simulation
from tectum.simulate.wheel import SLIPS

JOINTS = build("sensor_msgs/JointState", name=["knee", "hip"], position=[0.5, 1.5])


def twist(x):
    return build(
        "geometry_msgs/Twist", linear=sensors.encode_components("Vector3", (x, 2, 3), build)
    )


def test_fields_are_read_by_path_index_and_joint_name():
    assert read_field(twist(1), "linear") == (1, 2, 3)
    assert [read_field(JOINTS, x) for x in ("position", "position[0]", "position[hip]")] == [
        (0.5, 1.5),
        (0.5,),
        (1.5,),
    ]
    for path, remedy in [
        ("postion", "'position'"),
        ("position[hipp]", "'hip'"),
        ("position[2]", "index"),
        ("name", "numeric"),
        ("__class__", "choose"),
    ]:
        with pytest.raises(TectumError, match=remedy):
            read_field(JOINTS, path)


def test_signals_are_held_delayed_and_go_stale():
    sampler = Sampler(
        [Signal("joints", "position"), Signal("cmd", "linear.x", delay=0.2, max_age=0.5)]
    )
    heard = []
    for tenths in range(12):
        if tenths < 3:
            assert sampler.add("cmd", twist(tenths), tenths * 10**8) is None
        heard.append(sampler.add("joints", JOINTS, tenths * 10**8).readings[1].values)
    assert heard == [(), (), (0,), (1,), *[(2,)] * 6, (), ()]


def test_a_slipping_wheel_shows_as_surprise_at_once_after_a_restart_too(tectum, root, tmp_path):
    tectum("simulate", "wheel", tmp_path / "bag")
    run = ["run", tmp_path / "bag", "--config", root / "config/wheel.yaml", "--out", tmp_path]

    def trace(name):
        lines = map(json.loads, (tmp_path / "maps.jsonl").read_text().splitlines())
        return np.array([line[name][0] for line in lines], float)

    tectum(*run, "--frames", ":800", "--remember")
    tectum(*run, "--frames", "800:", "--bag", tmp_path / "results")
    slipping = np.isin(np.arange(800, 1200), [index for slip in SLIPS for index in slip])
    assert (
        trace("traction/surprise")[slipping].min()
        > 10
        > 1.5 * trace("traction/surprise")[~slipping].max()
    )
    assert np.nanmax(trace("slip/activity")) > 10
    assert np.abs(trace("inverse/command") - trace("maps/command"))[~slipping].mean() < 0.04
    assert "no topic /cmd" in tectum(
        *run,
        "--set",
        "encoder.signals={a: {topic: cmd, field: x, kind: angle}, "
        "b: {topic: cmd, field: y, kind: angle}}",
        "--set",
        "traction.inputs=inverse/a",
        "--set",
        "traction.target=a",
        "--set",
        "inverse.inputs=b",
        "--set",
        "inverse.target=a",
        fails=True,
    )


def test_vectors_angles_classes_and_sheets_can_all_be_wired():
    signals = {
        "arm": {"topic": "a", "field": "x", "low": -1, "high": 1},
        "heading": {"topic": "a", "field": "y", "kind": "angle"},
        "side": {"topic": "a", "field": "z", "kind": "classes"},
    }
    stages = {
        "turn": {
            "stage": "propre",
            "inputs": ["arm", "side"],
            "target": "heading",
            "shape": [5, 5],
        },
        "sort": {"stage": "propre", "inputs": ["heading"], "target": "side", "shape": [3, 3]},
        "back": {"stage": "propre", "inputs": ["heading"], "target": "arm", "shape": [4, 4]},
        "above": {"stage": "propre", "inputs": ["turn/activity"], "shape": [2, 2]},
        "link": {"stage": "associator", "inputs": ["arm", "side"], "target": "heading"},
        **{f"calm_{x}": {"stage": "field", "input": x} for x in signals},
    }
    overrides = {f"{name}.{key}": value for name, x in stages.items() for key, value in x.items()}
    pipeline = Pipeline(Config.load(overrides=overrides | {"encoder.signals": signals}))

    def step(*values):
        readings = tuple(map(Reading, pipeline.signals, values))
        return pipeline.process(Readings(Header(0, ""), readings)).records

    assert not step((), (), ())["turn/prediction"].activity.size
    for angle in [*np.random.default_rng(0).uniform(-np.pi, np.pi, 300), *[3.0] * 8]:
        records = step(
            (0.9 * np.cos(angle), 0.9 * np.sin(angle)), (angle,), (float(abs(angle) > 2),)
        )
    assert records["turn/prediction"].values == pytest.approx([3.0], abs=0.1)
    assert records["back/prediction"].values == pytest.approx([-0.89, 0.13], abs=0.1)
    assert records["calm_heading/activity"].values == pytest.approx([3.0], abs=0.1)
    for name in ("sort/prediction", "calm_side/activity"):
        assert records[name].axis.labels[records[name].activity.argmax()] == "1"
    assert records["above/novelty"].values[0] < 0.5
    assert step((0.0, 0.0), (0.0,), (5.0,))["turn/novelty"].values[0] > 0.8


def test_propre_learns_from_objects_maps_too():
    overrides = {
        "p.stage": "propre",
        "p.inputs": "size aspect",
        "p.target": "distance",
        "f.stage": "field",
        "f.input": "p/activity",
    }
    *_, result = map(
        Pipeline(Config.load(overrides=overrides)).process, Simulation("table", 12, 0.5).captures()
    )
    assert result.records["p/prediction"].values == pytest.approx(
        [x.distance for x in result.objects], abs=0.06
    )
    assert result.records["f/activity"].activity.shape == (4, 10, 10)
