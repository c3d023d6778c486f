"""Laser scans as the camera sees them, and what they teach a stereo pair."""

import cv2
import numpy as np

from tectum.records import FILLED, Array, Camera

NEAREST = 0.1
REACH = 0.02
"""Radians from a laser point over which its depth is assumed to hold."""


def project_scan(points: Array, camera: Camera) -> tuple[Array, Array, Array]:
    """Row, column and depth of the points that fall in the image."""
    points = points[(points[:, 2] > NEAREST) & np.isfinite(points).all(axis=1)]
    pixels = np.rint(camera.project(points))
    inside = ((pixels >= 0) & (pixels < (camera.width, camera.height))).all(axis=1)
    columns, rows = pixels[inside].astype(np.intp).T
    return rows, columns, points[inside, 2]


def depth_from_scan(points: Array, camera: Camera) -> tuple[Array, Array]:
    """A depth image and its confidence, each pixel filled from the nearest point within reach."""
    rows, columns, depths = project_scan(points, camera)
    sparse = np.full((camera.height, camera.width), np.inf, np.float32)
    np.minimum.at(sparse, (rows, columns), depths)
    hit = np.isfinite(sparse)
    gap, nearest = cv2.distanceTransformWithLabels(
        (~hit).view(np.uint8), cv2.DIST_L2, 3, labelType=cv2.DIST_LABEL_PIXEL
    )
    reached = gap <= max(REACH * camera.fx, 1)
    by_label = np.insert(sparse[hit], 0, np.nan)
    confidence = np.where(hit, 255, FILLED * reached).astype(np.uint8)
    return by_label[np.where(reached, nearest, 0)], confidence


class DisparityOffset:
    """The smooth error that imperfect rectification leaves in a pair's disparity.

    It is a low polynomial over the image, fitted to a laser from running sums.
    """

    TERMS = 4
    OUTLIER_PIXELS = 2.0
    FAR_PIXELS = 12.0
    PRIOR_POINTS = 20.0
    RETENTION = 0.995

    def __init__(self, sums: Array | None = None) -> None:
        self.sums = np.zeros((self.TERMS, self.TERMS + 1)) if sums is None else sums

    def learn(self, disparity: Array, points: Array, camera: Camera, focal_baseline: float) -> None:
        rows, columns, depths = project_scan(points, camera)
        error = focal_baseline / depths - disparity[rows, columns]
        agree = np.abs(error) < self.OUTLIER_PIXELS
        x, y = camera.rays(columns[agree], rows[agree])
        terms = np.stack([np.ones_like(x), x, x * x, y])
        # A pixel of disparity is a larger share of a far point's distance.
        weights = np.minimum(depths[agree] * self.FAR_PIXELS / focal_baseline, 1) ** 2
        products = (terms * weights) @ np.vstack([terms, error[agree]]).T
        self.sums = self.RETENTION * self.sums + products

    def correct(self, disparity: Array, camera: Camera) -> Array:
        ridge = self.PRIOR_POINTS * np.eye(self.TERMS)
        weights = np.linalg.solve(self.sums[:, :-1] + ridge, self.sums[:, -1])
        x, y = camera.rays(np.arange(camera.width), np.arange(camera.height))
        across = (weights[0] + weights[1] * x + weights[2] * x * x).astype(np.float32)
        return disparity + across + (weights[3] * y).astype(np.float32)[:, None]
