"""What draws attention, and the regions there."""

from collections.abc import Iterator
from dataclasses import fields

import numpy as np
from pydantic import Field

from tectum.records import Array, Depth, Frame, Object, ObjectArray, Saliency
from tectum.stages.base import DEPTH, FRAME, REGIONS, Settings, Stage, Topic
from tectum.vision.colour_regions import colour_regions
from tectum.vision.depth_regions import Bounds, depth_regions
from tectum.vision.saliency import saliency_map

SALIENCY = Topic("saliency", Saliency)
CUES = ("intensity", "colour", "orientation", "depth")


class SaliencySettings(Settings):
    max_regions: int = Field(15, ge=0, le=500)
    """How many regions a frame gives, the most salient first. 0 switches the stage off."""
    intensity: float = Field(1.0, ge=0)
    """Weight of brightness contrast."""
    colour: float = Field(2.0, ge=0)
    """Weight of colour contrast."""
    orientation: float = Field(1.0, ge=0)
    """Weight of edges that differ from those around them."""
    depth: float = Field(2.0, ge=0)
    """Weight of depth contrast."""
    clearance: float = Field(0.015, gt=0)
    """Metres over its support from which a point belongs to an object."""
    gap: float = Field(0.015, gt=0)
    """Step in depth that parts two objects, in metres, besides the sensor's error."""
    upright: float = Field(0.0, ge=0)
    """Metres of upright surface that each image column of an object must hold; for rough ground."""
    min_height: float = Field(0.03, gt=0)
    """Metres."""
    max_height: float = Field(0.7, gt=0)
    """Metres. Whatever is taller is taken for a wall, a tree or furniture."""
    max_width: float = Field(0.7, gt=0)
    """Metres, across the view."""
    max_distance: float = Field(3.0, gt=0)
    """Metres."""


class SaliencyStage(Stage[SaliencySettings]):
    """Saliency map, points of interest, and regions with masks and 3D boxes."""

    kind = "saliency"
    reads = (FRAME, DEPTH)
    writes = (SALIENCY, REGIONS)

    def process(self, frame: Frame, depth: Depth) -> tuple[Saliency, ObjectArray]:
        if frame.image is None or not self.settings.max_regions:
            return Saliency(frame.header), ObjectArray(frame.header)
        weights = {cue: getattr(self.settings, cue) for cue in CUES}
        saliency = saliency_map(frame.image, depth.metres, weights)
        visited, regions = [], []
        for (row, column), region in self._attend(saliency, frame.image, depth):
            visited.append((column + 0.5, row + 0.5))
            if region is not None:
                regions.append(region)
            if len(regions) == self.settings.max_regions:
                break
        pixels_per_cell = np.divide(frame.image.shape[1::-1], saliency.shape[::-1])
        points = (np.reshape(visited, (-1, 2)) * pixels_per_cell).astype(np.float32)
        return Saliency(frame.header, saliency, points), ObjectArray(frame.header, tuple(regions))

    def _attend(
        self, saliency: Array, image: Array, depth: Depth
    ) -> Iterator[tuple[tuple[int, int], Object | None]]:
        # A blinded sensor still sends images, with next to no readings in them.
        if depth.confidence is None or np.count_nonzero(depth.confidence[::4, ::4]) < 16:
            return colour_regions(saliency, image)
        bounds = Bounds(*(getattr(self.settings, field.name) for field in fields(Bounds)))
        return depth_regions(saliency, depth, (image.shape[1], image.shape[0]), bounds)
