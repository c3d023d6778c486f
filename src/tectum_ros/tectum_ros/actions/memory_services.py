"""The services that list, forget and rename what was taught."""

from collections import Counter
from collections.abc import Callable
from functools import partial
from typing import Any

from rclpy.node import Node

from tectum._util.wording import counted
from tectum.errors import TectumError
from tectum.memory.store import OF_HANDS, OF_OBJECTS, Memory
from tectum_ros.messages import message_class


class MemoryServices:
    """Of `objects` or of `hands`, which may share a label and still be two things."""

    def __init__(self, node: Node, prefix: str, memory: Memory) -> None:
        self._node, among = node, OF_HANDS if prefix == "hands" else OF_OBJECTS
        self._taught = memory.signs if prefix == "hands" else memory.taught
        services = {
            "list": ("ListObjects", self._list),
            "forget": ("Forget", partial(_change, lambda x: memory.forget(x.label, among))),
            "rename": (
                "Rename",
                partial(_change, lambda x: memory.rename(x.label, x.new_label, among, join=x.join)),
            ),
        }
        self._services = [
            node.create_service(message_class(f"tectum_msgs/srv/{kind}"), f"{prefix}/{name}", serve)
            for name, (kind, serve) in services.items()
        ]

    def close(self) -> None:
        for service in self._services:
            self._node.destroy_service(service)

    def _list(self, request: Any, response: Any) -> Any:
        counts = Counter(self._taught().values())
        response.labels, response.views = sorted(counts), [counts[x] for x in sorted(counts)]
        return response


def _change(apply: Callable[[Any], int], request: Any, response: Any) -> Any:
    try:
        response.success, response.message = True, counted(apply(request), "view")
    except TectumError as error:
        response.success, response.message = False, str(error)
    return response
