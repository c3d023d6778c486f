"""Sensor messages to arrays, and back."""

from contextlib import suppress
from dataclasses import replace
from types import SimpleNamespace

import cv2
import numpy as np
from rosbags.image.image import ImageError, convert_color, to_cvtype

from tectum.errors import TectumError
from tectum.geometry.transforms import from_quaternion, to_quaternion
from tectum.io.calibration import calibration_from
from tectum.io.depth import depth_in_metres, depth_in_millimetres
from tectum.io.pictures import decode_picture
from tectum.io.ros.rvl import decode_rvl
from tectum.io.ros.types import Build, Message
from tectum.records import NANOSECONDS, UNKNOWN, Array, Calibration, Header, Object

DEPTH_HEADER_BYTES = 12
FLOAT32, FLOAT64 = 7, 8
FLOATS = {FLOAT32: "f4", FLOAT64: "f8"}
ENCODINGS = {
    ("uint8", 2): "mono8",
    ("uint8", 3): "bgr8",
    ("uint16", 2): "16UC1",
    ("float32", 2): "32FC1",
}


def stamp_of(message: Message) -> int:
    return int(message.header.stamp.sec) * NANOSECONDS + int(message.header.stamp.nanosec)


def frame_name(name: str) -> str:
    return name.lstrip("/")  # ROS 1 often wrote a slash, which tf2 refuses


def decode_header(message: Message) -> Header:
    return Header(stamp_of(message), frame_name(message.header.frame_id))


def encode_time(stamp_ns: int, build: Build) -> Message:
    seconds, nanoseconds = divmod(stamp_ns, NANOSECONDS)
    return build("builtin_interfaces/Time", sec=seconds, nanosec=nanoseconds)


def encode_header(header: Header, build: Build) -> Message:
    stamp = encode_time(header.stamp_ns, build)
    return build("std_msgs/Header", stamp=stamp, frame_id=header.frame_id)


def decode_pixels(message: Message) -> Array:
    """The pixels of an Image as they are encoded, less padding and in this machine's byte order."""
    try:
        _, _, scalar, channels = to_cvtype(message.encoding)
    except ImageError:
        raise TectumError(
            f"the image encoding '{message.encoding}' is not supported; publish bgr8 or rgb8"
        ) from None
    dtype = np.dtype(scalar).newbyteorder(">" if message.is_bigendian else "<")
    height, row_bytes = message.height, message.width * channels * dtype.itemsize
    if not 0 < row_bytes <= message.step or not 0 < message.step * height <= len(message.data):
        raise TectumError(
            f"an image of {message.width} x {height} with step {message.step} holds "
            f"{len(message.data)} bytes; mend its publisher"
        )
    rows = np.frombuffer(message.data, np.uint8, message.step * height).reshape(height, -1)
    pixels = np.require(rows[:, :row_bytes].view(dtype), scalar, ["C", "A", "W"])
    return pixels.reshape(height, -1, channels) if channels > 1 else pixels


def decode_image(message: Message) -> Array:
    """An Image, a CompressedImage or a coloured cloud as 8-bit BGR."""
    if hasattr(message, "point_step"):
        return decode_cloud_colours(message)
    if hasattr(message, "format"):
        data = np.frombuffer(message.data, np.uint8)
        return decode_picture(data, cv2.IMREAD_COLOR, "a compressed image")
    encoding = {"8UC1": "mono8", "8UC3": "bgr8"}.get(message.encoding, message.encoding)
    try:
        return convert_color(decode_pixels(message), encoding, "bgr8")
    except (ImageError, cv2.error):
        raise TectumError(
            f"'{encoding}' is no colour or grey image; choose another image topic"
        ) from None


def decode_depth(message: Message, scale: float | None = None) -> Array:
    """An Image or a CompressedImage as metres. `scale` is the metres of one unit, if unusual."""
    return depth_in_metres(decode_stored_depth(message), scale)


def decode_stored_depth(message: Message) -> Array:
    """In the unit that its driver gave it."""
    if not hasattr(message, "format"):
        return decode_pixels(message)
    data, form = np.frombuffer(message.data, np.uint8), message.format.lower()
    if "jpeg" in form:
        raise TectumError(f"depth as '{message.format}' keeps only 8 bits; use compressedDepth")
    skip = DEPTH_HEADER_BYTES if "compresseddepth" in form else 0
    if "rvl" in form:
        stored = decode_rvl(data[skip:])
    else:
        stored = decode_picture(data[skip:], cv2.IMREAD_UNCHANGED, "a compressed depth image")
    if skip and form.startswith("32fc1"):
        scale, shift = data[4:skip].copy().view("<f4")
        stored = np.divide(scale, stored - shift, np.zeros(stored.shape, "f4"), where=stored > 0)
    return stored


def encode_image(pixels: Array, header: Header, build: Build) -> Message:
    return build(
        "sensor_msgs/Image",
        header=encode_header(header, build),
        height=pixels.shape[0],
        width=pixels.shape[1],
        encoding=ENCODINGS[pixels.dtype.name, pixels.ndim],
        step=pixels[0].nbytes,
        data=np.ascontiguousarray(pixels).view(np.uint8).ravel(),
    )


def encode_compressed(pixels: Array, header: Header, build: Build) -> Message:
    """Colour as JPEG; depth as PNG of whole millimetres."""
    if pixels.dtype == np.float32:
        png = cv2.imencode(".png", depth_in_millimetres(pixels), [cv2.IMWRITE_PNG_COMPRESSION, 9])
        form, data = "16UC1; compressedDepth png", np.pad(png[1], (DEPTH_HEADER_BYTES, 0))
    else:
        jpeg = cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, 85])
        form, data = "bgr8; jpeg compressed bgr8", jpeg[1]
    stamped = encode_header(header, build)
    return build("sensor_msgs/CompressedImage", header=stamped, format=form, data=data)


def decode_calibration(message: Message) -> Calibration | None:
    """A CameraInfo, for images as they are published: cut to its region, and binned."""
    if hasattr(message, "K"):  # ROS 1 writes capitals
        message = SimpleNamespace(**{name.lower(): x for name, x in vars(message).items()})
    roi, binning = message.roi, (message.binning_x or 1, message.binning_y or 1)
    size = (
        (roi.width or message.width) // binning[0],
        (roi.height or message.height) // binning[1],
    )
    shift = np.array([[1, 0, -int(roi.x_offset)], [0, 1, -int(roi.y_offset)], [0, 0, 1]])
    cut = np.diag([1 / binning[0], 1 / binning[1], 1]) @ shift
    K, P = ((cut @ np.reshape(m, (3, -1))).ravel().tolist() for m in (message.k, message.p))
    lens = calibration_from(size, K, P, message.d, message.r, message.distortion_model)
    whole = (roi.width, roi.height) in ((0, 0), (message.width, message.height))
    return lens and replace(lens, cropped=not whole)


def encode_calibration(calibration: Calibration, header: Header, build: Build) -> Message:
    if calibration.intrinsics is None:
        K = np.reshape(calibration.projection, (3, 4))[:, :3].ravel().tolist()
        calibration = replace(calibration, intrinsics=tuple(K), distortion=(0.0,) * 5)
    return build(
        "sensor_msgs/CameraInfo",
        header=encode_header(header, build),
        width=calibration.width,
        height=calibration.height,
        distortion_model=calibration.model,
        d=np.array(calibration.distortion, float),
        k=np.array(calibration.intrinsics, float),
        r=np.array(calibration.rotation, float),
        p=np.array(calibration.projection, float),
    )


def decode_cloud(message: Message) -> Array:
    """The points (rows, columns, 3) of a PointCloud2, holes included."""
    kinds = {field.name: FLOATS.get(field.datatype) for field in message.fields}
    if not all(kinds.get(axis) for axis in "xyz"):
        raise TectumError("the cloud has no float fields x, y and z; choose another cloud topic")
    if not message.height * message.width:
        return np.empty((0, 0, 3), np.float32)
    return np.dstack([_field(message, axis, str(kinds[axis])) for axis in "xyz"]).astype("f4")


def decode_cloud_colours(message: Message) -> Array:
    """An organised cloud as a BGR image. Its float `rgb` holds packed bytes, not a number."""
    names = {field.name for field in message.fields} & {"rgb", "rgba"}
    if not names or message.height < 2:
        raise TectumError("only an organised, coloured cloud can be the image; choose a camera")
    packed = _field(message, names.pop(), "u4").astype("<u4", order="C")
    return packed[..., None].view(np.uint8)[..., :3].copy()


def _field(cloud: Message, name: str, kind: str) -> Array:
    offset = next(field.offset for field in cloud.fields if field.name == name)
    shape, strides = (cloud.height, cloud.width), (cloud.row_step, cloud.point_step)
    if cloud.point_step >= 12 and cloud.height * cloud.width <= len(cloud.data):
        with suppress(TypeError, ValueError):
            return np.ndarray(
                shape, "<>"[bool(cloud.is_bigendian)] + kind, cloud.data, offset, strides
            )
    raise TectumError("the cloud's data is shorter than it says; mend its publisher")


def encode_cloud(points: Array, header: Header, build: Build) -> Message:
    fields = [
        build("sensor_msgs/PointField", name=axis, offset=4 * place, datatype=FLOAT32, count=1)
        for place, axis in enumerate("xyz")
    ]
    return build(
        "sensor_msgs/PointCloud2",
        header=encode_header(header, build),
        height=1,
        width=len(points),
        fields=fields,
        point_step=12,
        row_step=12 * len(points),
        data=np.ascontiguousarray(points, "<f4").view(np.uint8).ravel(),
    )


def components(message: Message, axes: str = "xyz") -> tuple[float, ...]:
    return tuple(float(getattr(message, axis)) for axis in axes)


def encode_components(kind: str, values: tuple[float, ...], build: Build) -> Message:
    """A geometry_msgs Point, Vector3 or Quaternion."""
    return build(f"geometry_msgs/{kind}", **dict(zip("xyzw", map(float, values), strict=False)))


def encode_transform(matrix: Array, build: Build) -> Message:
    return build(
        "geometry_msgs/Transform",
        translation=encode_components("Vector3", tuple(matrix[:3, 3]), build),
        rotation=encode_components("Quaternion", to_quaternion(matrix), build),
    )


def decode_transform(message: Message) -> Array:
    return from_quaternion(components(message.rotation, "xyzw"), components(message.translation))


def encode_tf(children: dict[str, Array], parent: Header, build: Build) -> Message:
    transforms = [
        build(
            "geometry_msgs/TransformStamped",
            header=encode_header(parent, build),
            child_frame_id=child,
            transform=encode_transform(matrix, build),
        )
        for child, matrix in children.items()
    ]
    return build("tf2_msgs/TFMessage", transforms=transforms)


def decode_detections(message: Message) -> tuple[Object, ...]:
    """Of vision_msgs, each box with its likeliest class, or of yolo_msgs."""
    found = []
    for detection in message.detections:
        bbox = detection.bbox
        if not hasattr(bbox.center, "position"):
            raise TectumError("the detections use vision_msgs from before Humble; convert the bag")
        if hasattr(detection, "class_name"):
            (width, height) = components(bbox.size, "xy")
            guesses = [(detection.score, detection.class_name)]
        else:
            width, height = bbox.size_x, bbox.size_y
            guesses = [(x.hypothesis.score, x.hypothesis.class_id) for x in detection.results]
        (x, y) = components(bbox.center.position, "xy")
        (score, label) = max(guesses, default=(1, ""))
        if not (np.abs([x, y, width, height, score]) < 1e9).all() or min(width, height) < 0:
            raise TectumError("a detection has no valid box or score; mend its node")
        box = (x - width / 2, y - height / 2, x + width / 2, y + height / 2)
        found.append(Object(box, label or UNKNOWN, float(score)))
    return tuple(found)
