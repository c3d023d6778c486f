"""Objects with ids that last."""

from pydantic import Field

from tectum.records import Forecast, Frame, ObjectArray, Priors
from tectum.stages.base import DETECTIONS, FORECAST, FRAME, PRIORS, REGIONS, TRACKS, Settings, Stage
from tectum.vision.tracking.tracker import Tracker, merge


class TrackerSettings(Settings):
    patience: float = Field(1.0, ge=0, le=60)
    """Seconds for which an unseen object keeps its id."""
    acceleration: float = Field(1.0, gt=0)
    """Usual acceleration of objects, in m/s². More gives a quicker, noisier velocity."""


class TrackerStage(Stage[TrackerSettings]):
    """Regions and detections merged into objects, with stable ids and velocities. A detection that
    is missed is bridged for up to half a second."""

    kind = "tracker"
    reads = (FRAME, REGIONS, DETECTIONS, PRIORS)
    writes = (TRACKS, FORECAST)

    def setup(self) -> None:
        self._tracker = Tracker()

    def process(
        self, frame: Frame, regions: ObjectArray, detections: ObjectArray, priors: Priors
    ) -> tuple[ObjectArray, Forecast]:
        found = merge(regions.objects, detections.objects)
        patience, acceleration = self.settings.patience, self.settings.acceleration
        tracked = self._tracker.update(frame, found, patience, acceleration, priors.strength)
        return ObjectArray(frame.header, tracked), self._tracker.forecast(frame)
