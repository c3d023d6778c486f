"""Building messages without caring whose classes they are: rosbags' or rclpy's."""

from functools import cache
from typing import Any, Protocol

import numpy as np
from rosbags.interfaces import Nodetype
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore

Message = Any

# As in vision_msgs 4.1, which Humble, Jazzy and Kilted share and rosbags does not know.
VISION_MSGS = {
    "Point2D": "float64 x\nfloat64 y",
    "Pose2D": "vision_msgs/Point2D position\nfloat64 theta",
    "BoundingBox2D": "vision_msgs/Pose2D center\nfloat64 size_x\nfloat64 size_y",
    "BoundingBox3D": "geometry_msgs/Pose center\ngeometry_msgs/Vector3 size",
    "ObjectHypothesis": "string class_id\nfloat64 score",
    "ObjectHypothesisWithPose": (
        "vision_msgs/ObjectHypothesis hypothesis\ngeometry_msgs/PoseWithCovariance pose"
    ),
    **{
        f"Detection{n}D": (
            "std_msgs/Header header\nvision_msgs/ObjectHypothesisWithPose[] results\n"
            f"vision_msgs/BoundingBox{n}D bbox\nstring id"
        )
        for n in (2, 3)
    },
    **{
        f"Detection{n}DArray": f"std_msgs/Header header\nvision_msgs/Detection{n}D[] detections"
        for n in (2, 3)
    },
}
# The fields of yolo_ros's messages, for bags that hold no definitions.
YOLO_MSGS = {
    "Point2D": "float64 x\nfloat64 y",
    "Vector2": "float64 x\nfloat64 y",
    "Pose2D": "yolo_msgs/Point2D position\nfloat64 theta",
    "BoundingBox2D": "yolo_msgs/Pose2D center\nyolo_msgs/Vector2 size",
    "BoundingBox3D": "geometry_msgs/Pose center\ngeometry_msgs/Vector3 size\nstring frame_id",
    "Mask": "int32 height\nint32 width\nyolo_msgs/Point2D[] data",
    "KeyPoint2D": "int32 id\nyolo_msgs/Point2D point\nfloat64 score",
    "KeyPoint3D": "int32 id\ngeometry_msgs/Point point\nfloat64 score",
    "KeyPoint2DArray": "yolo_msgs/KeyPoint2D[] data",
    "KeyPoint3DArray": "yolo_msgs/KeyPoint3D[] data\nstring frame_id",
    "Detection": (
        "int32 class_id\nstring class_name\nfloat64 score\nstring id\n"
        "yolo_msgs/BoundingBox2D bbox\nyolo_msgs/BoundingBox3D bbox3d\nyolo_msgs/Mask mask\n"
        "yolo_msgs/KeyPoint2DArray keypoints\nyolo_msgs/KeyPoint3DArray keypoints3d"
    ),
    "DetectionArray": "std_msgs/Header header\nyolo_msgs/Detection[] detections",
}
FOREIGN = {"vision_msgs": VISION_MSGS, "yolo_msgs": YOLO_MSGS}


class Build(Protocol):
    def __call__(self, type_name: str, /, **fields: Any) -> Message:
        """A message such as `std_msgs/Header`. Fields that are left out stay empty."""


def full_name(type_name: str) -> str:
    return type_name if type_name.count("/") == 2 else type_name.replace("/", "/msg/")


@cache
def typestore() -> Typestore:
    """The common types, and those of other detectors."""
    store = get_typestore(Stores.ROS2_JAZZY)
    for package, definitions in FOREIGN.items():
        for name, text in definitions.items():
            store.register(get_types_from_msg(text, f"{package}/msg/{name}"))
    return store


def build(type_name: str, /, **fields: Any) -> Message:
    """Build one of rosbags' messages."""
    name = full_name(type_name)
    values = {
        field: _conform(node, fields[field]) if field in fields else _empty(node)
        for field, node in typestore().fielddefs[name][1]
    }
    return typestore().types[name](**values)


def serialize(message: Message) -> bytes:
    return bytes(typestore().serialize_cdr(message, message.__msgtype__))


def from_ros1(message: Message, kind: str) -> Message:
    """A ROS 1 message as its ROS 2 namesake, field by field."""
    given = {name.lower(): value for name, value in vars(message).items()}
    fields = {}
    for name, (_, details) in typestore().fielddefs[kind][1]:
        if name in given:
            value = given[name]
            if hasattr(value, "__msgtype__"):
                value = from_ros1(value, str(details))
            elif isinstance(value, list):
                value = [
                    from_ros1(x, x.__msgtype__) if hasattr(x, "__msgtype__") else x for x in value
                ]
            fields[name] = value
    return build(kind, **fields)


def _conform(node: Any, value: Any) -> Any:
    """rosbags wants numbers in arrays of the exact type, and all else in lists."""
    kind, details = node
    if kind not in (Nodetype.ARRAY, Nodetype.SEQUENCE):
        return value
    element_kind, element = details[0]
    if element_kind == Nodetype.BASE and element[0] != "string":
        return np.ascontiguousarray(value, element[0])
    return list(value)


def _empty(node: Any) -> Any:
    kind, details = node
    if kind == Nodetype.BASE:
        return "" if details[0] == "string" else 0
    if kind == Nodetype.NAME:
        return build(details)
    length = details[1] if kind == Nodetype.ARRAY else 0
    return _conform(node, [_empty(details[0]) for _ in range(length)])
