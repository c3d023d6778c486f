from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit

from tectum import Config, Pipeline, SourceOptions, open_source
from tectum.evaluate.classes import rankings
from tectum.geometry.boxes import as_array, iou
from tectum.geometry.free_area import free_area
from tectum.records import Camera, Capture, Header, Object, Support
from tectum.simulate.render import Body, camera_pose, render
from tectum.simulate.scenes import Simulation
from tectum.vision.context.particles import BoxFilter
from tectum.vision.context.scores import ScoreScale

RATE = 20
IMAGE = np.zeros((480, 640, 3), np.uint8)


def run(frames, memory=None, first=0, **settings):
    overrides = {"saliency.max_regions": 0} | {
        k.replace("_", ".", 1): x for k, x in settings.items()
    }
    pipeline = Pipeline(Config.load("road", overrides=overrides), memory)
    headers = (Header(n * 10**9 // RATE, "camera") for n in range(first, first + len(frames)))
    captures = (
        Capture(h, IMAGE, detections=tuple(x)) for h, x in zip(headers, frames, strict=True)
    )
    return [pipeline.process(capture).objects for capture in captures], pipeline


def walker(column, score=0.9, foot=300.0, height=100.0):
    return Object((column, foot - height, column + 0.4 * height, foot), "person", score)


def test_a_miss_is_bridged_where_the_object_went_and_marked():
    frames = [[walker(100 + 4 * n)] for n in range(40)]
    frames[30:34] = [[]] * 4
    found, _ = run(frames)
    assert {x.id for objects in found for x in objects} == {1}
    assert [n for n, (x,) in enumerate(found) if x.bridged] == [30, 31, 32, 33]
    assert found[33][0].box == pytest.approx(walker(232).box, abs=1.5)
    assert not any(run(frames, context_dynamic=0)[0][30:34])


@pytest.mark.parametrize("strength", [1, 3])
def test_no_ghost_outlives_half_a_second(strength):
    frames = [[walker(100 + 4 * n, 0.999)] for n in range(40)] + [[]] * 20
    found, _ = run(frames, locator_min_score=0, context_dynamic=strength)
    assert found[41] and not any(found[40 + RATE // 2 :])


def test_the_prior_does_not_feed_on_what_it_raised():
    """The object leaves, and the detector's noise stays in its place."""
    found, _ = run([[walker(100, 0.99 if n < 40 else 0.1)] for n in range(80)], context_dynamic=3)
    assert found[41] and not any(found[40 + RATE // 2 :])


def test_an_object_that_turns_round_leaves_nothing_behind():
    frames = [[walker(300 - 8 * abs(n - 25), 0.8)] for n in range(50)]
    found, _ = run(frames, locator_min_score=0)
    for objects, (true,) in list(zip(found, frames, strict=True))[25 + RATE // 2 :]:
        assert iou(as_array([x.box for x in objects]), as_array([true.box])).min() > 0.7


def test_a_flicker_is_not_bridged_and_a_dip_is_raised():
    frames = [[walker(100, 0.35 if n == 30 else 0.9)] for n in range(32)]
    frames[10].append(walker(400, 0.7))
    found, _ = run(frames, context_static=0)
    assert [len(x) for x in found] == [2 if n == 10 else 1 for n in range(32)]
    assert found[30][0].raw_score == pytest.approx(0.35) and found[30][0].score > 0.6


def crowd(frames):
    """People whose height follows their row, as on level ground."""
    feet = (220.0, 280.0, 340.0, 400.0)
    return [
        [walker(40 + 120 * k + n % 100, 0.9, foot, (foot - 120) / 2) for k, foot in enumerate(feet)]
        for n in range(frames)
    ]


def test_steady_tracks_teach_perspective_to_this_camera_alone(tmp_path):
    _, pipeline = run(crowd(200), tmp_path)
    pipeline.save()
    pipeline.memory.close()
    probes = [walker(300, 0.5, 250, 65), walker(500, 0.5, 250, 200)]
    (found,), pipeline = run([probes], tmp_path, locator_min_score=0)
    assert found[0].score > 0.6 and found[1].score < 0.3
    other = Capture(Header(0, "another"), IMAGE, detections=tuple(probes))
    assert [x.score for x in pipeline.process(other).objects] == pytest.approx([0.5, 0.5])


@given(st.lists(st.lists(st.floats(-1e6, 1e6), min_size=1, max_size=5), max_size=5))
def test_scores_on_any_scale_keep_their_order(frames):
    scale = ScoreScale()
    for scores in map(np.sort, frames):
        logits = scale.logits(scores)
        assert np.isfinite(logits).all() and (np.diff(logits) >= 0).all()


def test_the_particle_filter_halves_the_noise_and_finds_the_speed():
    random = np.random.default_rng(0)
    true = np.array([0.0, 0, 40, 100]) + np.arange(200)[:, None] * (3, 0, 3, 0)
    seen = true + random.normal(0, 2.5, true.shape)
    tracked, boxes, drifts = BoxFilter(seen[0], random), [], []
    for box in seen[1:]:
        tracked.update(1 / 30, tracked.box, box, 1.0)
        boxes.append(tracked.box)
        drifts.append(tracked.drift)
    assert np.std(boxes[50:] - true[51:]) < 0.5 * np.std(seen - true)
    assert np.mean(drifts[50:], axis=0) == pytest.approx((90, 0, 90, 0), abs=4)


def test_given_boxes_come_out_with_distance_also_when_bridged():
    street, pipeline = Simulation("street", 12, 0.5), Pipeline("road")
    pipeline.change({"saliency.max_regions": 0})
    for index in range(12):
        capture, truth = street.observe(index)
        ahead = truth.objects[0]
        given = () if index == 11 else (Object(ahead.box, "car", 80.0),)
        (found,) = pipeline.process(replace(capture, detections=given)).objects
        assert found.distance == pytest.approx(ahead.distance, rel=0.05)
    assert found.bridged


@pytest.mark.parametrize(
    ("folder", "sequence", "file", "label", "gain"),
    [
        ("mot/MOT16-09", None, "det/det.txt", "person", 5),
        ("kitti_tracking", "0005", "detections/rrc/Car", "car", -0.3),
        ("kitti_tracking", "0005", "detections/pointrcnn/Car/0005.txt.gz", "car", -0.3),
    ],
)
def test_public_detections_gain_without_a_look_ahead(data, folder, sequence, file, label, gain):
    path = data / "road" / folder
    source = open_source(path, SourceOptions(sequence, detections=str(path / file)))
    config = Config.load("road", overrides={"locator.min_score": 0})
    whole, start = (
        [(x.index, pipeline.process(x).objects) for x in source.captures(0, end)]
        for pipeline, end in ((Pipeline(config), 290), (Pipeline(config), 30))
    )
    assert whole[:30] == start
    given, truth = [(x.index, x.detections) for x in source.captures(0, 290)], source.annotations()
    before, after = (rankings(x, truth)[label].average_precision() for x in (given, whole))
    assert after > before + gain


def test_the_free_area_stops_before_a_car_where_the_road_falls_away():
    camera = Camera(320, 160, 300, 300, 159.5, 59.5)
    car = Body("car", (4, 2, 1.5), (14, 0, 0), (0,) * 3)
    _, metres, owner = render([car], camera, camera_pose((0, 0, 1.6)), 0.1)
    free = free_area(metres, camera, Support((0, -1, 0), 1.45), 0.2, 30) > 0
    assert not free[owner == 0].any()
    assert free[metres < 10].all() and free[(metres < 29) & (np.arange(320) < 100)].all()


@pytest.mark.parametrize("stray", [1.01, -0.02, 87.0])
def test_one_stray_score_changes_no_other(stray):
    scale = ScoreScale()
    assert expit(scale.logits(np.array([stray]))) == pytest.approx(float(stray > 0), abs=1e-6)
    assert expit(scale.logits(np.array([0.1, 0.9]))) == pytest.approx([0.1, 0.9])
