from dataclasses import replace

import cv2
import numpy as np
import pytest

from tectum import Config, Pipeline, open_source
from tectum.geometry import stereo
from tectum.geometry.laser import depth_from_scan, project_scan
from tectum.records import FILLED, Camera
from tectum.simulate.scenes import Simulation


def test_stereo_finds_a_fraction_of_a_pixel():
    noise = np.random.default_rng(0).integers(0, 255, (120, 400), np.uint8)
    left = cv2.GaussianBlur(noise, (0, 0), 1.5)
    right = cv2.warpAffine(left, np.array([[1, 0, -10.4], [0, 1, 0]]), (400, 120))
    disparity, confidence = stereo.match(left, right, (200, 60), 64)
    assert np.abs(disparity[5:-5, 20:-20] - 10.4).mean() < 0.15
    assert (confidence[5:-5, 20:-20] > FILLED).mean() > 0.99
    assert (confidence[:, :4] <= FILLED).all(), "the right camera cannot see these"


def test_a_blank_pair_measures_nothing():
    blank = np.full((100, 300), 200, np.uint8)
    assert (stereo.match(blank, blank, (150, 50), 64)[1] <= FILLED).all()


def test_stereo_agrees_with_middlebury(data):
    folder = data / "road/stereo_gt/MIDDLEBURY_2014/trainingQ/Motorcycle"
    left, right = (cv2.imread(str(folder / f"im{n}.png"), cv2.IMREAD_GRAYSCALE) for n in (0, 1))
    true = cv2.imread(str(folder / "disp0GT.pfm"), cv2.IMREAD_UNCHANGED)
    true *= 0.003922  # OpenCV divides by the header's scale, which Middlebury uses for display
    disparity = cv2.resize(stereo.match(left, right, (371, 249), 70)[0], true.shape[::-1])
    assert (np.abs(disparity - true) < 3)[np.isfinite(true)].mean() > 0.86


def test_stereo_agrees_with_the_laser(drive):
    pipeline, hits = Pipeline(Config.load("road", frozen=True)), []
    for capture in open_source(drive).captures(60, 66):
        depth = pipeline.process(capture).records["depth"]
        rows, columns, metres = project_scan(capture.points, depth.camera)
        hits.append(np.abs(384.4 / depth.metres[rows, columns] - 384.4 / metres) < 3)
        assert depth.supports[0].offset == pytest.approx(1.65, abs=0.1)
    assert np.concatenate(hits).mean() > 0.95


def test_a_laser_teaches_the_stereo_offset():
    simulation, pipeline, errors = Simulation("street", 6), Pipeline("road"), []
    for capture in simulation.captures():
        rows, columns = np.mgrid[170:300:4, 300:660:4].reshape(2, -1)
        road = simulation.camera.unproject(columns, rows, 1.65 * 600 / (rows - 139.5))
        shifted = np.roll(capture.right, 1, axis=1)
        depth = pipeline.process(replace(capture, right=shifted, points=road)).records["depth"]
        rows, columns, metres = project_scan(road, depth.camera)
        errors.append(np.nanmedian(324 / depth.metres[rows, columns] - 324 / metres))
    assert errors[0] == pytest.approx(-1, abs=0.3)
    assert errors[-1] == pytest.approx(0, abs=0.2)


def test_a_scan_keeps_the_nearest_point_and_fills_only_near_it():
    camera = Camera(200, 100, 200, 200, 100, 50)
    points = np.array([(0, 0, 9), (0, 0, 5), (0, 0, -2), (np.nan, 0, 1), (50, 0, 1)], "f4")
    metres, confidence = depth_from_scan(points, camera)
    assert (metres[50, 100], confidence[50, 100]) == (5, 255)
    assert (metres[52, 100], confidence[52, 100]) == (5, FILLED)
    assert np.isnan(metres[60, 100])
    assert np.isnan(depth_from_scan(points[2:], camera)[0]).all()


def test_floor_and_table_are_found_and_heights_count_from_them():
    capture, truth = Simulation("table").observe(0)
    depth = Pipeline().process(capture).records["depth"]
    floor, table = depth.supports
    assert (floor.offset, table.offset) == pytest.approx((1.25, 0.55), abs=0.01)
    assert table.normal == pytest.approx((0, -np.cos(0.5), -np.sin(0.5)), abs=0.01)
    for found in truth.objects:
        left, top, right, bottom = map(int, found.box)
        middle = depth.elevation[top:bottom, (left + right) // 2]
        assert np.nanmax(middle) == pytest.approx(found.size[2], abs=0.015)


def test_the_free_area_ends_at_obstacles():
    capture, truth = Simulation("two_objects").observe(0)
    free = Pipeline().process(capture).records["depth"].free
    assert free[-40:].all()
    for left, top, right, bottom in (map(int, found.box) for found in truth.objects):
        assert not free[: (top + bottom) // 2, left + 3 : right - 3].any()
