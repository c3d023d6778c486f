"""rclpy's messages, publishers and subscriptions, by the name of their type."""

import array
from collections.abc import Callable
from functools import cache
from importlib import import_module
from typing import Any

import numpy as np
from rclpy.node import Node
from rclpy.publisher import PublisherEventCallbacks
from rclpy.subscription import SubscriptionEventCallbacks

from tectum.errors import TectumError
from tectum.io.ros.types import Message, full_name

QUEUE = 10


@cache
def message_class(type_name: str) -> Any:
    package, folder, name = full_name(type_name).split("/")
    try:
        return getattr(import_module(f"{package}.{folder}"), name)
    except (ImportError, AttributeError):
        raise TectumError(
            f"the message {type_name} is not built; build and source {package} (for a stage of "
            "your own, 'tectum stages messages' writes it)"
        ) from None


def publisher(node: Node, type_name: str, topic: str, qos: Any = QUEUE) -> Any:
    # The executor would walk the default event handlers of every topic for every message.
    quiet = PublisherEventCallbacks(use_default_callbacks=False)
    return node.create_publisher(message_class(type_name), topic, qos, event_callbacks=quiet)


def subscription(
    node: Node, type_name: str, topic: str, callback: Callable[[Message], None], qos: Any = QUEUE
) -> Any:
    quiet = SubscriptionEventCallbacks(use_default_callbacks=False)
    return node.create_subscription(
        message_class(type_name), topic, callback, qos, event_callbacks=quiet
    )


def build(type_name: str, /, **fields: Any) -> Message:
    return message_class(type_name)(**{name: _native(value) for name, value in fields.items()})


def _native(value: Any) -> Any:
    if not isinstance(value, np.ndarray) or value.dtype == np.float64:
        return value.tolist() if isinstance(value, np.ndarray) else value
    # rclpy checks any other sequence element by element, which takes seconds for an image.
    packed = array.array(value.dtype.char)
    packed.frombytes(value.view(np.uint8).data)
    return packed
