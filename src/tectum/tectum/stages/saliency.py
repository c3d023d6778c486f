"""What draws attention, and the regions there."""

from collections.abc import Iterator
from dataclasses import fields
from itertools import repeat
from typing import Any, NamedTuple

import numpy as np
from pydantic import Field

from tectum.geometry.transforms import transform_points
from tectum.geometry.volumes import cells_inside
from tectum.records import Array, Box3D, Depth, Frame, Region, RegionArray, Saliency
from tectum.stages.base import DEPTH, FRAME, REGIONS, Settings, Stage, Topic, Volume, fixed
from tectum.vision.segmentation.colour import colour_regions
from tectum.vision.segmentation.depth import Bounds, depth_regions
from tectum.vision.segmentation.holes import hole_regions
from tectum.vision.segmentation.saliency import saliency_map

SALIENCY = Topic("saliency", Saliency)
CUES = ("intensity", "colour", "orientation", "depth")


class SaliencySettings(Settings):
    max_regions: int = Field(20, ge=0, le=500)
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
    near: float = Field(0.5, ge=0)
    """Metres within which nothing is left out for being large, or cut off by the image's edge."""
    creases: bool = True
    """With a depth camera, part things that touch, and find those that give no readings."""
    workspace: Volume | None = fixed(None)
    """Look only inside this [box on a TF frame](objects.md#keeping-the-gripper-out)."""
    exclude: dict[str, Volume] = fixed({}, max_length=32)
    """Named boxes on TF frames in which nothing is an object, such as a gripper."""


class Attended(NamedTuple):
    saliency: Saliency
    regions: RegionArray


class SaliencyStage(Stage[SaliencySettings]):
    """Saliency map, points of interest, and regions with masks and 3D boxes."""

    kind = "saliency"
    works_ahead = True
    reads = (FRAME, DEPTH)
    writes = (SALIENCY, REGIONS)

    def setup(self) -> None:
        self._volumes = [(volume, False) for volume in self.settings.exclude.values()]
        self._volumes += [(self.settings.workspace, True)] if self.settings.workspace else []
        self.links = tuple(volume.frame for volume, _ in self._volumes if volume.frame)
        self._reached = False

    def begin(self, frame: Frame, depth: Depth) -> tuple[Frame, Depth, Attended]:
        if frame.image is None or not self.settings.max_regions:
            return frame, depth, Attended(Saliency(frame.header), RegionArray(frame.header))
        weights = {cue: getattr(self.settings, cue) for cue in CUES}
        saliency = saliency_map(frame.image, depth.metres, weights)
        visited, regions = [], []
        for (row, column), region in self._attend(saliency, frame, depth):
            visited.append((column + 0.5, row + 0.5))
            if region is not None:
                regions.append(region)
            if len(regions) == self.settings.max_regions:
                break
        pixels_per_cell = np.divide(frame.image.shape[1::-1], saliency.shape[::-1])
        points = (np.reshape(visited, (-1, 2)) * pixels_per_cell).astype(np.float32)
        found = RegionArray(frame.header, tuple(regions), confined=bool(self._volumes))
        return frame, depth, Attended(Saliency(frame.header, saliency, points), found)

    def process(self, frame: Frame, depth: Depth, found: Attended) -> Attended:
        for name in self.links:
            problem = f"TF does not reach {name}, so no regions are given; publish it"
            self.problems.report(
                f"link {name}", problem if frame.transform_to(name) is None else None
            )
        self.problems.report(
            "reach", self._out_of_reach(depth) if found.saliency.map is not None else None
        )
        return found

    def _out_of_reach(self, depth: Depth) -> str | None:
        """For as long as no frame has shown anything within it."""
        if self._reached or depth.metres is None or np.isnan(depth.metres).all():
            return None
        readings = depth.metres[np.isfinite(depth.metres)]
        nearest = np.quantile(readings, 0.02)
        self._reached = bool(nearest < self.settings.max_distance)
        problem = (
            f"nothing is nearer than {nearest:.1f} m, so no regions are found; check the depth's "
            "unit (--depth-scale), or raise saliency.max_distance"
        )
        return None if self._reached else problem

    def _attend(
        self, saliency: Array, frame: Frame, depth: Depth
    ) -> Iterator[tuple[tuple[int, int], Region | None]]:
        assert frame.image is not None
        # A blinded sensor still sends images, with next to no readings in them.
        blind = depth.confidence is None or np.count_nonzero(depth.confidence[::4, ::4]) < 16
        poses = [frame.transform_to(volume.frame) for volume, _ in self._volumes]
        if blind or any(pose is None for pose in poses):
            # Where a volume cannot be checked, the gripper must not pass for an object.
            yield from () if self._volumes else colour_regions(saliency, frame.image)
            return
        allowed, size = None, (frame.image.shape[1], frame.image.shape[0])
        for (volume, wanted), pose in zip(self._volumes, poses, strict=True):
            assert pose is not None and depth.metres is not None and depth.camera
            fine = (
                cells_inside(depth.metres, depth.camera, pose, volume.centre, volume.size) == wanted
            )
            allowed = fine if allowed is None else allowed & fine
        bounds = Bounds(*(getattr(self.settings, field.name) for field in fields(Bounds)))
        yield from depth_regions(saliency, depth, size, bounds, allowed)
        for found in (
            hole_regions(depth, size) if bounds.creases and depth.source == "depth" else ()
        ):
            solid = found.box3d
            assert solid is not None
            fits = max(solid.size) < bounds.max_height / 2 and solid.distance < bounds.max_distance
            if fits and all(map(self._admits, self._volumes, poses, repeat(solid))):
                column, row = (
                    np.reshape(found.box, (2, 2)).mean(axis=0) / size * saliency.shape[::-1]
                )
                yield (int(row), int(column)), found

    @staticmethod
    def _admits(rule: tuple[Volume, bool], pose: Any, found: Box3D) -> bool:
        offset = transform_points(pose, np.array(found.position)) - rule[0].centre
        return bool((2 * np.abs(offset) <= rule[0].size).all()) == rule[1]
