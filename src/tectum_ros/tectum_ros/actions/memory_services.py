"""The services that show and change what was taught."""

import logging
import math
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.node import Node
from rclpy.task import Future

from tectum._util.wording import counted
from tectum.errors import TectumError
from tectum.io.ros.sensors import encode_image
from tectum.memory.pictures import picture_and_mask
from tectum.memory.store import OF_HANDS, OF_OBJECTS, Memory
from tectum.records import Header
from tectum_ros.messages import build, message_class

Fields = dict[str, Any]
log = logging.getLogger("tectum.actions")


class MemoryServices:
    """Of `objects` or of `hands`, which may share a label and still be two things.

    They work in a thread of their own, as the disk or another writer may keep them waiting.
    """

    def __init__(self, node: Node, prefix: str, memory: Memory) -> None:
        self._node, self._memory = node, memory
        self._among = OF_HANDS if prefix == "hands" else OF_OBJECTS
        self._thread = ThreadPoolExecutor(1, "tectum memory")
        services = {
            "list": ("ListObjects", self._list),
            "views": ("ListViews", self._views),
            "delete": ("DeleteView", self._delete),
            "move": ("MoveView", self._move),
            "rename": ("Rename", self._rename),
            "undo": ("Undo", self._undo),
            "forget": ("Forget", self._forget),
        }
        # In the node's own group, a waiting service would keep every frame out.
        group = ReentrantCallbackGroup()
        self._services = [
            node.create_service(
                message_class(f"tectum_msgs/srv/{kind}"),
                f"{prefix}/{name}",
                partial(self._serve, work),
                callback_group=group,
            )
            for name, (kind, work) in services.items()
        ]

    def close(self) -> None:
        services, self._services = self._services, []
        self._thread.shutdown(cancel_futures=True)
        for service in services:
            self._node.destroy_service(service)

    async def _serve(self, work: Callable[[Any], Fields], request: Any, response: Any) -> Any:
        executor = self._node.executor
        answer = Future(executor=executor)

        def run() -> None:
            answer.set_result(_outcome(work, request))
            executor.wake()

        if self._services:
            self._thread.submit(run)
        fields = await answer
        if not self._services:
            await Future()  # answering through a destroyed service would end the node
        for name in fields.keys() & response.get_fields_and_field_types().keys():
            setattr(response, name, fields[name])
        return response

    def _list(self, _: Any) -> Fields:
        taught = self._memory.signs() if self._among == OF_HANDS else self._memory.taught()
        counts = Counter(sorted(taught.values()))
        return {"labels": list(counts), "views": list(counts.values())}

    def _views(self, request: Any) -> Fields:
        examples = self._memory.examples(request.label or None, self._among)
        pictures = (picture_and_mask(self._memory, x)[0] for x in examples if request.pictures)
        return {
            "message": counted(len(examples), "view"),
            "ids": [x.id for x in examples],
            "labels": [x.label for x in examples],
            "teachings": [x.teaching for x in examples],
            "taught_at": [math.nan if x.taught_at is None else x.taught_at for x in examples],
            "pictures": [encode_image(x, Header(0, ""), build) for x in pictures],
        }

    def _delete(self, request: Any) -> Fields:
        (example,) = self._memory.delete(request.id, among=self._among)
        return {"message": f"Deleted a view of '{example.label}'"}

    def _move(self, request: Any) -> Fields:
        (example,) = self._memory.move(request.id, to=request.label, among=self._among)
        return {"message": f"Moved a view from '{example.label}' to '{request.label}'"}

    def _rename(self, request: Any) -> Fields:
        moved = self._memory.rename(
            request.label, request.new_label, self._among, join=request.join
        )
        return {"message": counted(moved, "view")}

    def _undo(self, _: Any) -> Fields:
        return {"message": f"Undid {self._memory.undo(self._among)}"}

    def _forget(self, request: Any) -> Fields:
        return {"message": counted(self._memory.forget(request.label, self._among), "view")}


def _outcome(work: Callable[[Any], Fields], request: Any) -> Fields:
    try:
        return {"success": True, **work(request)}
    except TectumError as error:
        return {"message": str(error)}
    except Exception as error:  # the client must get an answer
        log.exception("a service failed")
        return {"message": repr(error)}
