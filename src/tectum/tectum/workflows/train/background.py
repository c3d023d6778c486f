"""Self-training beside a running pipeline, in time that nothing else wants."""

import logging
import os
import queue
import subprocess
import sys
import tempfile
import threading
from contextlib import suppress
from pathlib import Path

from tectum.errors import TectumError
from tectum.geometry.lenses import ideal_calibration
from tectum.io.ros.recording import record_capture, write_bag
from tectum.memory.store import Memory
from tectum.pipeline.config import Config
from tectum.records import Capture, Frame
from tectum.vision.detection.features import working_size

USUAL_FRAMES, SHORTEST_STEP = 150, 0.09
"""Of one round; and the least seconds between two of them."""
log = logging.getLogger(__name__)


class BackgroundTrainer:
    """Records a stretch of frames, has `tectum train` give each detector a guarded round on it, and
    starts again. The pipeline finds a better detector in the memory by itself."""

    def __init__(self, memory: Memory, config: Config, frames: int = USUAL_FRAMES) -> None:
        model = dict(config.stages["detector"].settings)["model"]
        self._memory, self._wanted = memory, frames
        self._options = [f"--memory={memory.folder}", f"--profile={config.profile}"]
        self._options += ["--teacher=self", "--rounds=1", f"--set=detector.model={model!r}"]
        self._options.append(f"--effort={min(frames / USUAL_FRAMES, 1)}")
        self._frames: queue.Queue[Frame] = queue.Queue(maxsize=2)
        self._recording, self._closing = False, threading.Event()
        self._seconds = 0.0
        self._thread = threading.Thread(target=self._work, name="self-training", daemon=True)
        self._thread.start()

    def watch(self, frame: Frame) -> None:
        """It never waits."""
        due = not 0 <= frame.header.seconds - self._seconds < SHORTEST_STEP
        if self._recording and due and frame.image is not None:
            self._seconds = frame.header.seconds
            with suppress(queue.Full):
                self._frames.put_nowait(frame)

    def close(self) -> None:
        """A round that is under way is lost, and the memory stays as it was."""
        self._closing.set()
        self._thread.join()

    def _work(self) -> None:
        while not self._closing.wait(1.0):
            try:
                with tempfile.TemporaryDirectory(prefix="tectum-") as folder:
                    if labels := self._memory.detectors():
                        self._record(Path(folder) / "bag")
                    for label in labels:
                        self._train(Path(folder) / "bag", label)
            except (TectumError, OSError) as error:
                log.warning("self-training failed: %s", error)

    def _record(self, path: Path) -> None:
        self._recording, count = True, 0
        with write_bag(path) as bag:
            while count < self._wanted and not self._closing.is_set():
                with suppress(queue.Empty):
                    frame = self._frames.get(timeout=0.2)
                    assert frame.image is not None
                    image = working_size(frame.image)[0]
                    camera = frame.camera and frame.camera.resized(*image.shape[1::-1])
                    lens = ideal_calibration(camera) if camera else None
                    capture = Capture(frame.header, image, lens, pose=frame.pose)
                    bag.write(record_capture(capture, compressed=True))
                    count += 1
        self._recording = False

    def _train(self, bag: Path, label: str) -> None:
        if self._closing.is_set():
            return
        command = [sys.executable, "-m", "tectum", "train", str(bag), f"--label={label}"]
        with subprocess.Popen(
            command + self._options, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
        ) as process:
            os.sched_setscheduler(process.pid, os.SCHED_IDLE, os.sched_param(0))
            while not self._closing.is_set():
                with suppress(subprocess.TimeoutExpired):
                    said = " ".join(process.communicate(timeout=0.2)[0].split())
                    log.info("self-training: %s", said or f"ended with status {process.returncode}")
                    return
            process.kill()
