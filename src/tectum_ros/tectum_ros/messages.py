"""rclpy's message classes, behind the library's way of building messages."""

import array
from functools import cache
from importlib import import_module
from typing import Any

import numpy as np

from tectum.io.ros.types import Message, full_name


@cache
def message_class(type_name: str) -> Any:
    package, folder, name = full_name(type_name).split("/")
    return getattr(import_module(f"{package}.{folder}"), name)


def build(type_name: str, /, **fields: Any) -> Message:
    return message_class(type_name)(**{name: _native(value) for name, value in fields.items()})


def _native(value: Any) -> Any:
    if not isinstance(value, np.ndarray) or value.dtype == np.float64:
        return value.tolist() if isinstance(value, np.ndarray) else value
    # rclpy checks any other sequence element by element, which takes seconds for an image.
    packed = array.array(value.dtype.char)
    packed.frombytes(value.view(np.uint8).data)
    return packed
