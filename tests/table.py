"""The simulated table as raw material for inputs of every layout, and what is right on it."""

from functools import cache

import numpy as np
import pytest

from tectum import Pipeline, SourceOptions, open_source
from tectum.simulate.scenes import Simulation

SIMULATION = Simulation("table", 4, 0.5)
CAMERA = SIMULATION.camera


@cache
def observed():
    return [SIMULATION.observe(index) for index in range(len(SIMULATION))]


def captures():
    return [capture for capture, _ in observed()]


def carton():
    return next(x for x in observed()[0][1].objects if x.label == "carton")


def stored(capture, units_a_metre):
    return np.rint(np.nan_to_num(capture.depth) * units_a_metre).clip(max=65535).astype("u2")


def results(path, **options):
    pipeline = Pipeline()
    return list(map(pipeline.process, open_source(path, SourceOptions(**options)).captures()))


def assert_right(found, frames=4, to_world=False):
    """Each thing on the table is where it truly is, in the camera's frame or the world's."""
    assert len(found) == frames
    for result, (capture, truth) in zip(found, observed(), strict=False):
        true = np.array([x.position for x in truth.objects])
        true = true @ capture.pose[:3, :3].T + capture.pose[:3, 3] if to_world else true
        places = np.array([x.position for x in result.objects])
        assert len(places) == 4
        assert np.linalg.norm(true[:, None] - places, axis=2).min(axis=1) == pytest.approx(
            0, abs=0.03
        )


def assert_no_3d(found):
    assert found
    assert not any(x.position or x.distance for result in found for x in result.objects)
