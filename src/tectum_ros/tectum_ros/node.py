"""The one node. It runs all stages, or some of them with the rest in nodes like it."""

import logging
import time
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

from rclpy.clock import Clock, ClockType
from rclpy.lifecycle import LifecycleNode, TransitionCallbackReturn

from tectum.errors import TectumError
from tectum.io.ros.bundle import Bundle
from tectum.io.ros.signals import Sampler
from tectum.memory import Memory
from tectum.pipeline import Pipeline
from tectum.records import Readings
from tectum.stages.base import CAPTURE, OBJECTS, SAMPLED
from tectum.stages.detector import DetectorStage
from tectum.stages.hands import HandsStage
from tectum.stages.recognizer import RecognizerStage
from tectum.training.background import Apprentice
from tectum_ros import parameters, stage_input
from tectum_ros.camera_input import CameraInput
from tectum_ros.diagnostics import Diagnostics
from tectum_ros.errands import Errands
from tectum_ros.feeds import POLL_SECONDS, SILENCE
from tectum_ros.finding import finding
from tectum_ros.gate import Gate
from tectum_ros.hand_teaching import HandTeaching
from tectum_ros.logs import NodeLog
from tectum_ros.outputs import Outputs
from tectum_ros.signal_input import SignalInput
from tectum_ros.teaching import Teaching
from tectum_ros.worker import Worker

SUCCESS = TransitionCallbackReturn.SUCCESS
log = logging.getLogger("tectum")

Job = Bundle | Readings | stage_input.Messages


class PerceptionNode(LifecycleNode):  # type: ignore[misc]
    """Configuring makes the topics and claims the memory; activating takes frames in."""

    def __init__(self, **options: Any) -> None:
        super().__init__("tectum", **options)
        self._log = NodeLog(self)
        log.handlers, log.propagate = [self._log], False
        log.setLevel(logging.INFO)
        self.settings = parameters.declare_settings(self, parameters.NodeSettings)
        self._given_topics = parameters.declare_topics(self)
        config = parameters.load_config(self, self.settings)
        memory = Memory(self.settings.memory, self.get_namespace())
        self.pipeline = Pipeline(config, memory, only=self.settings.stages or None)
        parameters.StageParameters(self, self.pipeline)
        if self.settings.self_train and (self.settings.read_only or self.settings.frozen):
            raise TectumError("self_train saves what it learns; switch read_only and frozen off")
        self._has_source = not {CAPTURE, SAMPLED}.isdisjoint(self.pipeline.inputs)
        if self._has_source and len(self.pipeline.inputs) > 1:
            raise TectumError("the first node cannot wait for other nodes; give it their stages")
        # A camera's times come from its stamps, and a simulator's /clock can cost a whole core.
        if SAMPLED not in self.pipeline.inputs:
            for clock in [x for x in self.subscriptions if x.topic_name == "/clock"]:
                self.destroy_subscription(clock)
        self._configured, self._active = ExitStack(), ExitStack()
        self._source: CameraInput | SignalInput | None = None

    def start(self) -> None:
        if self.trigger_configure() != SUCCESS or self.trigger_activate() != SUCCESS:
            raise TectumError("the node could not start")

    def stop(self) -> None:
        """Finish the frame in hand, and save."""
        self._active.close()
        self._configured.close()

    def on_configure(self, state: Any) -> Any:
        self._configured.callback(self.pipeline.memory.close)
        try:
            if not self.settings.read_only:
                self.pipeline.claim_memory()
        except TectumError as error:
            log.error("%s", error)
            return TransitionCallbackReturn.FAILURE
        self._outputs = Outputs(self, self.pipeline.outputs)
        self._configured.callback(self._outputs.close)
        self._watchers: list[Teaching | HandTeaching | Errands] = []
        for stage in self.pipeline.stages:
            if isinstance(stage, RecognizerStage):
                self._watchers.append(Teaching(self, stage, self.pipeline.memory))
            elif isinstance(stage, HandsStage):
                self._watchers.append(HandTeaching(self, self.pipeline.memory))
            elif OBJECTS in stage.writes:
                self._watchers.append(finding(self))
        for watcher in self._watchers:
            self._configured.callback(watcher.close)
        return SUCCESS

    def on_activate(self, state: Any) -> Any:
        self._all_present = self._saved = time.monotonic()
        self._active.callback(self._save)
        if self._has_source:
            self._gate = Gate(self, self.pipeline)
            self._active.callback(self._gate.close)
        self._worker: Worker[Job] = Worker(self._work)
        self._diagnostics = Diagnostics(self, self._worker, self._problems)
        self._active.callback(self._diagnostics.close)
        self._active.callback(self._worker.stop)
        self._repeat(1.0, self._diagnostics.publish)
        self._apprentice = None
        if self.settings.self_train and any(
            isinstance(x, DetectorStage) for x in self.pipeline.stages
        ):
            self._apprentice = Apprentice(
                self.pipeline.memory, self.pipeline.config, self.settings.self_train_frames
            )
            self._active.callback(self._apprentice.close)
        if self._has_source:
            self._watch_source()
        else:
            joiner = stage_input.StageInput(self, self.pipeline.inputs, self._worker.offer)
            self._active.callback(joiner.close)
        names = ", ".join(stage.name for stage in self.pipeline.stages)
        log.info("running %s with the %s profile", names, self.pipeline.config.profile)
        return SUCCESS

    def on_deactivate(self, state: Any) -> Any:
        for watcher in self._watchers:
            watcher.abort_all()
        self._active.close()
        return SUCCESS

    def on_cleanup(self, state: Any) -> Any:
        self.stop()
        return SUCCESS

    on_shutdown = on_cleanup

    def _open_source(self) -> CameraInput | SignalInput:
        if signals := self.pipeline.signals:
            return SignalInput(self, Sampler(signals), self._worker.offer)
        own, target = self.pipeline.all_outputs, self.settings.target_frame or None
        return CameraInput(
            self,
            self._given_topics,
            own,
            target,
            self.pipeline.links,
            self._worker.offer,
            depth_alone=self.pipeline.config.profile == "hands",
        )

    def _watch_source(self) -> None:
        source = self._source = self._open_source()
        started, simulated = time.monotonic(), self.get_parameter("use_sim_time").value

        def poll() -> None:
            if not (absent := self._gate.absent_stages()):
                source.poll()
                self._all_present = time.monotonic()
            elif time.monotonic() - self._all_present > 2 * SILENCE:
                log.warning("no node runs %s; start it", ", ".join(absent))
            if (
                simulated
                and time.monotonic() - started > SILENCE
                and not self.count_publishers("/clock")
            ):
                log.warning(
                    "use_sim_time is on but nothing publishes /clock; run: ros2 bag play --clock"
                )

        self._active.callback(
            lambda: log.info(
                "%d frames, %d dropped", self._diagnostics.frames, self._worker.dropped
            )
        )
        self._active.callback(source.close)
        self._repeat(POLL_SECONDS, poll)

    def _repeat(self, seconds: float, task: Callable[[], None]) -> None:
        # Simulated time may stand still, and that is when the user most needs to be told why.
        timer = self.create_timer(seconds, task, clock=Clock(clock_type=ClockType.STEADY_TIME))
        self._active.callback(self.destroy_timer, timer)

    def _problems(self) -> list[str]:
        lasting = self._source.problems if isinstance(self._source, CameraInput) else []
        return list(dict.fromkeys([*lasting, *self._log.current_warnings()]))

    def _work(self, job: Job) -> None:
        try:
            if isinstance(job, dict):
                result = self.pipeline.step(*stage_input.decode(job))
            else:
                result = self.pipeline.process(job.decode() if isinstance(job, Bundle) else job)
            self._outputs.publish(result.records)
            for watcher in self._watchers:
                watcher.watch(result)
            if self._apprentice:
                self._apprentice.watch(result.frame)
        except TectumError as error:
            log.warning("a frame is skipped: %s", error)
            return
        except Exception:  # one frame must not end a robot's perception
            log.exception("a frame is skipped after an unexpected error")
            return
        self._diagnostics.note(result.stage_ms)
        if time.monotonic() - self._saved > self.settings.save_interval:
            self._save()
        if self._has_source:
            stamp, timeout = result.header.stamp_ns, self.settings.frame_timeout
            if not self._gate.wait(stamp, timeout):
                log.warning("a frame did not pass through the other nodes in %g s", timeout)

    def _save(self) -> None:
        self._saved = time.monotonic()
        try:
            if not self.settings.read_only:
                self.pipeline.save()
        except TectumError as error:
            log.error("%s", error)
