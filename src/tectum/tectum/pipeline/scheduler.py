"""Work that is too slow for a frame: when it may start, and when its result counts."""

import os
import threading
import time
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import wait
from functools import partial
from typing import Any, TypeVar

from tectum._util.settings import Settings, fixed
from tectum.records import NANOSECONDS, Header
from tectum.stages.base import Job

Outcome = TypeVar("Outcome")
NICENESS = 5
"""Of a job's thread. Lower still, it could be held up while it has the interpreter's lock."""
ASKING_SECONDS = 1.0
"""For which a stage that was refused keeps its place in line."""


class BackgroundSettings(Settings):
    """Jobs on key frames, such as `categories`, which never hold up a live frame."""

    budget: float = fixed(1.0, gt=0, le=1)
    """The share of one core that they may take on a live camera. A waiting `find` lifts it."""
    latency: float = fixed(0.0, ge=0, le=60)
    """Offline: the seconds of recording time after which a result is applied."""


class Scheduler:
    """Live, jobs take turns within the budget, and a result is applied when it is ready. Offline,
    it is waited for at a set time, so that the same input gives the same output. See `Jobs`."""

    def __init__(self, settings: BackgroundSettings | None = None, *, live: bool = False) -> None:
        self.live, self._settings = live, settings or BackgroundSettings()
        self.stills = False
        """Whether frames are unrelated, so that each must wait for its own jobs."""
        self.stop = threading.Event()
        """Ends the wait for a model that is loading."""
        self.cpu_seconds: defaultdict[str, float] = defaultdict(float)
        """By the name of the job."""
        self.waited_seconds = 0.0
        self._running: Job[Any] | None = None
        self._rested_at = self._hurried_until = 0.0
        self._asking: dict[str, float] = {}
        self._loads: dict[str, tuple[object, Job[Any] | None]] = {}

    def may_start(self, name: str) -> bool:
        if not self.live or self.stills:
            return True
        now = time.monotonic()
        self._asking[name] = now
        self._asking = {x: at for x, at in self._asking.items() if now - at < ASKING_SECONDS}
        busy = self._running is not None and not self._running.future.done()
        rested = now >= self._rested_at or now < self._hurried_until
        return not busy and rested and next(iter(self._asking)) == name

    def submit(
        self,
        name: str,
        work: Callable[[], Outcome],
        header: Header,
        other_cpu: Callable[[], float] = float,
    ) -> Job[Outcome]:
        self._asking.pop(name, None)
        self._running = job = Job[Outcome](header)
        self._start(name, job, work, other_cpu, budgeted=True)
        return job

    def is_due(self, job: Job[Any], now: Header) -> bool:
        if self.live and not self.stills:
            return job.future.done()
        age_ns = now.stamp_ns - job.header.stamp_ns
        if not self.stills and 0 <= age_ns < self._settings.latency * NANOSECONDS:
            return False
        self._wait_for(job)
        return True

    def load(self, name: str, version: object, work: Callable[[], Outcome]) -> Outcome | None:
        loaded, job = self._loads.get(name, (self, None))
        if job is None and version is not loaded:
            loaded, job = version, Job[Outcome](Header(0, ""))
            self._start(f"{name} loading", job, work, float, budgeted=False)
        waits = self.stills or not self.live
        while job and waits and not (job.future.done() or self.stop.is_set()):
            self._wait_for(job, 0.1)
        is_done = job is not None and job.future.done()
        self._loads[name] = loaded, None if is_done else job
        return job.future.result() if job and is_done else None

    def hurry(self, seconds: float = 0.5) -> None:
        """Someone waits for a result: for this long, jobs follow each other without a rest."""
        self._hurried_until = time.monotonic() + seconds

    def _wait_for(self, job: Job[Any], seconds: float | None = None) -> None:
        start = time.perf_counter()
        wait([job.future], seconds)
        self.waited_seconds += time.perf_counter() - start

    def _start(
        self,
        name: str,
        job: Job[Outcome],
        work: Callable[[], Outcome],
        other_cpu: Callable[[], float],
        *,
        budgeted: bool,
    ) -> None:
        def run() -> None:
            if self.live:
                thread = threading.get_native_id()
                os.setpriority(os.PRIO_PROCESS, thread, min(os.nice(0) + NICENESS, 19))
            started, before = time.monotonic(), other_cpu()
            finish: Callable[[], None]
            try:
                finish = partial(job.future.set_result, work())
            except Exception as error:  # it is raised where the result is taken
                finish = partial(job.future.set_exception, error)
            seconds = time.thread_time() + max(other_cpu() - before, 0)
            if budgeted:
                self.cpu_seconds[name] += seconds
                self._rested_at = started + seconds / self._settings.budget
            finish()

        # A download must not keep the program from ending.
        threading.Thread(target=run, name=name, daemon=True).start()
