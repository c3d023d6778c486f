"""Records as messages. Definitions and conversions both follow from a record's fields."""

import math
from collections.abc import Callable
from dataclasses import dataclass, is_dataclass
from functools import cache
from types import NoneType, SimpleNamespace, UnionType
from typing import Annotated, Any, Union, get_args, get_origin, get_type_hints

import numpy as np
from rosbags.typesys import get_types_from_msg

from tectum.errors import TectumError
from tectum.io.ros import sensors
from tectum.io.ros.types import Build, Message, full_name, typestore
from tectum.records import Array, Header
from tectum.records.base import package_of

NO_HEADER = Header(0, "")
TENSOR = "# An array of any shape, by rows.\n\nuint32[] shape\nfloat32[] data\n"


@dataclass(frozen=True)
class Codec:
    """How one kind of field travels."""

    ros_type: str
    encode: Callable[[Any, Build], Any]
    decode: Callable[[Any], Any]
    record: type | None = None
    """The record inside it, if any."""


def message_type(record: type) -> str:
    return f"{package_of(record).strip('_').lower()}_msgs/{record.__name__}"


def to_message(record: Any, build: Build) -> Message:
    kind: type = type(record)
    codecs = field_codecs(kind)
    fields = {name: codec.encode(getattr(record, name), build) for name, codec in codecs.items()}
    return build(message_type(kind), **fields)


def from_message(record: type, message: Message) -> Any:
    """A field that a recorded message lacks keeps its default."""
    codecs = {name: x for name, x in field_codecs(record).items() if hasattr(message, name)}
    return record(**{name: codec.decode(getattr(message, name)) for name, codec in codecs.items()})


@cache
def field_codecs(record: type) -> dict[str, Codec]:
    hints = get_type_hints(record, include_extras=True)
    return {name: _codec(hint) for name, hint in hints.items()}


def with_parts(record: type) -> list[type]:
    """A record, and all the records inside it."""
    inner = (codec.record for codec in field_codecs(record).values() if codec.record)
    return [record, *(part for nested in inner for part in with_parts(nested))]


@cache
def register(record: type) -> None:
    """Tell rosbags of a record's message type."""
    types = get_types_from_msg(TENSOR, "tectum_msgs/msg/Tensor")
    for part in with_parts(record):
        lines = (f"{codec.ros_type} {name}" for name, codec in field_codecs(part).items())
        types |= get_types_from_msg("\n".join(lines), full_name(message_type(part)))
    typestore().register(types)


def _codec(hint: Any) -> Codec:
    origin, arguments = get_origin(hint), get_args(hint)
    if origin in (Union, UnionType):
        (present,) = (argument for argument in arguments if argument is not NoneType)
        return _optional(_codec(present))
    if origin is Annotated:
        return _TAGGED[arguments[1]]
    if origin is tuple:
        return _sequence(_codec(arguments[0]), "[]")
    if hint in _PLAIN:
        return _PLAIN[hint]
    if not (isinstance(hint, type) and is_dataclass(hint)):
        raise TectumError(
            f"a record cannot hold {hint}; use numbers, text, tuples, other records, or the field "
            "types of tectum.records"
        )
    return Codec(message_type(hint), to_message, lambda message: from_message(hint, message), hint)


def _sequence(item: Codec, brackets: str) -> Codec:
    return Codec(
        item.ros_type + brackets,
        lambda values, build: [item.encode(value, build) for value in values],
        lambda values: tuple(map(item.decode, values)),
        item.record,
    )


def _optional(present: Codec) -> Codec:
    """None is NaN, an empty text or an empty image; for anything else, an empty list."""
    if present.ros_type not in _BLANKS:
        listed = _sequence(present, "[<=1]")
        return Codec(
            listed.ros_type,
            lambda value, build: listed.encode([] if value is None else [value], build),
            lambda values: next(iter(listed.decode(values)), None),
            present.record,
        )
    blank, is_blank = _BLANKS[present.ros_type]
    return Codec(
        present.ros_type,
        lambda value, build: present.encode(blank if value is None else value, build),
        lambda field: None if is_blank(field) else present.decode(field),
    )


def _scalar(ros_type: str, kind: type) -> Codec:
    return Codec(ros_type, lambda value, _: kind(value), kind)


def _components(kind: str, axes: str) -> Codec:
    return Codec(
        f"geometry_msgs/{kind}",
        lambda values, build: sensors.encode_components(kind, values, build),
        lambda message: sensors.components(message, axes),
    )


def _encode_picture(pixels: Array, build: Build) -> Message:
    if not pixels.size:
        return build("sensor_msgs/Image")
    return sensors.encode_image(pixels, NO_HEADER, build)


def _encode_tensor(array: Array, build: Build) -> Message:
    return build("tectum_msgs/Tensor", shape=array.shape, data=array.astype(np.float32).ravel())


_PLAIN: dict[type, Codec] = {
    bool: _scalar("bool", bool),
    int: _scalar("int64", int),
    float: _scalar("float64", float),
    str: _scalar("string", str),
    Header: Codec(
        "std_msgs/Header",
        sensors.encode_header,
        lambda header: sensors.decode_header(SimpleNamespace(header=header)),
    ),
}
_TAGGED = {
    "box": _sequence(_PLAIN[float], "[4]"),
    "covariance": _sequence(_PLAIN[float], "[9]"),
    "point": _components("Point", "xyz"),
    "vector": _components("Vector3", "xyz"),
    "quaternion": _components("Quaternion", "xyzw"),
    "picture": Codec("sensor_msgs/Image", _encode_picture, sensors.decode_pixels),
    "tensor": Codec(
        "tectum_msgs/Tensor",
        _encode_tensor,
        lambda message: np.array(message.data, np.float32).reshape(tuple(message.shape)),
    ),
    "transform": Codec(
        "geometry_msgs/Transform", sensors.encode_transform, sensors.decode_transform
    ),
}
_BLANKS: dict[str, tuple[Any, Callable[[Any], bool]]] = {
    "string": ("", lambda text: not text),
    "float64": (math.nan, math.isnan),
    "float64[9]": ((math.nan,) * 9, lambda values: math.isnan(values[0])),
    "geometry_msgs/Point": ((math.nan,) * 3, lambda message: math.isnan(message.x)),
    "geometry_msgs/Vector3": ((math.nan,) * 3, lambda message: math.isnan(message.x)),
    "geometry_msgs/Quaternion": ((math.nan,) * 4, lambda message: math.isnan(message.x)),
    "sensor_msgs/Image": (np.empty(0), lambda message: not message.height),
}
