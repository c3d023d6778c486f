"""Teaching and recognising hand signs from files: depth images, clouds, paths and recordings."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
from scipy.spatial import cKDTree

from tectum.errors import TectumError, naming
from tectum.geometry.laser import project_scan
from tectum.io.calibration import read_calibrations
from tectum.io.clouds import CLOUD_SUFFIXES, read_cloud
from tectum.io.depth import depth_in_metres
from tectum.io.paths import PATH_SUFFIXES, read_paths
from tectum.io.pictures import PICTURE_SUFFIXES, read_picture
from tectum.io.sources import SourceOptions, open_source
from tectum.memory.store import Memory
from tectum.pipeline.config import Config
from tectum.pipeline.runner import Pipeline
from tectum.records import Array, Camera, Capture
from tectum.stages.hands import HANDS, HandsSettings
from tectum.vision.hands.cutting import cut_hand
from tectum.vision.hands.gestures import check_path
from tectum.vision.hands.signs import COORDINATES, PATCH, Sign, gesture_sign, posture_signs

KINECT_FOCAL = 575.0
"""Pixels; taken for a depth image that comes without a calibration."""


class HandTeacher:
    """Teaches a memory and asks it, without a sensor."""

    def __init__(
        self, memory: Memory | str | Path | None = None, config: Config | None = None
    ) -> None:
        self.memory = Memory.of(memory)
        self._config = config or Config.load("hands")
        settings = self._config.stages["hands"].settings
        assert isinstance(settings, HandsSettings)
        self._signs = settings.signs()
        self._links = (settings.volume.frame,) if settings.volume.frame else ()

    def teach(self, label: str, signs: Iterable[Sign]) -> None:
        """Save all of them, or none."""
        self.memory.teach_signs(label, signs)

    def recognize(self, signs: Sequence[Sign], *, reject: bool = True) -> tuple[str, float]:
        """Of one gesture, or one posture in any number of frames: its label and probability."""
        self._signs.catch_up(self.memory.signs(), self.memory.sign)
        return self._signs.recognize(signs, reject=reject)

    def read(
        self,
        path: str | Path,
        *,
        gesture: bool = False,
        frames: slice = slice(0, None),
        options: SourceOptions | None = None,
    ) -> list[Sign]:
        """A recording gives a posture for each frame or, with `gesture`, one gesture."""
        path, options = Path(path).expanduser(), options or SourceOptions()
        options = replace(options, links=self._links)
        suffix = path.suffix.lower() if path.is_file() else ""
        with naming(path):
            if suffix in PATH_SUFFIXES:
                return [_path_sign(x) for x in read_paths(path)]
            if suffix not in (*PICTURE_SUFFIXES, *CLOUD_SUFFIXES):
                return self.watch(
                    open_source(path, options).captures(frames.start, frames.stop), gesture=gesture
                )
            if gesture:
                raise TectumError("a single frame shows no gesture; give a recording")
            metres, camera = (
                _depth_of_cloud(path) if suffix in CLOUD_SUFFIXES else _depth(path, options)
            )
            if (hand := cut_hand(0, metres, camera, metres > 0)) is None:
                raise TectumError(
                    "the nearest thing is not of a hand's size; check the units and calibration"
                )
            return [{f"{PATCH} 0": hand.depth_patch}]

    def watch(self, captures: Iterable[Capture], *, gesture: bool = False) -> list[Sign]:
        """The same, of frames as they come."""
        pipeline = Pipeline(
            self._config, Memory(self.memory.folder / "none"), only=("camera", "hands")
        )
        frames = [pipeline.process(capture).records[HANDS.name] for capture in captures]
        return [gesture_sign(frames)] if gesture else posture_signs(frames)


def _path_sign(path: Array) -> Sign:
    """One hand's path gets a width and height that never change, so that sensors can match it."""
    check_path(path)
    return {"path 0": np.pad(path, ((0, 0), (0, max(1 + COORDINATES - path.shape[1], 0))))}


def _depth(path: Path, options: SourceOptions) -> tuple[Array, Camera]:
    metres = depth_in_metres(read_picture(path, cv2.IMREAD_UNCHANGED), options.depth_scale)
    focal, (height, width) = KINECT_FOCAL, metres.shape
    if options.calibrations:
        focal = read_calibrations(options.calibrations[0])[0].projection[0]
    return metres, Camera(width, height, focal, focal, width / 2, height / 2)


def _depth_of_cloud(path: Path) -> tuple[Array, Camera]:
    """As a sensor at its origin sees its nearest half metre."""
    points = read_cloud(path)[0].reshape(-1, 3)
    points = points[np.isfinite(points).all(axis=1) & (points[:, 2] > 0.1)]
    if len(points) < 100:
        raise TectumError("the cloud needs 100 points or more, in metres, with z ahead")
    nearest = np.partition(points[:, 2], 20)[20]
    points = points[points[:, 2] < nearest + 0.5]
    rays = (points[:, :2] / points[:, 2:]).clip(-2, 2)
    # A pixel for each point, so that fingers neither swell nor fall apart.
    spacing = np.median(cKDTree(rays).query(rays[:: 1 + len(rays) // 500], 2)[0][:, 1])
    focal = min(1 / max(spacing, 1e-9), KINECT_FOCAL)
    width, height = (np.ptp(rays, axis=0) * focal + 9).clip(max=2000).astype(int).tolist()
    camera = Camera(width, height, focal, focal, *(4 - rays.min(axis=0) * focal).tolist())
    rows, columns, depths = project_scan(points, camera)
    nearness = np.zeros((height, width), np.float32)
    np.maximum.at(nearness, (rows, columns), 1 / depths)
    nearness = np.where(nearness > 0, nearness, cv2.medianBlur(nearness, 3))
    return 1 / np.where(nearness > 0, nearness, np.float32(np.nan)), camera
