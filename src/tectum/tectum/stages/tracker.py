"""Objects with ids that last."""

from pydantic import Field

from tectum.records import Frame, ObjectArray
from tectum.stages.base import DETECTIONS, FRAME, REGIONS, TRACKS, Settings, Stage
from tectum.vision.tracking import Tracker, merge


class TrackerSettings(Settings):
    patience: float = Field(1.0, ge=0, le=60)
    """Seconds for which an unseen object keeps its id."""
    acceleration: float = Field(1.0, gt=0)
    """Usual acceleration of objects, in m/s². More gives a quicker, noisier velocity."""


class TrackerStage(Stage[TrackerSettings]):
    """Regions and detections merged into objects, with stable ids and velocities."""

    kind = "tracker"
    reads = (FRAME, REGIONS, DETECTIONS)
    writes = (TRACKS,)

    def setup(self) -> None:
        self._tracker = Tracker()

    def process(
        self, frame: Frame, regions: ObjectArray, detections: ObjectArray
    ) -> tuple[ObjectArray]:
        found = merge(regions.objects, detections.objects)
        patience, acceleration = self.settings.patience, self.settings.acceleration
        tracked = self._tracker.update(frame, found, patience, acceleration)
        return (ObjectArray(frame.header, tracked),)
