"""Metric depth, and the lie of the land."""

import math
from collections.abc import Mapping
from typing import Literal, NamedTuple

import cv2
import numpy as np
from pydantic import Field

from tectum.errors import TectumError
from tectum.geometry import stereo
from tectum.geometry.free_area import free_area
from tectum.geometry.laser import DisparityOffset, depth_from_scan
from tectum.geometry.supports import elevation_map, find_supports
from tectum.records import FILLED, Array, Camera, Depth, Frame, Ranging
from tectum.stages.base import DEPTH, FRAME, RANGING, Settings, Stage, State

MAX_CELLS = {"depth": 420_000, "stereo": 140_000, "lidar": 140_000}
DISPARITY_ERROR = 0.4
LASER_ERROR = 0.002
"""At 1 m. A laser is far better than this, but the filling between its points is not."""


class Measurement(NamedTuple):
    source: str
    grid: Camera
    values: Array
    """Metres; from stereo, disparities."""
    confidence: Array


class DepthSettings(Settings):
    source: Literal["auto", "depth", "stereo", "lidar", "none"] = "auto"
    """Where depth comes from; `auto` takes the first of those that a frame has."""
    nearest: float = Field(0.4, gt=0)
    """Metres from which stereo matches finely. Halving it doubles the search."""
    sensor_error: float = Field(0.003, gt=0)
    """A depth camera's error at 1 m, in metres. The default fits a Kinect or RealSense."""
    supports: int = Field(3, ge=0, le=8)
    """How many level planes to look for: the ground, then tables."""
    flatness: float = Field(0.012, gt=0)
    """Metres by which a point on a support may stray from its plane."""
    reach: float = Field(4.0, gt=0)
    """Metres within which supports are looked for."""
    max_pitch: float = Field(90.0, ge=0, le=90)
    """Degrees by which the camera may look down. A steeper plane is an obstacle, not a support."""
    learn: bool = True
    """Let a laser teach the stereo pair's offset, where a frame has both."""


class DepthStage(Stage[DepthSettings]):
    """Depth from stereo, a depth camera or a laser; supports, elevation and free area."""

    kind = "depth"
    works_ahead = True
    reads = (FRAME, RANGING)
    writes = (DEPTH,)

    def setup(self) -> None:
        self._offsets: dict[str, DisparityOffset] = {}
        self._measured = False

    def begin(self, frame: Frame, ranging: Ranging) -> tuple[Frame, Ranging, Measurement | None]:
        offered, wanted = ranging.sources(), self.settings.source
        source = next((name for name in offered if wanted in ("auto", name)), None)
        if source is None or frame.camera is None or frame.image is None:
            return frame, ranging, None
        width, height = frame.camera.width, frame.camera.height
        step = math.ceil(math.sqrt(width * height / MAX_CELLS[source]))
        grid = frame.camera.resized(math.ceil(width / step), math.ceil(height / step))
        return (
            frame,
            ranging,
            Measurement(source, grid, *self._measure(source, frame, ranging, grid)),
        )

    def process(self, frame: Frame, ranging: Ranging, found: Measurement | None) -> tuple[Depth]:
        self._check_source(ranging)
        if found is None:
            return (Depth(frame.header),)
        source, grid, metres, confidence = found
        error = LASER_ERROR if source == "lidar" else self.settings.sensor_error
        if source == "stereo":
            metres, error = self._triangulate(frame, ranging, found)

        flatness, reach = self.settings.flatness, self.settings.reach
        measured = metres
        if source != "depth":  # whose every reading is measured
            measured = np.where(confidence > FILLED, metres, np.float32(np.nan))
        pitch = math.radians(self.settings.max_pitch)
        outlined = find_supports(measured, grid, flatness, reach, self.settings.supports, pitch)
        supports = tuple(support for support, _ in outlined)
        elevation = free = None
        if supports:
            elevation = elevation_map(metres, grid, outlined, 2 * flatness)
            free = free_area(metres, grid, supports[0], 2.5 * flatness, reach)
        return (
            Depth(frame.header, source, grid, metres, confidence, error, supports, elevation, free),
        )

    def learnt(self) -> Mapping[str, State]:
        offsets = self._offsets.items()
        return {key: {"sums": offset.sums} for key, offset in offsets if offset.sums.any()}

    def _check_source(self, ranging: Ranging) -> None:
        offered, wanted = ranging.sources(), self.settings.source
        self._measured |= any(wanted in ("auto", name) for name in offered)
        if wanted in MAX_CELLS and not self._measured:
            raise TectumError(
                f"depth.source is '{wanted}' but the frame has no such stream; "
                f"choose from {', '.join([*offered, 'auto', 'none'])}"
            )

    def _measure(
        self, source: str, frame: Frame, ranging: Ranging, grid: Camera
    ) -> tuple[Array, Array]:
        size = (grid.width, grid.height)
        if source == "stereo":
            assert frame.camera and frame.camera.baseline
            left, right = (
                cv2.cvtColor(x, cv2.COLOR_BGR2GRAY) for x in (frame.image, ranging.right)
            )
            limit = frame.camera.fx * frame.camera.baseline / self.settings.nearest
            return stereo.match(left, right, size, limit)
        if source == "lidar":
            assert ranging.points is not None
            return depth_from_scan(ranging.points, grid)
        metres = cv2.resize(ranging.depth, size, interpolation=cv2.INTER_NEAREST_EXACT)
        metres = metres.astype(np.float32, copy=False)
        valid = (metres > 0) & (metres < np.inf)
        metres[~valid] = np.nan
        return metres, valid.view(np.uint8) * np.uint8(255)

    def _triangulate(
        self, frame: Frame, ranging: Ranging, found: Measurement
    ) -> tuple[Array, float]:
        """Metres and their error. What is too far to tell loses its confidence."""
        assert frame.camera and frame.camera.baseline
        _, grid, disparity, confidence = found
        focal_baseline = frame.camera.fx * frame.camera.baseline
        key = f"{frame.header.frame_id} {frame.camera.fx:.2f} {frame.camera.baseline:.4f}"
        if key not in self._offsets:
            saved = self.store.recall(self.name, key)
            self._offsets[key] = DisparityOffset(saved["sums"] if saved else None)
        corrected = self._offsets[key].correct(disparity, grid)
        if self.settings.learn and ranging.points is not None:
            self._offsets[key].learn(disparity, ranging.points, grid, focal_baseline)

        too_far = ~(corrected > 2 * DISPARITY_ERROR)
        corrected[too_far], confidence[too_far] = np.nan, 0
        return np.float32(focal_baseline) / corrected, DISPARITY_ERROR / focal_baseline
