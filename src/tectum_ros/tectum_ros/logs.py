"""The library's log, in the node's."""

import logging
import time

from rclpy.node import Node

REPEAT_AFTER = 10.0


class NodeLog(logging.Handler):
    """Says the same thing at most once in ten seconds."""

    def __init__(self, node: Node) -> None:
        super().__init__()
        self._logger = node.get_logger()
        self._said: dict[str, float] = {}

    def emit(self, record: logging.LogRecord) -> None:
        text, now = self.format(record), time.monotonic()
        self._said = {old: at for old, at in self._said.items() if now - at < REPEAT_AFTER}
        if text in self._said:
            return
        self._said[text] = now
        # rclpy ties a severity to each calling line.
        if record.levelno >= logging.ERROR:
            self._logger.error(text)
        elif record.levelno >= logging.WARNING:
            self._logger.warning(text)
        else:
            self._logger.info(text)
