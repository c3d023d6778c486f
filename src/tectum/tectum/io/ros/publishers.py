"""The topics that follow from a record: itself, and views of it in standard messages."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

from tectum.geometry.lenses import ideal_calibration
from tectum.io import drawing
from tectum.io.ros import markers, sensors, wire
from tectum.io.ros.types import Build, Message
from tectum.records import (
    Array,
    Confidence,
    Depth,
    DetectionArray,
    Frame,
    Hands,
    NeuralMap,
    ObjectArray,
    Priors,
    RegionArray,
    Saliency,
    TrackArray,
)

Records = Mapping[str, Any]


@dataclass(frozen=True)
class Publisher:
    """A topic, and how to make its message from one frame's records. It may give None."""

    topic: str
    type: str
    make: Callable[[Records, Build], Message | None]


def publishers_of(name: str, record: type, tf_prefix: str = "") -> list[Publisher]:
    """All topics of the record called `name`; the first carries the record itself."""

    def view(suffix: str, kind: str, make: Callable[[Any, Build], Message | None]) -> Publisher:
        return Publisher(name + suffix, kind, lambda records, build: make(records[name], build))

    def image(suffix: str, draw: Callable[[Any], Array | None]) -> Publisher:
        return view(suffix, "sensor_msgs/Image", lambda x, build: _image(draw(x), x, build))

    def annotated(records: Records, build: Build) -> Message | None:
        frame = records["frame"]
        return _image(drawing.annotated(frame, records[name].objects), frame, build)

    def prior(records: Records, build: Build) -> Message | None:
        return _image(drawing.prior_picture(records[name], records["depth"]), records[name], build)

    def hands(records: Records, build: Build) -> Message | None:
        return _image(drawing.hands_picture(records["frame"], records[name]), records[name], build)

    def boxes_2d(records: Records, build: Build) -> Message:
        # Pixel boxes belong to the image, whichever frame the 3D results are given in.
        return markers.detections_2d(records[name], records["frame"].header, build)

    def panel(neural_map: NeuralMap, build: Build) -> Message:
        return markers.map_markers(neural_map, name, build)

    def frames(records: Records, build: Build) -> Message | None:
        message = markers.object_frames(records[name], tf_prefix, build)
        return message if message.transforms else None

    info = view("/camera_info", "sensor_msgs/CameraInfo", _camera_info)
    boxes = view("/markers", "visualization_msgs/MarkerArray", markers.object_markers)
    views: dict[type, list[Publisher]] = {
        Frame: [image("/image", lambda frame: frame.image), info],
        Depth: [
            image("/image", lambda depth: depth.metres),
            image("/confidence", lambda depth: depth.confidence),
            image("/elevation", lambda depth: depth.elevation),
            image("/free_area", lambda depth: depth.free),
            info,
        ],
        Saliency: [image("/image", drawing.saliency_picture)],
        Priors: [Publisher(f"{name}/image", "sensor_msgs/Image", prior)],
        Confidence: [
            image("/image", drawing.confidence_picture),
            image("/without_priors", partial(drawing.confidence_picture, before=True)),
        ],
        NeuralMap: [
            image("/image", drawing.map_picture),
            view("/markers", "visualization_msgs/MarkerArray", panel),
        ],
        RegionArray: [boxes],
        DetectionArray: [boxes],
        TrackArray: [boxes],
        ObjectArray: [boxes],
        Hands: [
            view("/events", "tectum_msgs/HandEvent", _event),
            view("/markers", "visualization_msgs/MarkerArray", markers.hand_markers),
            Publisher(f"{name}/image", "sensor_msgs/Image", hands),
        ],
    }
    if name == "objects":
        views[ObjectArray] += [
            Publisher(f"{name}/detections_2d", "vision_msgs/Detection2DArray", boxes_2d),
            view("/detections_3d", "vision_msgs/Detection3DArray", markers.detections_3d),
            view("/cloud", "sensor_msgs/PointCloud2", markers.object_cloud),
            Publisher(f"{name}/image", "sensor_msgs/Image", annotated),
            Publisher("/tf", "tf2_msgs/TFMessage", frames),
        ]
    return [view("", wire.message_type(record), wire.to_message), *views.get(record, [])]


def _image(pixels: Array | None, record: Any, build: Build) -> Message | None:
    return None if pixels is None else sensors.encode_image(pixels, record.header, build)


def _event(found: Hands, build: Build) -> Message | None:
    return wire.to_message(found.event, build) if found.event else None


def _camera_info(record: Frame | Depth, build: Build) -> Message | None:
    if record.camera is None:
        return None
    return sensors.encode_calibration(ideal_calibration(record.camera), record.header, build)
