"""Observations joined into tracks."""

from itertools import count
from typing import NamedTuple

from pydantic import Field

from tectum._util.ids import lasting_ids
from tectum.records import DetectionArray, Forecast, Frame, Priors, RegionArray, TrackArray
from tectum.stages.base import (
    CATEGORIZED,
    DETECTIONS,
    FORECAST,
    FRAME,
    PRIORS,
    REGIONS,
    TRACKS,
    Settings,
    Stage,
)
from tectum.vision.tracking.fusion import fuse, of_detection, on_regions
from tectum.vision.tracking.tracker import Tracker


class TrackerSettings(Settings):
    patience: float = Field(1.0, ge=0, le=60)
    """Seconds for which an unseen object keeps its id."""
    acceleration: float = Field(1.0, gt=0)
    """Usual acceleration of objects, in m/s². More gives a quicker, noisier velocity."""


class Tracked(NamedTuple):
    tracks: TrackArray
    forecast: Forecast


class TrackerStage(Stage[TrackerSettings]):
    """Regions, detections and categories joined into tracks, with lasting ids and velocities. A
    detection that is missed is bridged for up to half a second."""

    kind = "tracker"
    reads = (FRAME, REGIONS, DETECTIONS, CATEGORIZED, PRIORS)
    writes = (TRACKS, FORECAST)

    def setup(self) -> None:
        self._tracker = Tracker(lasting_ids("tracks") if self.jobs.live else count(1))

    def process(
        self,
        frame: Frame,
        regions: RegionArray,
        detected: DetectionArray,
        categorized: DetectionArray,
        priors: Priors,
    ) -> Tracked:
        believed = [x for x in categorized.detections if x.category.is_reported]
        doubtful = [x for x in categorized.detections if not x.category.is_reported]
        if regions.confined:
            believed, doubtful = on_regions(believed, regions.regions), []
        sightings = fuse(regions.regions, detected.detections, believed)
        patience, acceleration = self.settings.patience, self.settings.acceleration
        tracks = self._tracker.update(frame, sightings, patience, acceleration, priors.strength)
        # A key frame's doubtful boxes are for evaluation. Tracked, they would hand ids around.
        tracks += tuple(map(of_detection, doubtful))
        return Tracked(TrackArray(frame.header, tracks), self._tracker.forecast(frame))
