"""The thread that does a node's work, so that its executor is always free to receive."""

import threading
import time
from collections import deque
from collections.abc import Callable
from statistics import median
from typing import Generic, TypeVar

Job = TypeVar("Job")
BACKLOG = 5
RECENT = 12


class Worker(Generic[Job]):
    """Works on jobs in order while it can keep up, and on the newest alone when it cannot.

    A passing stall thus loses nothing, and a camera that is too fast adds no delay.
    """

    def __init__(self, work: Callable[[Job], None]) -> None:
        self.offered = self.dropped = 0
        self.delays: deque[float] = deque(maxlen=RECENT)
        """Seconds from offer to end, of the latest jobs."""
        self._work = work
        self._waiting: deque[tuple[float, Job]] = deque()
        self._arrivals: deque[float] = deque(maxlen=RECENT)
        self._durations: deque[float] = deque(maxlen=RECENT)
        self._stopping = False
        self._changed = threading.Condition()
        self._thread = threading.Thread(target=self._run, name="tectum", daemon=True)
        self._thread.start()

    def offer(self, job: Job) -> None:
        with self._changed:
            self._arrivals.append(time.monotonic())
            self._waiting.append((self._arrivals[-1], job))
            self.offered += 1
            self._drop_to(BACKLOG)
            self._changed.notify()

    def stop(self) -> None:
        """Finish the job in hand."""
        with self._changed:
            self._stopping = True
            self._changed.notify()
        self._thread.join()

    def _run(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._stopping or self._waiting)
                if self._stopping:
                    return
                if len(self._waiting) > 1 and not self._keeps_up():
                    self._drop_to(1)
                arrival, job = self._waiting.popleft()
            start = time.monotonic()
            self._work(job)
            self._durations.append(time.monotonic() - start)
            self.delays.append(time.monotonic() - arrival)

    def _keeps_up(self) -> bool:
        if len(self._durations) < RECENT // 2:
            return True  # the first frames are slow, and say little
        period = (self._arrivals[-1] - self._arrivals[0]) / (len(self._arrivals) - 1)
        return median(self._durations) < period

    def _drop_to(self, count: int) -> None:
        while len(self._waiting) > count:
            self._waiting.popleft()
            self.dropped += 1
