"""What users run today. Each docstring is the peer's name in a table."""

import json
import os
import subprocess
from pathlib import Path

import cv2
import numpy as np

from common import ROOT
from tectum.geometry.boxes import as_array
from tectum.geometry.lenses import pinhole
from tectum.io.depth import depth_in_millimetres

TRACKERS = Path(os.environ.get("VENV", ROOT / ".venv")).absolute() / "trackers/bin/python"
PEOPLE = cv2.HOGDescriptor()
PEOPLE.setSVMDetector(PEOPLE.getDefaultPeopleDetector())


def open3d_boxes(capture):
    """Open3D"""
    import open3d as o3d

    camera = pinhole(capture.calibration)
    lens = o3d.camera.PinholeCameraIntrinsic(
        camera.width, camera.height, camera.fx, camera.fy, camera.cx, camera.cy
    )
    depth = o3d.geometry.Image(depth_in_millimetres(capture.depth))
    cloud = o3d.geometry.PointCloud.create_from_depth_image(depth, lens, np.eye(4), depth_trunc=3)
    cloud = cloud.voxel_down_sample(0.005)
    rest = cloud.select_by_index(cloud.segment_plane(0.01, 3, 100)[1], invert=True)
    clusters = np.array(rest.cluster_dbscan(0.015, 10))
    pixels = camera.project(np.asarray(rest.points)) + 0.5
    large = [pixels[clusters == n] for n in np.flatnonzero(np.bincount(clusters + 1)[1:] > 50)]
    return as_array([(*x.min(axis=0), *x.max(axis=0)) for x in large])


def sgbm(capture):
    """SGBM"""
    greys = (cv2.cvtColor(x, cv2.COLOR_BGR2GRAY) for x in (capture.image, capture.right))
    return cv2.StereoSGBM.create(0, 128, 5, P1=8 * 25, P2=32 * 25).compute(*greys) / 16


def hog(capture):
    """HOG"""
    return PEOPLE.detectMultiScale(capture.image)


def sgbm_and_hog(capture):
    """SGBM and HOG"""
    return sgbm(capture), hog(capture)


class SiftMatcher:
    """SIFT and FLANN"""

    def __init__(self, photos):
        self._sift, self._index = cv2.SIFT.create(), cv2.FlannBasedMatcher()
        self._index.add([x for x in map(self._describe, photos) if x is not None])
        self._index.train()

    def __call__(self, photo):
        pairs = self._index.knnMatch(self._describe(photo), 2)
        return np.bincount([a.imgIdx for a, b in pairs if a.distance < 0.8 * b.distance] or [0])

    def _describe(self, photo):
        return self._sift.detectAndCompute(photo, None)[1]


def bytetrack(task):
    """ByteTrack"""
    # It installs its own OpenCV, so it runs in an environment of its own.
    command = [TRACKERS, Path(__file__).with_name("bytetrack_peer.py")]
    return subprocess.check_output(command, input=json.dumps(task), text=True).strip()
