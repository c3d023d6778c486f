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
from tectum.memory import Memory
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
        self._client = ActionClient(self, self._action, "teach")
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

    def _show(self, name: str, message: Any) -> None:
        self._board.pictures = self._board.pictures | {name: partial(decode_image, message)}

    def _note(self, name: str, record: type, message: Any) -> None:
        setattr(self._board, name, getattr(wire.from_message(record, message), name))

    def _teach(self, label: str, kind: str, number: int) -> "Future[str]":
        if not self._client.server_is_ready():
            raise TectumError("no recognizer is running; start the perception node")
        goal, answer = self._action.Goal(label=label, id=number), Future[str]()
        goal.target = goal.STRANGER if kind == "stranger" else goal.TRACK

        def ended(result: Any) -> None:
            if not answer.cancelled():  # the browser may have left
                answer.set_result(result.result().result.message)

        def accepted(sent: Any) -> None:
            sent.result().get_result_async().add_done_callback(ended)

        self._client.send_goal_async(goal).add_done_callback(accepted)
        return answer
