"""The one node. It runs all stages, or some of them with the rest in nodes like it."""

import logging
import sys
import threading
import time
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from typing import Any

from rclpy.clock import Clock, ClockType
from rclpy.lifecycle import LifecycleNode, TransitionCallbackReturn

from tectum.errors import TectumError
from tectum.io.ros.bundle import Bundle
from tectum.io.ros.signals import Sampler
from tectum.io.sources import open_source
from tectum.memory.store import Memory
from tectum.pipeline.runner import Pipeline
from tectum.records import Readings
from tectum.stages.base import CAPTURE, OBJECTS, SAMPLED, Stage
from tectum.stages.detector import DetectorStage
from tectum.stages.hands import HandsStage
from tectum.stages.recognizer import RecognizerStage
from tectum.workflows.train.background import BackgroundTrainer
from tectum_ros import parameters
from tectum_ros.actions.find import finding
from tectum_ros.actions.goals import GoalServer
from tectum_ros.actions.teach import Teaching
from tectum_ros.actions.teach_hands import HandTeaching
from tectum_ros.inputs import stages as stage_input
from tectum_ros.inputs.camera import CameraInput
from tectum_ros.inputs.feeds import POLL_SECONDS, SILENCE
from tectum_ros.inputs.frame_barrier import FrameBarrier
from tectum_ros.inputs.signals import SignalInput
from tectum_ros.messages import message_class
from tectum_ros.outputs.diagnostics import Diagnostics
from tectum_ros.outputs.logs import NodeLog
from tectum_ros.outputs.records import Outputs
from tectum_ros.params_files import misaddressed
from tectum_ros.worker import Worker

SUCCESS = TransitionCallbackReturn.SUCCESS
FAILURE, ERROR = TransitionCallbackReturn.FAILURE, TransitionCallbackReturn.ERROR
LINGER_SECONDS = 1.0
"""For which the actions outlast a cleanup, so that clients can fetch their results."""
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
        parameters.check_names(self)
        recording = open_source(self.settings.recording) if self.settings.recording else None
        self._recorded = list(recording.message_types()) if recording else []
        converted = recording is not None and not recording.plays_as_recorded
        self._depth_scale = None if converted else self.settings.depth_scale or None
        suggested = recording.profile if recording else "indoor"
        config = parameters.load_config(self, self.settings, suggested)
        self._check_params_files(config.stages if self.settings.stages else ())
        memory = Memory(self.settings.memory, self.get_namespace())
        self.pipeline = Pipeline(config, memory, only=self.settings.stages or None, live=True)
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
        self._actions, self._configured, self._active = ExitStack(), ExitStack(), ExitStack()
        self._source: CameraInput | SignalInput | None = None
        self._failure: Exception = TectumError("the node has been started already")
        self._between_frames = threading.Lock()
        self.is_active = False

    def start(self) -> None:
        if self.trigger_configure() != SUCCESS or self.trigger_activate() != SUCCESS:
            raise self._failure

    def stop_working(self) -> None:
        """Abort the open goals, finish the frame in hand, and save."""
        self._active.close()

    def stop(self) -> None:
        with self._actions, self._configured:
            self.stop_working()

    def on_configure(self, state: Any) -> Any:
        if self._attempt("configure", self._configure):
            return SUCCESS
        self.stop()
        return FAILURE

    def on_activate(self, state: Any) -> Any:
        if self._attempt("activate", self._activate):
            return SUCCESS
        self.stop_working()
        return FAILURE

    def on_deactivate(self, state: Any) -> Any:
        return SUCCESS if self._attempt("deactivate", self.stop_working) else ERROR

    def on_cleanup(self, state: Any) -> Any:
        return SUCCESS if self._attempt("clean up", self._clean_up) else ERROR

    on_shutdown = on_error = on_cleanup

    def _attempt(self, verb: str, step: Callable[[], None]) -> bool:
        """rclpy would swallow the exception."""
        try:
            step()
        except Exception as error:
            self._failure = error
            if self.executor:  # else the transition is that of `start`, which raises the error
                unexpected = not isinstance(error, TectumError | OSError)
                log.error("cannot %s: %s", verb, error, exc_info=unexpected)
            return False
        return True

    def _check_params_files(self, stages: Iterable[str]) -> None:
        namespace = self.get_namespace().rstrip("/")
        siblings = [f"{namespace}/{stage}" for stage in stages]
        for warning in misaddressed(sys.argv, self.get_fully_qualified_name(), siblings):
            log.warning("%s", warning)

    def _configure(self) -> None:
        self._actions.close()
        self._configured.callback(self.pipeline.memory.close)
        if not self.settings.read_only:
            self.pipeline.claim_memory()
        self._outputs = Outputs(self, self.pipeline.outputs)
        self._configured.callback(self._outputs.close)
        reset = self.create_service(
            message_class("tectum_msgs/srv/Reset"), self._reset_name, self._reset
        )
        self._configured.callback(self.destroy_service, reset)
        self._watchers: list[Teaching | HandTeaching | GoalServer] = []
        for watcher in filter(None, map(self._watcher_of, self.pipeline.stages)):
            self._watchers.append(watcher)
            self._actions.callback(watcher.close)

    @property
    def _reset_name(self) -> str:
        return "~/reset" if self.settings.stages else "reset"

    def _reset(self, request: Any, response: Any) -> Any:
        try:
            if self.settings.read_only:
                raise TectumError(
                    "the node is read_only; use 'tectum memory reset', and restart it"
                )
            with self._between_frames:
                self.pipeline.reset(request.stage)
            response.success, response.message = True, f"Cleared what '{request.stage}' had learnt"
        except TectumError as error:
            response.message = str(error)
        return response

    def _watcher_of(self, stage: Stage[Any]) -> Teaching | HandTeaching | GoalServer | None:
        if isinstance(stage, RecognizerStage):
            return Teaching(self, stage, self.pipeline.memory)
        if isinstance(stage, HandsStage):
            return HandTeaching(self, self.pipeline.memory)
        if OBJECTS in stage.writes:
            return finding(self, self.settings.target_frame, self.pipeline.scheduler)
        return None

    def _activate(self) -> None:
        self._all_present = self._saved = time.monotonic()
        self._active.callback(self._save)
        if self._has_source:
            self._barrier = FrameBarrier(self, self.pipeline)
            self._active.callback(self._barrier.close)
        self._worker: Worker[Job] = Worker(self._work)
        self._diagnostics = Diagnostics(self, self._worker, self._problems)
        self._active.callback(self._diagnostics.close)
        self._active.callback(self._worker.stop)
        self._repeat(1.0, self._diagnostics.publish, self._active)
        self._trainer = None
        if self.settings.self_train and any(
            isinstance(x, DetectorStage) for x in self.pipeline.stages
        ):
            self._trainer = BackgroundTrainer(
                self.pipeline.memory, self.pipeline.config, self.settings.self_train_frames
            )
            self._active.callback(self._trainer.close)
        if self._has_source:
            self._watch_source()
        else:
            joiner = stage_input.StageInput(self, self.pipeline.inputs, self._worker.offer)
            self._active.callback(joiner.close)
        self.is_active = True
        self._active.callback(self._abort_goals)
        names = ", ".join(stage.name for stage in self.pipeline.stages)
        log.info("running %s with the %s profile", names, self.pipeline.config.profile)

    def _abort_goals(self) -> None:
        self.is_active = False
        for watcher in self._watchers:
            watcher.abort_all()

    def _clean_up(self) -> None:
        self._repeat(LINGER_SECONDS, self._actions.close, self._actions)
        with self._configured:
            self.stop_working()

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
            recorded=self._recorded,
            depth_scale=self._depth_scale,
        )

    def _watch_source(self) -> None:
        source = self._source = self._open_source()
        started, simulated = time.monotonic(), self.get_parameter("use_sim_time").value

        def poll() -> None:
            if not (absent := self._barrier.absent_stages()):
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
        self._repeat(POLL_SECONDS, poll, self._active)

    def _repeat(self, seconds: float, task: Callable[[], None], lifetime: ExitStack) -> None:
        # Simulated time may stand still, and that is when the user most needs to be told why.
        timer = self.create_timer(seconds, task, clock=Clock(clock_type=ClockType.STEADY_TIME))
        lifetime.callback(self.destroy_timer, timer)

    def _problems(self) -> list[str]:
        lasting = self._source.problems if isinstance(self._source, CameraInput) else []
        return list(
            dict.fromkeys([*lasting, *self.pipeline.problems, *self._log.current_warnings()])
        )

    def _work(self, job: Job) -> None:
        try:
            with self._between_frames:
                if isinstance(job, dict):
                    result = self.pipeline.step(*stage_input.decode(job))
                else:
                    result = self.pipeline.process(job.decode() if isinstance(job, Bundle) else job)
            self._outputs.publish(result.records)
            for watcher in self._watchers:
                watcher.watch(result)
            if self._trainer:
                self._trainer.watch(result.frame)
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
            if not self._barrier.wait(stamp, timeout):
                log.warning("a frame did not pass through the other nodes in %g s", timeout)

    def _save(self) -> None:
        self._saved = time.monotonic()
        try:
            if not self.settings.read_only:
                with self._between_frames:
                    self.pipeline.save()
        except TectumError as error:
            log.error("%s", error)
