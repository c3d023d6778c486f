"""The thread that does a node's work, so that its executor is always free to receive."""

import threading
from collections.abc import Callable
from typing import Generic, TypeVar

Job = TypeVar("Job")


class Worker(Generic[Job]):
    """Works on the newest job offered. One that is replaced while it waits counts as dropped."""

    def __init__(self, work: Callable[[Job], None]) -> None:
        self.dropped = 0
        self._work = work
        self._waiting: Job | None = None
        self._stopping = False
        self._changed = threading.Condition()
        self._thread = threading.Thread(target=self._run, name="tectum", daemon=True)
        self._thread.start()

    def offer(self, job: Job) -> None:
        with self._changed:
            self.dropped += self._waiting is not None
            self._waiting = job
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
                self._changed.wait_for(lambda: self._stopping or self._waiting is not None)
                job, self._waiting = self._waiting, None
                if self._stopping or job is None:
                    return
            self._work(job)
