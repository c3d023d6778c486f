"""From a driver's calibration to a rectified pinhole camera."""

from dataclasses import replace
from functools import lru_cache

import cv2
import numpy as np

from tectum.errors import TectumError, suggest
from tectum.records import Array, Calibration, Camera

MODELS = ("plumb_bob", "rational_polynomial", "equidistant")
WIDEST_BASELINE = 4.0


def pinhole(left: Calibration, right: Calibration | None = None) -> Camera:
    """The rectified camera, with the baseline if there is a right one."""
    fx, _, cx, shift, _, fy, cy = left.projection[:7]
    baseline = None
    if right is not None:
        # The left camera need not be the rig's origin: KITTI's is 6 cm off it.
        baseline = (shift - right.projection[3]) / fx
        if baseline <= 0:
            raise TectumError(
                f"the stereo baseline is {baseline:.3f} m: swap left and right, or calibrate the "
                "pair; if they are no pair, leave one out with --topic right=none"
            )
        if baseline > WIDEST_BASELINE:
            raise TectumError(
                f"the stereo baseline is {baseline:.1f} m, so it was given in another unit; make "
                "the right camera's P[3] minus fx times the baseline in metres"
            )
    return Camera(left.width, left.height, fx, fy, cx, cy, baseline)


def fitted_to(calibration: Calibration, image: Array) -> Calibration:
    """With the image's size, which must be its own if it names one."""
    height, width = image.shape[:2]
    if (calibration.width, calibration.height) not in ((0, 0), (width, height)):
        raise TectumError(
            f"the image is {width} x {height} but its calibration is for {calibration.width} x "
            f"{calibration.height}; give the calibration of this resolution"
        )
    return replace(calibration, width=width, height=height)


def fit_pinhole(grid: Array) -> Camera | None:
    """The camera that saw an organised cloud (rows, columns, 3), if a pinhole explains it."""
    pixels = np.nonzero(np.isfinite(grid).all(axis=2) & (grid[..., 2] > 0))
    rows, columns = (axis[:: len(axis) // 1000 + 1] for axis in pixels)
    points = grid[rows, columns].astype(float)
    if len(set(rows)) < 2 or len(set(columns)) < 2:
        return None
    terms = [np.column_stack([points[:, n] / points[:, 2], np.ones(len(rows))]) for n in (0, 1)]
    fx, cx = np.linalg.lstsq(terms[0], columns, rcond=None)[0].round(2).tolist()
    fy, cy = np.linalg.lstsq(terms[1], rows, rcond=None)[0].round(2).tolist()
    camera = Camera(grid.shape[1], grid.shape[0], fx, fy, cx, cy)
    misses = np.abs(camera.project(points) - np.column_stack([columns, rows]))
    return camera if min(fx, fy) > 0 and np.median(misses) < 1 else None


def ideal_calibration(camera: Camera, *, right: bool = False) -> Calibration:
    """The calibration of a camera that needs no rectification, or of its right partner."""
    shift = -camera.fx * (camera.baseline or 0.0) if right else 0.0
    projection = (camera.fx, 0, camera.cx, shift, 0, camera.fy, camera.cy, 0, 0, 0, 1, 0)
    return Calibration(camera.width, camera.height, tuple(map(float, projection)))


def rectify(image: Array, calibration: Calibration) -> Array:
    """Undistort and turn an image. Depth is not blended, which would invent surfaces."""
    maps = _rectification_maps(calibration)
    if maps is None:
        return image
    if image.dtype == np.float32:
        return cv2.remap(image, *maps, cv2.INTER_NEAREST, borderValue=np.nan)
    return cv2.remap(image, *maps, cv2.INTER_LINEAR)


def distort_depth(depth: Array, calibration: Calibration) -> Array:
    """Rectified depth on the pixel grid of the raw image."""
    if _lens(calibration) is None:
        return depth
    return cv2.remap(depth, *_distortion_maps(calibration), cv2.INTER_NEAREST, borderValue=np.nan)


def rectify_pixels(pixels: Array, calibration: Calibration) -> Array:
    """Where pixels (n, 2) of the raw image lie in the rectified one."""
    lens = _lens(calibration)
    if lens is None:
        return pixels
    K, D, R, P = lens
    model = cv2.fisheye if calibration.model == "equidistant" else cv2
    return model.undistortPoints(pixels.reshape(-1, 1, 2), K, D, R=R, P=P).reshape(-1, 2)


@lru_cache(maxsize=4)
def _lens(calibration: Calibration) -> tuple[Array, Array, Array, Array] | None:
    if calibration.intrinsics is None:
        return None
    K = np.reshape(calibration.intrinsics, (3, 3)).astype(float)
    R = np.reshape(calibration.rotation, (3, 3)).astype(float)
    P = np.reshape(calibration.projection, (3, 4))[:, :3].astype(float)
    D = np.array(calibration.distortion, float)
    fisheye = calibration.model == "equidistant"
    if not fisheye and not D.any():
        ideal = np.allclose(K, P) and np.allclose(R, np.eye(3))
        return None if ideal else (K, np.zeros(5), R, P)
    if calibration.model not in MODELS:
        raise TectumError(
            f"the distortion model '{calibration.model}' is not supported; "
            + suggest(calibration.model, MODELS)
        )
    if len(D) not in ((4,) if fisheye else (4, 5, 8, 12, 14)):
        raise TectumError(
            f"'{calibration.model}' cannot have {len(D)} coefficients; calibrate the camera again"
        )
    return K, D, R, P


@lru_cache(maxsize=4)
def _rectification_maps(calibration: Calibration) -> tuple[Array, Array] | None:
    lens = _lens(calibration)
    if lens is None:
        return None
    model = cv2.fisheye if calibration.model == "equidistant" else cv2
    size = (calibration.width, calibration.height)
    return model.initUndistortRectifyMap(*lens, size, cv2.CV_32FC1)


@lru_cache(maxsize=4)
def _distortion_maps(calibration: Calibration) -> tuple[Array, Array]:
    rows, columns = np.indices((calibration.height, calibration.width), np.float32)
    rectified = rectify_pixels(np.dstack([columns, rows]), calibration)
    return rectified[:, 0].reshape(rows.shape), rectified[:, 1].reshape(rows.shape)
