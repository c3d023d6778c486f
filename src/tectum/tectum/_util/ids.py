"""Numbers that no process of this user has given out before."""

import fcntl
import os
import time
from collections.abc import Iterator
from itertools import count
from pathlib import Path

BLOCK = 100


def ros_home() -> Path:
    return Path(os.environ.get("ROS_HOME") or Path.home() / ".ros")


def lasting_ids(kind: str) -> Iterator[int]:
    """From a counter in a file, a block at a time. It is no part of a memory, which may be read
    only. Without a place to write, the clock's milliseconds serve."""
    try:
        while True:
            first = _reserve(ros_home() / f"tectum-{kind}.count")
            yield from range(first, first + BLOCK)
    except (OSError, ValueError):
        yield from count(time.time_ns() // 1_000_000)


def _reserve(path: Path) -> int:
    path.parent.mkdir(parents=True, exist_ok=True)
    with open(os.open(path, os.O_RDWR | os.O_CREAT, 0o644), "r+") as file:  # noqa: PTH123
        fcntl.flock(file, fcntl.LOCK_EX)
        first = int(file.read() or 1)
        file.seek(0)
        file.write(str(first + BLOCK))
    return first
