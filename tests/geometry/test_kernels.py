"""The compiled and the scalar shortcuts, against the plain formulas."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pycocotools.mask import iou as coco_iou
from scipy.spatial.transform import Rotation

from tectum.geometry.boxes import intersections, iou
from tectum.geometry.lifting import quantile
from tectum.geometry.transforms import rotation_of, to_quaternion
from tectum.records import Object
from tectum.vision.tracking.motion import Motion

randoms = st.integers(0, 10**6).map(np.random.default_rng)


@given(randoms)
def test_quaternions_agree_with_scipy(random):
    half_turn = np.eye(4)[random.integers(3)]
    for quaternion in (3 * random.normal(size=4), half_turn):
        rotation = Rotation.from_quat(quaternion)
        assert rotation_of(quaternion) == pytest.approx(rotation.as_matrix())
        assert to_quaternion(rotation.as_matrix()) == pytest.approx(rotation.as_quat(True))


@given(randoms)
def test_overlaps_agree_with_coco(random):
    one, other = random.uniform(1, 50, (5, 4)), random.uniform(1, 50, (3, 4))
    corners = [np.hstack([x[:, :2], x[:, :2] + x[:, 2:]]) for x in (one, other)]
    assert iou(*corners) == pytest.approx(coco_iou(one, other, [0] * 3))
    own_share = coco_iou(one, other, [1] * 3)
    assert intersections(*corners) == pytest.approx(own_share * one[:, 2:3] * one[:, 3:])
    assert iou(corners[0][:0], corners[1]).shape == (0, 3)


@given(randoms, st.integers(1, 30), st.floats(0, 1))
def test_a_quantile_is_numpys(random, count, share):
    values = np.sort(random.normal(size=count))
    assert quantile(values, share) == pytest.approx(np.quantile(values, share))


@given(randoms)
def test_motion_is_the_textbook_kalman_filter(random):
    motion = Motion(random.normal(size=3), np.eye(3), speed=2.0)
    state, spread = motion.state.copy(), motion.covariance.copy()
    for seconds in random.uniform(0.01, 1, 4):
        position, root = random.normal(size=3), random.normal(size=(3, 3))
        motion.update(seconds, 1.5, position, root @ root.T)
        advance = np.eye(6) + seconds * np.eye(6, k=3)
        push = 1.5 * np.vstack([seconds**2 / 2 * np.eye(3), seconds * np.eye(3)])
        state, spread = advance @ state, advance @ spread @ advance.T + push @ push.T
        gain = spread[:, :3] @ np.linalg.inv(spread[:3, :3] + root @ root.T)
        state, spread = state + gain @ (position - state[:3]), spread - gain @ spread[:3]
    assert motion.state == pytest.approx(state, abs=1e-4)
    assert motion.covariance == pytest.approx(spread, abs=1e-4)


def test_a_changed_object_leaves_the_first_as_it_was():
    found = Object((0, 0, 1, 1), "cup")
    assert found.but(id=3) == replace(found, id=3) != found
