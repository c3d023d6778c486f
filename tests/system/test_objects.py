from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from tectum import Config, Pipeline, SourceOptions, open_source
from tectum.evaluate.scores import Scores
from tectum.geometry.transforms import transform_points
from tectum.io.labels.boxes import Annotation
from tectum.records import Capture, Header, Object
from tectum.simulate.scenes import Simulation
from tectum.vision.segmentation.saliency import saliency_map


def scored(simulation, pipeline, frames, change=lambda capture: capture):
    scores = Scores()
    for index in frames:
        capture, truth = simulation.observe(index)
        scores.add(
            pipeline.process(change(capture)).objects, [Annotation(x) for x in truth.objects]
        )
    return scores


def blind(capture):
    return replace(capture, depth=None)


def test_scores_count_what_they_say():
    scores, true = Scores(), Object((0, 0, 10, 10), id=1, distance=10.0)
    elsewhere = Annotation(Object((50, 50, 90, 90)), scored=False)
    hit = Object((0, 0, 10, 9), id=5, distance=11.0, distance_source="stereo")
    scores.add(
        [hit, Object((60, 60, 70, 70)), Object((20, 20, 30, 30))], [Annotation(true), elsewhere]
    )
    scores.add([], [Annotation(true)])
    scores.add([replace(hit, id=6)], [Annotation(true)])
    summary = scores.summary()
    assert (summary["recall"], summary["precision"], summary["id_switches"]) == (2 / 3, 2 / 3, 1)
    assert summary["distance_mean_error"] == pytest.approx(0.1)
    assert summary["learned_rmse"] is None


@pytest.mark.parametrize("cue", ["intensity", "colour", "orientation", "depth"])
def test_the_odd_one_out_is_most_salient(cue):
    image, metres = np.full((240, 320, 3), 120, "u1"), np.full((240, 320), 2, "f4")
    for row, column in np.ndindex(6, 8):
        cell = np.s_[40 * row : 40 * row + 40, 40 * column : 40 * column + 40]
        odd = cue if (row, column) == (2, 5) else None
        bar = np.s_[16:24, 6:34] if odd == "orientation" else np.s_[6:34, 16:24]
        image[cell][bar] = {"intensity": 255, "colour": (120, 120, 240)}.get(odd, 160)
        metres[cell][bar] = 1.2 if odd == "depth" else 2
    weights = dict.fromkeys(("intensity", "colour", "orientation", "depth"), 0) | {cue: 1}
    saliency = saliency_map(image, metres, weights)
    peak = np.divide(np.unravel_index(saliency.argmax(), saliency.shape), saliency.shape) * (6, 8)
    assert peak.astype(int).tolist() == [2, 5]


def test_things_on_a_table_get_their_3d_boxes_and_stand_still_under_a_moving_camera():
    scores = scored(Simulation("table"), Pipeline(), range(15))
    summary = scores.summary()
    assert (summary["recall"], summary["precision"], summary["id_switches"]) == (1, 1, 0)
    for true, found in scores.matches[-4:]:
        assert found.position == pytest.approx(true.position, abs=0.015)
        assert found.size == pytest.approx(true.size, abs=0.025)
        assert np.linalg.norm(found.velocity) < 0.05
        if true.label in ("carton", "box"):
            long_sides = (
                Rotation.from_quat(x.orientation).as_matrix()[:, 0] for x in (true, found)
            )
            assert abs(np.dot(*long_sides)) > np.cos(np.radians(8))


@pytest.mark.parametrize(
    ("change", "speed"), [(lambda x: x, 9), (lambda x: replace(x, pose=None), 1)]
)
def test_velocity_is_over_the_ground_where_there_is_a_pose(change, speed):
    scores = scored(Simulation("street"), Pipeline("road"), range(12), change)
    ahead = [found for true, found in scores.matches if abs(true.position[0]) < 1]
    assert len({found.id for found in ahead}) == 1
    assert ahead[0].velocity is None
    assert ahead[-1].velocity == pytest.approx((0, 0, speed), abs=0.7)


def test_an_id_outlives_a_short_absence_but_not_a_long_one_or_a_loop():
    pipeline, box = Pipeline(), (Object((10, 10, 50, 90), "person"),)

    def seen_at(tenths, boxes=box):
        return pipeline.process(
            Capture(Header(tenths * 10**8, "c"), None, detections=boxes)
        ).objects

    first = seen_at(100)[0].id
    assert seen_at(101, ()) == ()
    assert seen_at(105)[0].id == first
    assert seen_at(130)[0].id == first, "a slow camera is no absence"
    seen_at(131, ())
    assert (second := seen_at(160)[0].id) != first
    assert seen_at(0)[0].id != second


def test_a_detection_and_its_region_are_one_object():
    capture, truth = Simulation("table").observe(0)
    given = tuple(Object(x.box, x.label, 0.8) for x in truth.objects[:2])
    objects = Pipeline().process(replace(capture, detections=given)).objects
    assert [x.label for x in objects] == ["can", "carton", "unknown", "unknown"]
    assert objects[1].distance == pytest.approx(truth.objects[1].distance, abs=0.01)


def taught_pipeline(simulation, memory=None):
    pipeline = Pipeline("indoor", memory)
    capture, truth = simulation.observe(0)
    frame = pipeline.process(capture).frame
    for found in truth.objects:
        pipeline.teach(found.label, frame, found)
    scored(simulation, pipeline, range(0, 120, 3))
    return pipeline


def test_distance_goes_on_when_depth_fails_and_teaches_nothing_then():
    simulation = Simulation("two_objects")
    pipeline = taught_pipeline(simulation)
    (associator,) = (stage for stage in pipeline.stages if stage.name == "associator")
    steps = [state["steps"] for state in associator.learnt().values()]
    scores = scored(simulation, pipeline, range(120, 160, 2), blind)
    assert scores.summary()["learned_count"] == 40
    assert scores.summary()["learned_rmse"] < 0.02
    for true, found in scores.matches:
        assert (found.label, found.distance_source) == (true.label, "learned")
        assert 0 < found.learned_spread < 0.1
        assert found.position[:2] == pytest.approx(true.position[:2], abs=0.03)
    assert [state["steps"] for state in associator.learnt().values()] == steps


def test_what_was_learnt_is_saved_and_fits_another_lens_but_not_another_camera(tmp_path):
    taught_pipeline(Simulation("two_objects", scale=0.75), tmp_path).save()
    finer = Simulation("two_objects")
    assert scored(finer, Pipeline("indoor", tmp_path), [7], blind).summary()["learned_rmse"] < 0.03

    def other(capture):
        return replace(blind(capture), header=Header(0, "rear_camera"))

    assert scored(finer, Pipeline("indoor", tmp_path), [7], other).summary()["learned_count"] == 0


def test_an_uncalibrated_camera_gives_2d_only(caplog):
    capture = replace(Simulation("two_objects").observe(0)[0], calibration=None)
    objects = Pipeline().process(capture).objects
    assert len(objects) == 2
    assert all(x.position is None and x.distance is None for x in objects)
    assert "uncalibrated" in caplog.text


@pytest.mark.parametrize("source", ["stereo", "lidar"])
def test_the_drives_cars_are_found_and_measured(drive, source):
    recording, scores = open_source(drive), Scores()
    pipeline = Pipeline(Config.load("road", overrides={"depth.source": source}))
    truth = recording.annotations()
    for capture in recording.captures(56, 68):
        scores.add(pipeline.process(capture).objects, truth[capture.index])
    assert scores.summary()["recall"] > (0.8 if source == "stereo" else 0.45)
    assert scores.summary()["distance_median_error"] < 0.04
    assert {found.distance_source for _, found in scores.matches} == {source}


def test_the_kitchen_mug_is_one_object_that_stays_put(data):
    source = open_source(data / "indoor/kitchen_rgbd", SourceOptions(target_frame="odom"))
    pipeline, place, ids = Pipeline(), None, []
    for capture in source.captures():
        result = pipeline.process(capture)
        if place is None:
            on_mug = result.frame.camera.unproject(397, 180, capture.depth[180, 397])
            place = transform_points(capture.pose, on_mug)
        ids += [x.id for x in result.objects if np.linalg.norm(x.position - place) < 0.1]
    assert ids == ids[:1] * 60


def test_an_unnamed_patch_gets_a_learnt_distance_only_if_it_once_had_depth(tmp_path):
    simulation, pipeline = Simulation("two_objects", scale=0.5), Pipeline("indoor", tmp_path)
    scored(simulation, pipeline, range(30))
    pipeline.save()
    assert scored(simulation, pipeline, [30], blind).summary()["learned_count"] == 2
    assert (
        scored(simulation, Pipeline("indoor", tmp_path), [30], blind).summary()["learned_count"]
        == 0
    )
