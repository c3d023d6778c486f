"""Another detector's boxes, placed in 3D."""

from tectum.records import Depth, Frame, ObjectArray
from tectum.stages.base import DEPTH, DETECTIONS, FRAME, GIVEN_BOXES, Settings, Stage
from tectum.vision.depth_regions import lift_detection


class DetectorStage(Stage[Settings]):
    """The boxes of `--detections`, with the distance and 3D box of what they show."""

    kind = "detector"
    reads = (FRAME, DEPTH, GIVEN_BOXES)
    writes = (DETECTIONS,)

    def process(self, frame: Frame, depth: Depth, given: ObjectArray) -> tuple[ObjectArray]:
        if frame.camera is None:
            return (given,)
        size = (frame.camera.width, frame.camera.height)
        lifted = tuple(lift_detection(found, depth, size) for found in given.objects)
        return (ObjectArray(frame.header, lifted),)
