from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from tectum import Config, Pipeline, SourceOptions, open_source
from tectum.geometry.boxes import as_array, best_pairs, iou
from tectum.geometry.transforms import rigid
from tectum.io.ros import sensors
from tectum.io.ros.recording import Recorded, record_capture, write_bag
from tectum.io.ros.types import build
from tectum.records import Header
from tectum.simulate.render import Body, camera_pose
from tectum.simulate.scenes import BLUE, KINECT, PLASTER, RED, WOOD, Scene, Simulation


def box(size, foot, **more):
    return Body("box", size, foot, RED, **more)


def staged(*bodies, eye=(-0.8, 0, 0.6), pitch=0.6):
    return Simulation(
        Scene(KINECT, lambda _: (camera_pose(eye, 0, pitch), list(bodies)), 1)
    ).observe(0)


def assert_found(objects, truth):
    found, true = (as_array([x.box for x in group]) for group in (objects, truth.objects))
    assert len(best_pairs(iou(true, found), 0.7)) == len(true) == len(found)


SCENES = {
    "stacked": [box((0.25, 0.3, 0.06), (0, 0, 0)), box((0.08, 0.1, 0.12), (0, 0, 0.06), yaw=0.5)],
    "touching": [box((0.1, 0.15, 0.2), (0, 0.075, 0)), box((0.2, 0.12, 0.08), (0, -0.06, 0))],
    "hidden in its middle": [
        box((0.06, 0.28, 0.07), (0.12, 0, 0)),
        box((0.1, 0.08, 0.25), (-0.05, 0, 0)),
    ],
    "against a wall": [
        box((0.1, 0.1, 0.15), (0.2, 0, 0)),
        Body(None, (0.1, 4, 2), (0.3, 0, 0), PLASTER),
    ],
}


@pytest.mark.parametrize("scene", SCENES)
def test_objects_come_apart_and_stay_whole(scene):
    capture, truth = staged(*SCENES[scene])
    assert_found(Pipeline().process(capture).objects, truth)


def test_shelves_carry_objects_and_furniture_is_none():
    furniture = [
        Body(None, (0.5, 0.9, 0.02), (x, 0, z), WOOD) for x, z in ((0, 0.28), (0.45, 0.58))
    ]
    furniture += [Body(None, (0.04, 0.04, 0.28), (-0.22, y, 0), WOOD) for y in (-0.4, 0.4)]
    things = [
        box((0.08, 0.08, 0.1), foot)
        for foot in ((-0.05, 0.2, 0.3), (0.4, -0.2, 0.6), (-0.45, 0, 0))
    ]
    capture, truth = staged(*furniture, *things, eye=(-1.3, 0, 1.1), pitch=0.55)
    assert_found(Pipeline().process(capture).objects, truth)


@pytest.mark.parametrize("seed", range(4))
def test_centre_and_yaw_are_right_under_sensor_noise(seed):
    random = np.random.default_rng(seed)
    capture, truth = staged(
        box(
            (0.2, 0.08, random.uniform(0.05, 0.2)),
            (*random.uniform(-0.1, 0.1, 2), 0),
            yaw=random.uniform(0, 3),
        )
    )
    (found,), (true,) = Pipeline().process(capture).objects, truth.objects
    assert np.linalg.norm(np.subtract(found.position, true.position)) < 0.01
    assert abs(
        np.dot(*(Rotation.from_quat(x.orientation).as_matrix()[:, 0] for x in (found, true)))
    ) > np.cos(np.radians(10))


def test_boxes_do_not_flip_while_the_camera_circles():
    bodies = [
        box((0.2, 0.08, 0.1), (0, 0.15, 0)),
        Body("can", (0.08, 0.08, 0.1), (0, -0.15, 0), BLUE, round=True),
    ]

    def circling(seconds):
        return camera_pose(
            (-0.8 * np.cos(seconds), -0.8 * np.sin(seconds), 0.7), seconds, 0.7
        ), bodies

    pipeline, turns = Pipeline(), {}
    for capture in Simulation(Scene(KINECT, circling, 36), scale=0.5).captures():
        for found in pipeline.process(
            replace(capture, target_frame="odom", to_target=capture.pose)
        ).objects:
            turns.setdefault(found.id, []).append(Rotation.from_quat(found.orientation))
    assert len(turns) == 2
    assert max((x * rest[0].inv()).magnitude() for rest in turns.values() for x in rest) < 0.2


def test_an_object_without_readings_is_placed_on_its_support():
    capture, truth = staged(Body("glass", (0.07, 0.07, 0.12), (0, 0.05, 0), BLUE, round=True))
    glass = capture.image[..., 0] > capture.image[..., 2].astype(int) + 60
    (found,) = (
        Pipeline().process(replace(capture, depth=np.where(glass, np.nan, capture.depth))).objects
    )
    assert found.distance_source == "support"
    assert found.position == pytest.approx(truth.objects[0].position, abs=0.015)


def test_volumes_on_tf_frames_keep_things_out(tmp_path, caplog):
    capture = Simulation("table").observe(0)[0]
    with write_bag(tmp_path / "bag") as bag:
        gripper = sensors.encode_tf(
            {"gripper": rigid(np.eye(3), (0.2, 0.08, 0.8))}, Header(0, "odom"), build
        )
        bag.write([Recorded.of("/tf_static", capture.header, gripper), *record_capture(capture)])

    def places(**settings):
        pipeline = Pipeline(
            Config.load(overrides={f"saliency.{k}": v for k, v in settings.items()})
        )
        options = SourceOptions(target_frame="odom", links=pipeline.links)
        result = pipeline.process(next(open_source(tmp_path / "bag", options).captures()))
        return sorted(round(x.position[1], 1) for x in result.objects)

    hand = {"hand": {"frame": "gripper", "size": (0.3, 0.3, 0.4)}}
    assert places(exclude=hand) == [-0.3, -0.1, 0.3]
    assert places(
        exclude=hand, workspace={"frame": "odom", "centre": (0, 0.5, 1), "size": (2, 1, 1)}
    ) == [0.3]
    assert places(exclude={"hand": {"frame": "griper", "size": (1, 1, 1)}}) == []
    assert "TF does not reach griper" in caplog.text
