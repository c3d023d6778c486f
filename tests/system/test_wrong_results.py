"""What is near is found, what is meant is taught, and what is learnt is not spoilt."""

import os
import sqlite3
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest

import table
from tectum import Config, Memory, Pipeline, Plan, Teacher, TectumError, open_source, train
from tectum.geometry.boxes import as_array, iou
from tectum.geometry.transforms import rotation_of
from tectum.io.ros.recording import record_capture, write_bag
from tectum.records import Camera, Header, Object
from tectum.simulate.render import Body, camera_pose
from tectum.simulate.scenes import BLUE, KINECT, SCENES, WOOD, Scene, Simulation
from tectum.workflows.teach import Framing

CLASSIC = {"recognizer.cues": ("colour", "size")}


def test_the_car_straight_ahead_has_a_box(data):
    pipeline = Pipeline("road")
    for result in map(pipeline.process, open_source(data.parent / "cases/lead_car").captures()):
        car = as_array([(527, 200, 790, 375)])  # model-labelled
        overlap = iou(car, as_array([x.box for x in result.objects]))[0]
        assert overlap.max() > 0.6
        assert result.objects[overlap.argmax()].distance == pytest.approx(4.2, abs=0.1)


@pytest.mark.parametrize(
    ("profile", "size", "distance"),
    [
        ("road", (4.2, 1.8, 1.45), 1.5),
        ("road", (4.2, 1.8, 1.45), 3.3),
        ("road", (10, 2.5, 3.95), 1.5),
        ("road", (10, 2.5, 3.95), 14),
        ("road", (2.5, 12, 3.2), 4.2),
        ("road", (2.5, 12, 3.2), 7),
        ("road", (0.3, 0.4, 1.1), 2.5),
        ("indoor", (0.07, 0.07, 0.12), 0.25),
        ("indoor", (0.2, 0.3, 0.35), 0.35),
        ("indoor", (0.4, 0.6, 0.6), 0.35),
    ],
)
def test_nothing_vanishes_for_being_near_cut_off_or_large(profile, size, distance):
    bodies = [Body("thing", size, (distance + size[0] / 2, 0, 0), BLUE, grain=0.03)]
    camera, pose = KINECT, camera_pose((0, 0, 0.3), 0, 0.2)
    if profile == "road":
        camera, pose = Camera(960, 320, 600, 600, 479.5, 139.5, 0.54), camera_pose((0, 0, 1.65))
        bodies += [Body(None, (2e3, 1, 7), (0, side, 0), WOOD, grain=0.15) for side in (-11, 11)]
    capture, truth = Simulation(Scene(camera, lambda _: (pose, bodies), 1, profile, 0.06)).observe(
        0
    )
    found = Pipeline(Config.load(profile, overrides={"saliency.max_regions": 1})).process(capture)
    (true,), (nearest,) = truth.objects, found.objects
    assert iou(as_array([true.box]), as_array([nearest.box])) > 0.5
    assert nearest.distance == pytest.approx(true.distance, rel=0.05)


@pytest.mark.parametrize("pixel", [None, (160, 100)])
@pytest.mark.parametrize("readings", [True, False])
def test_what_is_behind_a_held_thing_is_not_taught(tmp_path, pixel, readings):
    def held(seconds):
        pose, bodies = SCENES["table"].at(seconds)
        mug = Body("mug", (0.06, 0.06, 0.08), (-0.45, 0, 0.94), BLUE, round=True)
        return pose, bodies + [mug] * (seconds < 0.15)

    with write_bag(tmp_path / "bag") as bag:
        for x in Simulation(Scene(KINECT, held, 3), scale=0.5).captures():
            too_near = x.depth < (0 if readings else 0.7)
            bag.write(record_capture(replace(x, depth=np.where(too_near, np.nan, x.depth))))
    teacher = Teacher(tmp_path / "memory", Config.load(overrides=CLASSIC))
    try:
        ((_, views),) = teacher.read([tmp_path / "bag"], Framing(pixel))
    except TectumError as error:
        assert "put it on a table" in str(error)
    else:
        assert not readings and views[0].points is None  # the mug itself, as a hole in the depth


def test_a_bridged_object_stands_still_in_odom_while_the_camera_turns():
    pipeline, axes = Pipeline(Config.load(overrides={"saliency.max_regions": 0})), []
    simulation = Simulation("table", 12, 0.5)
    for index in range(12):
        capture, truth = simulation.observe(index)
        boxes = (Object(truth.objects[1].box, "carton", 0.95),) * (index < 9)
        given = replace(capture, detections=boxes, target_frame="odom", to_target=capture.pose)
        axes += [(x.bridged, rotation_of(x.orientation)) for x in pipeline.process(given).objects]
    assert axes[9][0]
    for _, turn in axes[9:]:
        assert turn == pytest.approx(axes[8][1], abs=1e-6)


def watch(pipeline, frames, factor=1.0):
    """The learnt distances in the last frame."""
    for number in frames:
        capture = table.captures()[number % 4]
        header = Header(number * 10**8, "sim_camera")
        result = pipeline.process(replace(capture, header=header, depth=factor * capture.depth))
    return [x.learned_distance for x in sorted(result.objects, key=lambda x: x.box)]


def taught_pipeline(memory):
    pipeline = Pipeline(Config.load(overrides=CLASSIC), memory)
    first = pipeline.process(table.captures()[0])
    for number, found in enumerate(sorted(first.objects, key=lambda x: x.box)):
        pipeline.teach(f"thing {number}", first.frame, found)
    return pipeline


@pytest.mark.parametrize("taught", [True, False])
def test_depth_at_twice_its_value_spoils_nothing(tmp_path, caplog, taught):
    pipeline = taught_pipeline(tmp_path) if taught else Pipeline(memory=tmp_path)
    before = watch(pipeline, range(28))
    watch(pipeline, range(28, 56), factor=2.0)
    assert "2.0 times the learnt ones" in pipeline.problems[0]
    assert "memory reset associator" in caplog.text
    assert watch(pipeline, range(56, 60)) == pytest.approx(before, abs=0.03)
    assert not pipeline.problems


def test_reset_clears_what_a_stage_learnt_and_keeps_what_was_taught(tectum, tmp_path):
    pipeline = taught_pipeline(tmp_path)
    assert all(watch(pipeline, range(8)))
    pipeline.save()
    resetting = ("memory", "reset", "associator", "--memory", tmp_path)
    assert "another process is saving" in tectum(*resetting, fails=True)
    pipeline.memory.close()
    tectum(*resetting)
    assert "saved nothing" in tectum(*resetting, fails=True)
    assert not any(watch(Pipeline(pipeline.config, tmp_path), [0]))
    assert len(Memory(tmp_path).taught()) == 4
    pipeline.reset("associator")
    assert not any(watch(pipeline, [8]))


@pytest.mark.parametrize("running", [True, False])
def test_forgetting_takes_the_learnt_distance_along(tmp_path, running):
    pipeline = taught_pipeline(tmp_path)
    before = watch(pipeline, range(8))
    pipeline.save()
    Memory(tmp_path).forget("thing 1")
    if running:
        pipeline.save()
    again = Pipeline(Config.load(overrides=CLASSIC, frozen=True), tmp_path)
    first = again.process(table.captures()[0])
    again.teach("thing 1", first.frame, sorted(first.objects, key=lambda x: x.box)[1])
    after = watch(again, range(4))
    assert after.pop(1) is None
    assert after == pytest.approx(before[:1] + before[2:], abs=0.02)


def test_what_was_learnt_for_a_while_is_saved(tmp_path):
    pipeline = Pipeline(Config.load(frozen=True), tmp_path)
    for learn in (True, False):
        pipeline.change({"associator.learn": learn})
        watch(pipeline, range(4))
    pipeline.save()
    assert pipeline.memory.learnt() == [("/", "associator")]


def test_things_of_one_name_are_joined_only_on_request(tectum, tmp_path):
    ours, theirs = (taught_pipeline(tmp_path / name).memory for name in "ab")
    for command in (("merge", theirs.folder), ("rename", "thing 0", "thing 1")):
        before = dict(ours.taught())
        assert "--join" in tectum("memory", *command, "--memory", ours.folder, fails=True)
        assert ours.taught() == before
        tectum("memory", *command, "--memory", ours.folder, "--join")
    assert list(ours.taught().values()).count("thing 1") == 4


def test_sqlites_statistics_are_no_damage(tmp_path):
    taught_pipeline(tmp_path).memory.close()
    with closing(sqlite3.connect(tmp_path / "memory.sqlite")) as database:
        database.executescript("ANALYZE; VACUUM")
    assert len(Memory(tmp_path).taught()) == 4


def test_training_finds_a_read_only_memory_first(tmp_path, table_bag):
    """/proc refuses even root."""
    read_only = "/proc/tectum" if os.geteuid() == 0 else "/tectum"
    with pytest.raises(TectumError, match="cannot use the memory"):
        train(open_source(table_bag), Plan("no such class"), read_only)
    taught_pipeline(tmp_path).memory.close()
    with (tmp_path / "memory.sqlite").open("r+b") as file:
        file.seek(18)
        file.write(b"\x03")  # a write version from the future makes SQLite read only
    with pytest.raises(TectumError, match="readonly"):
        train(open_source(table_bag), Plan("no such class"), tmp_path)
