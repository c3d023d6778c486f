"""Working on the next item before the last is done."""

from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from queue import SimpleQueue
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


class Turn:
    """An item's place in line. It enters its nth `with` block once the item before has left its."""

    def __init__(self, before: "SimpleQueue[bool] | None") -> None:
        self._before = before
        self.exits: SimpleQueue[bool] = SimpleQueue()
        """True for each block that it has left; False if it has failed."""

    def __enter__(self) -> None:
        if self._before and not self._before.get():
            raise CancelledError

    def __exit__(self, failure: object, *_: object) -> None:
        self.exits.put(not failure)


def in_turns(
    work: Callable[[Item, Turn], Outcome], items: Iterable[Item]
) -> Generator[Outcome, None, None]:
    """As `overlapped`, for work with steps that must see the items in order, and none after an
    error."""

    def lined_up() -> Iterator[tuple[Item, Turn]]:
        turn = None
        for item in items:
            yield item, (turn := Turn(turn.exits if turn else None))

    def attempt(entry: tuple[Item, Turn]) -> Outcome:
        try:
            return work(*entry)
        finally:
            entry[1].exits.put(False)  # read only by a follower that gets further

    return overlapped(attempt, lined_up())
