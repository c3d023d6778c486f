"""The node that serves the live page. It needs only topics, the Teach action and the memory."""

import asyncio
import threading
from concurrent.futures import Future
from functools import partial
from typing import Any

from aiohttp import web
from pydantic import Field
from rclpy.action import ActionClient
from rclpy.node import Node

from tectum.errors import TectumError
from tectum.io.ros import wire
from tectum.io.ros.sensors import decode_image
from tectum.memory.store import Memory
from tectum.records import ObjectArray, StrangerArray
from tectum.report.live import Board, LivePage, check_listener
from tectum.stages.base import Settings
from tectum_ros import messages
from tectum_ros.parameters import declare_settings

MAPS = ("maps/class", "maps/size", "associator/sheet", "associator/distance", "saliency")


class PageSettings(Settings):
    host: str = "127.0.0.1"
    """The address to listen on. Any but loopback needs a token."""
    port: int = Field(8765, ge=0, le=65535)
    """0 takes a free one."""
    memory: str = ""
    """The recognizer's memory folder."""


class PageNode(Node):  # type: ignore[misc]
    def __init__(self, token: str) -> None:
        super().__init__("page")
        settings = declare_settings(self, PageSettings)
        check_listener(settings.host, token)
        self._board = Board(self._teach)
        self._action = messages.message_class("tectum_msgs/action/Teach")
        self._teachers = {x: ActionClient(self, self._action, x) for x in ("teach", "hands/teach")}
        messages.subscription(self, "sensor_msgs/Image", "hands/image", self._show_hands, 1)
        messages.subscription(self, "tectum_msgs/HandEvent", "hands/events", self._note_event)
        for name, topic in {"camera": "objects", **dict(zip(MAPS, MAPS, strict=True))}.items():
            messages.subscription(
                self, "sensor_msgs/Image", f"{topic}/image", partial(self._show, name), 1
            )
        for name, record in (("objects", ObjectArray), ("strangers", StrangerArray)):
            messages.subscription(
                self, wire.message_type(record), name, partial(self._note, name, record), 1
            )

        loop = asyncio.new_event_loop()
        runner = web.AppRunner(
            LivePage(self._board, Memory(settings.memory), token).app, access_log=None
        )
        loop.run_until_complete(runner.setup())
        try:
            loop.run_until_complete(web.TCPSite(runner, settings.host, settings.port).start())
        except OSError as error:
            raise TectumError(
                f"cannot serve the page: {error.strerror}; choose another port"
            ) from None
        threading.Thread(target=loop.run_forever, daemon=True).start()
        address = f"http://{settings.host}:{runner.addresses[0][1]}/"
        self.get_logger().info(f"the page is at {address}{'?token=YOUR_TOKEN' * bool(token)}")

    def close(self) -> None:
        for client in self._teachers.values():
            client.destroy()
        self.destroy_node()

    def _show(self, name: str, message: Any) -> None:
        self._board.pictures = self._board.pictures | {name: partial(decode_image, message)}

    def _show_hands(self, message: Any) -> None:
        self._board.hands = self._board.hands or "No sign yet."
        self._show(
            "hands" if self.count_publishers(self.resolve_topic_name("objects")) else "camera",
            message,
        )

    def _note_event(self, event: Any) -> None:
        self._board.hands = f"The last sign was the {event.kind} {event.label}."

    def _note(self, name: str, record: type, message: Any) -> None:
        setattr(self._board, name, getattr(wire.from_message(record, message), name))

    def _teach(self, label: str, kind: str, number: int) -> "Future[str]":
        client = self._teachers["hands/teach" if kind in ("posture", "gesture") else "teach"]
        if not client.server_is_ready():
            raise TectumError("no node can learn that; start the perception node")
        goal, answer = self._action.Goal(label=label, id=number), Future[str]()
        goal.target = getattr(goal, kind.upper())

        def ended(result: Any) -> None:
            if not answer.cancelled():  # the browser may have left
                answer.set_result(result.result().result.message)

        def accepted(sent: Any) -> None:
            sent.result().get_result_async().add_done_callback(ended)

        client.send_goal_async(goal).add_done_callback(accepted)
        return answer
