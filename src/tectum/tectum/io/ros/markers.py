"""Objects and maps in the messages that other packages and RViz read."""

import re
import unicodedata
import zlib
from typing import Any

import numpy as np

from tectum.geometry.transforms import from_quaternion
from tectum.io.drawing import caption, heat, label_colour
from tectum.io.ros.sensors import encode_cloud, encode_components, encode_header, encode_tf
from tectum.io.ros.types import Build, Message
from tectum.records import UNKNOWN, Hands, Header, NeuralMap, Object, ObjectArray

ARROW, CUBE, SPHERE, CUBE_LIST, TEXT = 0, 1, 2, 6, 9
DELETE_ALL = 3
UPRIGHT = (0.0, 0.0, 0.0, 1.0)
ORIGIN = (0.0, 0.0, 0.0)
PANEL_WIDTH = 0.5
SPACE_WIDTH = 0.3
"""As a share of the text's height."""


def detections_2d(objects: ObjectArray, image: Header, build: Build) -> Message:
    """Each result's pose is filled in only if it is in the frame of the image."""

    def box(found: Object) -> Message:
        left, top, right, bottom = map(float, found.box)
        middle = build("vision_msgs/Point2D", x=(left + right) / 2, y=(top + bottom) / 2)
        centre = build("vision_msgs/Pose2D", position=middle)
        size = {"size_x": right - left, "size_y": bottom - top}
        return build("vision_msgs/BoundingBox2D", center=centre, **size)

    found = objects.objects
    if objects.header != image:
        found = tuple(Object(x.box, x.label, x.score, x.id) for x in found)
    return _detections(2, image, [(x, box(x)) for x in found], build)


def detections_3d(objects: ObjectArray, build: Build) -> Message:
    """Only the objects that have a position. A size that was not measured is zero."""

    def box(found: Object) -> Message:
        size = encode_components("Vector3", found.size or ORIGIN, build)
        return build("vision_msgs/BoundingBox3D", center=_pose_of(found, build), size=size)

    return _detections(3, objects.header, [(x, box(x)) for x in _placed(objects)], build)


def tf_name(found: Object, prefix: str = "") -> str:
    """Such as `coffee_mug_3`: the label in plain letters, then the id, which makes it unique."""
    plain = unicodedata.normalize("NFKD", found.label).encode("ascii", "ignore").decode()
    word = re.sub(r"^[^a-z]+", "", "_".join(re.findall(r"[a-z0-9]+", plain.lower())))[:40].rstrip(
        "_"
    )
    return f"{prefix}{word if word and found.label != UNKNOWN else 'object'}_{found.id}"


def object_cloud(objects: ObjectArray, build: Build) -> Message:
    points = [x.points for x in objects.objects if x.points is not None]
    return encode_cloud(np.vstack([np.empty((0, 3)), *points]), objects.header, build)


def object_frames(objects: ObjectArray, prefix: str, build: Build) -> Message:
    poses = {
        tf_name(x, prefix): from_quaternion(x.orientation or UPRIGHT, x.position or ORIGIN)
        for x in _placed(objects)
    }
    return encode_tf(poses, objects.header, build)


def object_markers(objects: ObjectArray, build: Build) -> Message:
    """A box, or a ball for a learnt position, with a caption and the next second's path."""
    markers = _Markers(objects.header, build)
    for found in _placed(objects):
        assert found.position is not None
        colour, pose = label_colour(found.label), _pose_of(found, build)
        scale = (found.distance or 1.0) / 40
        size = tuple(max(side, 0.005) for side in found.size or (2 * scale,) * 3)
        markers.add("boxes", CUBE if found.size else SPHERE, size, colour, 0.5, pose=pose)
        markers.add_text("captions", caption(found), scale, colour, pose)
        if found.velocity is not None and np.linalg.norm(found.velocity) > 2 * scale:
            ends = (found.position, tuple(np.add(found.position, found.velocity)))
            points = [encode_components("Point", end, build) for end in ends]
            markers.add("velocities", ARROW, (scale / 4, scale / 2, 0), colour, points=points)
    return markers.array()


def hand_markers(found: Hands, build: Build) -> Message:
    """The volume of interest, green while a hand is in it, and the posture's name."""
    volume, colour = found.volume, (80, 200, 60) if found.hands else (200, 200, 200)
    markers = _Markers(Header(found.header.stamp_ns, volume.frame), build)
    pose = _pose(volume.centre, UPRIGHT, build)
    markers.add("volume", CUBE, volume.size, colour, 0.15, pose=pose)
    if found.posture:
        markers.add_text("posture", found.posture, 0.06, colour, pose)
    return markers.array()


def map_markers(neural_map: NeuralMap, name: str, build: Build) -> Message:
    """All objects' activity as a height field, on a panel that floats above the camera."""
    activity = neural_map.activity.max(axis=0, initial=0)
    markers = _Markers(neural_map.header, build)
    if activity.size:
        pitch = PANEL_WIDTH / max(activity.shape[1], 10)
        # Each map has a place of its own, whichever node publishes it.
        row, column = divmod(zlib.crc32(name.encode()) % 31, 4)
        corner = np.array([(column - 2) * 1.2 * PANEL_WIDTH, -0.9 - 0.6 * row, 1.5])
        cells = [(c * pitch, r * pitch, -0.1 * level) for (r, c), level in np.ndenumerate(activity)]
        points = [encode_components("Point", tuple(corner + cell), build) for cell in cells]
        colours = [_colour(bgr, 1.0, build) for bgr in heat(activity).reshape(-1, 3)]
        markers.add("neurons", CUBE_LIST, (pitch,) * 3, (255,) * 3, points=points, colors=colours)
        above = _pose(tuple(corner + np.array([PANEL_WIDTH / 2, -0.08, 0])), UPRIGHT, build)
        markers.add_text("title", name, 0.05, (255,) * 3, above)
    return markers.array()


class _Markers:
    """An array that first clears the last one, so that what is gone leaves no ghost."""

    def __init__(self, header: Header, build: Build) -> None:
        self._header, self._build = encode_header(header, build), build
        self._markers = [build("visualization_msgs/Marker", header=self._header, action=DELETE_ALL)]

    def add(
        self, group: str, shape: int, scale: Any, bgr: Any, alpha: float = 1.0, **fields: Any
    ) -> None:
        build = self._build
        fields.setdefault("pose", _pose(ORIGIN, UPRIGHT, build))
        fields |= {"scale": encode_components("Vector3", scale, build), "type": shape}
        fields |= {"color": _colour(bgr, alpha, build), "ns": group, "id": len(self._markers)}
        self._markers.append(build("visualization_msgs/Marker", header=self._header, **fields))

    def add_text(self, group: str, text: str, height: float, bgr: Any, pose: Message) -> None:
        # RViz takes scale.x as the width of a space, and 0 as that of letters a metre high.
        self.add(group, TEXT, (SPACE_WIDTH * height, 0, height), bgr, pose=pose, text=text)

    def array(self) -> Message:
        return self._build("visualization_msgs/MarkerArray", markers=self._markers)


def _placed(objects: ObjectArray) -> list[Object]:
    return [found for found in objects.objects if found.position is not None]


def _colour(bgr: Any, alpha: float, build: Build) -> Message:
    b, g, r = (int(channel) / 255 for channel in bgr)
    return build("std_msgs/ColorRGBA", r=r, g=g, b=b, a=alpha)


def _pose(position: tuple[float, ...], orientation: tuple[float, ...], build: Build) -> Message:
    return build(
        "geometry_msgs/Pose",
        position=encode_components("Point", position, build),
        orientation=encode_components("Quaternion", orientation, build),
    )


def _pose_of(found: Object, build: Build) -> Message:
    return _pose(found.position or ORIGIN, found.orientation or UPRIGHT, build)


def _detections(
    dimensions: int, header: Header, boxed: list[tuple[Object, Message]], build: Build
) -> Message:
    stamped, kind, detections = encode_header(header, build), f"Detection{dimensions}D", []
    for found, box in boxed:
        covariance = np.zeros((6, 6))
        covariance[:3, :3] = np.reshape(found.covariance or np.zeros(9), (3, 3))
        pose = {"pose": _pose_of(found, build), "covariance": covariance.ravel()}
        guess = {"class_id": found.label, "score": float(found.score)}
        result = build(
            "vision_msgs/ObjectHypothesisWithPose",
            hypothesis=build("vision_msgs/ObjectHypothesis", **guess),
            pose=build("geometry_msgs/PoseWithCovariance", **pose),
        )
        fields = {"results": [result], "bbox": box, "id": str(found.id)}
        detections.append(build(f"vision_msgs/{kind}", header=stamped, **fields))
    return build(f"vision_msgs/{kind}Array", header=stamped, detections=detections)
