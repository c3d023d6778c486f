"""A detector in a child process, because opening a network holds the GIL for seconds."""

import os
import signal
import subprocess
import sys
import tempfile
import threading
import weakref
from collections.abc import Sequence
from multiprocessing.connection import Pipe
from typing import Any

from tectum.errors import TectumError
from tectum.models.description import ModelDescription, Predictions
from tectum.records import Array

LOWEST_PRIORITY = 19
# The child imports from where the parent does, however that was installed.
PROGRAM = (
    "import sys; sys.path[:] = sys.argv[3:]; "
    "from tectum.models.worker import serve; serve(*map(int, sys.argv[1:3]))"
)


class ModelProcess:
    """Starts when first used, and again after a failure or `close`. Threads take turns."""

    def __init__(
        self,
        model: str,
        size: int = 0,
        providers: Sequence[str] = ("CPUExecutionProvider",),
        threads: int = 1,
        background: bool = False,
    ) -> None:
        self.model, self.size, self.providers = model, size, tuple(providers)
        self.threads, self.background = threads, background
        self.cpu_seconds = 0.0
        """The child's processor time spent on images so far."""
        self._turn = threading.Lock()
        self._child: _Child | None = None
        self._description: ModelDescription | None = None

    def load(self) -> ModelDescription:
        with self._turn:
            return self._load()

    def __call__(self, image: Array) -> Predictions:
        with self._turn:
            self._load()
            predictions, seconds = self._ask(image)
            self.cpu_seconds += seconds
            return predictions

    def close(self) -> None:
        """Ends the child at once. A call that waits for it fails."""
        if child := self._child:
            child.end()

    def _load(self) -> ModelDescription:
        if self._description and self._child and not self._child.ended:
            return self._description
        self._description = None
        try:
            self._child = _Child(self.threads, self.background)
        except OSError as error:
            raise TectumError(
                f"cannot start a process for {self.model} ({error}); free some memory"
            ) from None
        try:
            description = self._ask((self.model, self.size, self.providers, self.threads))
        except TectumError:
            self.close()
            raise
        self._description = description
        return description

    def _ask(self, request: object) -> Any:
        assert self._child
        try:
            self._child.connection.send(request)
            answer = self._child.connection.recv()
        except (EOFError, OSError):
            cause = "it was closed" if self._child.ended else self._child.last_words()
            self.close()
            raise TectumError(
                f"the process of {self.model} ended ({cause}); "
                "if memory is short, choose a smaller model or size"
            ) from None
        except BaseException:
            self.close()  # or the next caller would get this one's answer
            raise
        if isinstance(answer, TectumError):
            raise answer
        return answer


class _Child:
    def __init__(self, threads: int, background: bool) -> None:
        self.connection, theirs = Pipe()
        self._output = tempfile.TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, self._output.close)
        arguments = [str(x) for x in (theirs.fileno(), os.getpid(), *sys.path)]
        limits = {"OMP_NUM_THREADS": str(threads), "OPENBLAS_NUM_THREADS": "1"}
        # The child inherits the mask, so Ctrl-C never reaches it, not even while Python starts.
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
        try:
            self._process = subprocess.Popen(
                [sys.executable, "-c", PROGRAM, *arguments],
                stdin=subprocess.DEVNULL,
                stdout=self._output,
                stderr=self._output,
                pass_fds=[theirs.fileno()],
                env=os.environ | limits | {"HF_HUB_DISABLE_PROGRESS_BARS": "1"},
            )
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)
            theirs.close()
        if background:
            os.setpriority(os.PRIO_PROCESS, self._process.pid, LOWEST_PRIORITY)
        self._kill = weakref.finalize(self, self._process.kill)  # also at exit

    @property
    def ended(self) -> bool:
        return not self._kill.alive

    def end(self) -> None:
        if not self.ended:
            self._kill()
            # On a busy machine, a process of low priority is slow even to die.
            threading.Thread(target=self._process.wait, daemon=True).start()

    def last_words(self) -> str:
        if (status := self._process.wait()) < 0:
            return signal.strsignal(-status) or f"signal {-status}"
        self._output.seek(0)
        lines = self._output.read().decode(errors="replace").strip().splitlines()
        return lines[-1][:150] if lines else f"status {status}"


_shared: dict[tuple[object, ...], ModelProcess] = {}
os.register_at_fork(after_in_child=_shared.clear)


def shared_process(
    model: str,
    size: int = 0,
    providers: Sequence[str] = ("CPUExecutionProvider",),
    threads: int = 1,
    background: bool = False,
) -> ModelProcess:
    """One for each set of arguments, so that a second pipeline need not load the model again."""
    arguments = (model, size, tuple(providers), threads, background)
    return _shared.setdefault(arguments, ModelProcess(*arguments))
