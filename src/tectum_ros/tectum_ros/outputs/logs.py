"""The library's log, in the node's."""

import logging
import time
from collections import deque

from rclpy.node import Node

REPEAT_AFTER = 10.0
CURRENT_FOR = 3.0


class NodeLog(logging.Handler):
    """Says the same thing at most once in ten seconds."""

    def __init__(self, node: Node) -> None:
        super().__init__()
        self._logger = node.get_logger()
        self._said: dict[str, float] = {}
        self._warnings: deque[tuple[float, str]] = deque(maxlen=20)

    def current_warnings(self) -> list[str]:
        """Those of the last few seconds, whether they were said again or not."""
        return [text for at, text in list(self._warnings) if time.monotonic() - at < CURRENT_FOR]

    def emit(self, record: logging.LogRecord) -> None:
        text, now = self.format(record), time.monotonic()
        self._said = {old: at for old, at in self._said.items() if now - at < REPEAT_AFTER}
        if record.levelno >= logging.WARNING:
            self._warnings.append((now, record.getMessage()))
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
