import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tectum import Pipeline, TectumError
from tectum.geometry.boxes import corners, moved
from tectum.geometry.lenses import pinhole
from tectum.geometry.transforms import TransformTree, from_quaternion, transform_points
from tectum.records import Calibration, Capture, Header, Object

STILL = (0, 0, 0, 1)


def projection(shift, focal=721.538):
    return Calibration(1242, 375, (focal, 0, 600, shift, 0, focal, 180, 0, 0, 0, 1, 0))


def test_the_baseline_comes_from_both_cameras():
    assert pinhole(projection(44.857), projection(-339.524)).baseline == pytest.approx(
        0.5327, abs=1e-4
    )
    with pytest.raises(TectumError, match="swap left and right"):
        pinhole(projection(-339.524), projection(44.857))


def test_a_distorted_dot_and_its_box_land_where_a_pinhole_puts_them():
    K = np.array([[300.0, 0, 160], [0, 300, 120], [0, 0, 1]])
    D = (-0.3, 0.1, 0, 0, 0)
    point = (0.45, 0.3, 1)
    x, y = cv2.projectPoints(np.array([point]), np.zeros(3), np.zeros(3), K, np.array(D))[0].ravel()
    image = cv2.circle(np.zeros((240, 320, 3), np.uint8), (round(x), round(y)), 2, (255,) * 3, -1)
    lens = Calibration(320, 240, (300, 0, 160, 0, 0, 300, 120, 0, 0, 0, 1, 0), tuple(K.ravel()), D)
    box = Object((x - 3, y - 3, x + 3, y + 3), "dot")
    result = Pipeline().process(Capture(Header(0, "camera"), image, lens, detections=(box,)))
    assert np.argwhere(result.frame.image[..., 0] > 128).mean(axis=0) == pytest.approx(
        (210, 295), abs=1
    )
    assert np.reshape(result.objects[0].box, (2, 2)).mean(axis=0) == pytest.approx(
        (295, 210), abs=1
    )


def test_transforms_are_chained_and_interpolated_but_not_extrapolated():
    tree = TransformTree()
    tree.add("base", "camera", None, (0, 0, 1, -0.5, 0.5, -0.5, 0.5))
    tree.add("odom", "base", 100, (0, 0, 0, *STILL))
    tree.add("odom", "base", 200, (2, 0, 0, 0, 0, 1, 0))
    tree.add("map", "odom", None, (9, 9, 9, *STILL))
    optical = np.array([1.0, 0, 2])
    assert transform_points(tree.lookup("base", "camera", 7), optical) == pytest.approx((2, -1, 1))
    assert transform_points(tree.lookup("odom", "camera", 150), optical) == pytest.approx((2, 2, 1))
    assert tree.lookup("camera", "odom", 150) @ tree.lookup("odom", "camera", 150) == pytest.approx(
        np.eye(4)
    )
    assert tree.lookup("odom", "camera", 201) is None
    assert tree.lookup("elsewhere", "camera", 150) is None
    assert tree.still_frame("camera") == "odom"


def test_a_jump_back_in_time_starts_the_history_again():
    tree = TransformTree()
    for seconds in (50, 60, 0, 1):
        tree.add("odom", "base", seconds * 10**9, (seconds, 0, 0, *STILL))
    assert tree.lookup("odom", "base", 5 * 10**8)[0, 3] == pytest.approx(0.5)
    assert tree.lookup("odom", "base", 55 * 10**9) is None


@given(st.integers(0, 999))
def test_moving_an_object_moves_its_corners(seed):
    random = np.random.default_rng(seed)
    transform = from_quaternion(random.normal(size=4), random.normal(size=3))
    found = Object(
        (0, 0, 1, 1), position=(1, 2, 3), size=(3, 2, 1), orientation=tuple(random.normal(size=4))
    )
    assert corners(moved(found, transform)) == pytest.approx(
        transform_points(transform, corners(found))
    )


def test_the_frames_of_objects_long_gone_are_forgotten():
    tree, pose = TransformTree(), (1, 0, 0, 0, 0, 0, 1)
    tree.add("base", "camera", None, pose)
    tree.add("odom", "base", 0, pose)
    for second in range(500):
        tree.add("camera", f"object_{second}", second * 10**9, pose)
    assert tree.lookup("camera", "object_7", 7 * 10**9) is None
    assert tree.lookup("base", "object_499", 499 * 10**9)[0, 3] == 2
    assert tree.lookup("odom", "camera", 0)[0, 3] == 2
