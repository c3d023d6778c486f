"""Working on the next item before the last is done."""

import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from typing import TypeVar

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")
WORKERS = 2
"""More would mostly wait for the interpreter."""


def overlapped(
    work: Callable[[Item], Outcome], items: Iterable[Item]
) -> Generator[Outcome, None, None]:
    """What `map` gives, errors too. The caller's thread reads while others work."""
    coming: deque[Future[Outcome]] = deque()
    source = iter(items)
    with ThreadPoolExecutor(WORKERS, "tectum") as workers:
        while True:
            try:
                coming.append(workers.submit(work, next(source)))
            except Exception as ending:
                yield from (outcome.result() for outcome in coming)
                if isinstance(ending, StopIteration):
                    return
                raise
            if len(coming) > WORKERS + 1:
                yield coming.popleft().result()


class Headway:
    """How many of its steps an item has passed, for the item behind it to wait on."""

    def __init__(self, passed: int = 0) -> None:
        self._passed, self._failed, self._changed = passed, False, threading.Condition()

    def advance(self, *, failed: bool = False) -> None:
        with self._changed:
            self._passed, self._failed = self._passed + (not failed), failed
            self._changed.notify()

    def wait_past(self, step: int) -> None:
        with self._changed:
            self._changed.wait_for(lambda: self._passed > step or self._failed)
            if self._passed <= step:
                raise CancelledError
