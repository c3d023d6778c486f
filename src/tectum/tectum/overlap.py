"""Doing the next item's work while the last is in use."""

from collections import deque
from collections.abc import Generator, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

Item = TypeVar("Item")
_END: Any = object()


def ahead(items: Iterable[Item], count: int = 2) -> Generator[Item, None, None]:
    """The same items and the same error, made up to `count` ahead in one other thread."""
    source = (item for item in items)
    with ThreadPoolExecutor(1, "tectum") as thread:
        try:
            coming = deque(thread.submit(next, source, _END) for _ in range(count))
            while (item := coming.popleft().result()) is not _END:
                coming.append(thread.submit(next, source, _END))
                yield item
        finally:
            thread.submit(source.close)  # SQLite closes a bag only in the thread that opened it
