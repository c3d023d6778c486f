"""The one node. It runs all stages, or some of them with the rest in nodes like it."""

import logging
import time
from contextlib import ExitStack
from typing import Any

from rclpy.clock import Clock, ClockType
from rclpy.lifecycle import LifecycleNode, TransitionCallbackReturn

from tectum.errors import TectumError
from tectum.io.ros.outlets import outlets
from tectum.io.ros.pairing import Bundle
from tectum.memory import Memory
from tectum.pipeline import Pipeline
from tectum.stages.base import CAPTURE
from tectum_ros import parameters, stage_input
from tectum_ros.camera_input import SILENCE, CameraInput
from tectum_ros.gate import Gate
from tectum_ros.logs import NodeLog
from tectum_ros.outputs import Outputs
from tectum_ros.worker import Worker

POLL_SECONDS = 0.2
SUCCESS = TransitionCallbackReturn.SUCCESS
log = logging.getLogger("tectum")

Job = Bundle | stage_input.Messages


class PerceptionNode(LifecycleNode):  # type: ignore[misc]
    """Configuring makes the topics and claims the memory; activating takes frames in."""

    def __init__(self, **options: Any) -> None:
        super().__init__("tectum", **options)
        log.handlers, log.propagate = [NodeLog(self)], False
        log.setLevel(logging.INFO)
        # All times come from stamps, and a simulator's /clock can cost a Python node a whole core.
        for clock in [x for x in self.subscriptions if x.topic_name == "/clock"]:
            self.destroy_subscription(clock)
        self.settings = parameters.declare_node_settings(self)
        self._given_topics = parameters.declare_topics(self)
        config = parameters.load_config(self, self.settings)
        memory = Memory(self.settings.memory, self.get_namespace())
        self.pipeline = Pipeline(config, memory, only=self.settings.stages or None)
        parameters.StageParameters(self, self.pipeline)
        self._has_camera = CAPTURE in self.pipeline.inputs
        if self._has_camera and len(self.pipeline.inputs) > 1:
            raise TectumError("the camera's node cannot wait for other nodes; give it their stages")
        self._configured, self._active = ExitStack(), ExitStack()
        self._frames = 0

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
        return SUCCESS

    def on_activate(self, state: Any) -> Any:
        self._all_present = self._saved = time.monotonic()
        self._active.callback(self._save)
        if self._has_camera:
            self._gate = Gate(self, self.pipeline)
            self._active.callback(self._gate.close)
        self._worker: Worker[Job] = Worker(self._work)
        self._active.callback(self._worker.stop)
        if self._has_camera:
            self._watch_for_camera()
        else:
            joiner = stage_input.StageInput(self, self.pipeline.inputs, self._worker.offer)
            self._active.callback(joiner.close)
        names = ", ".join(stage.name for stage in self.pipeline.stages)
        log.info("running %s with the %s profile", names, self.pipeline.config.profile)
        return SUCCESS

    def on_deactivate(self, state: Any) -> Any:
        self._active.close()
        return SUCCESS

    def on_cleanup(self, state: Any) -> Any:
        self.stop()
        return SUCCESS

    on_shutdown = on_cleanup

    def _watch_for_camera(self) -> None:
        written = (topic for stage in self.pipeline.all_stages for topic in stage.writes)
        own = {outlet.topic for topic in written for outlet in outlets(topic.name, topic.record)}
        target = self.settings.target_frame or None
        camera = CameraInput(self, self._given_topics, own, target, self._worker.offer)

        def poll() -> None:
            if not (absent := self._gate.absent_stages()):
                camera.poll()
                self._all_present = time.monotonic()
            elif time.monotonic() - self._all_present > 2 * SILENCE:
                log.warning("no node runs %s; start it", ", ".join(absent))

        # Simulated time may stand still, and that is when the user most needs to be told why.
        timer = self.create_timer(POLL_SECONDS, poll, clock=Clock(clock_type=ClockType.STEADY_TIME))
        self._active.callback(
            lambda: log.info("%d frames, %d dropped", self._frames, self._worker.dropped)
        )
        self._active.callback(camera.close)
        self._active.callback(self.destroy_timer, timer)

    def _work(self, job: Job) -> None:
        try:
            if isinstance(job, Bundle):
                result = self.pipeline.process(job.decode())
            else:
                result = self.pipeline.step(*stage_input.decode(job))
            self._outputs.publish(result.records)
        except TectumError as error:
            log.warning("a frame is skipped: %s", error)
            return
        except Exception:  # one frame must not end a robot's perception
            log.exception("a frame is skipped after an unexpected error")
            return
        self._frames += 1
        if time.monotonic() - self._saved > self.settings.save_interval:
            self._save()
        if isinstance(job, Bundle):
            stamp, timeout = result.frame.header.stamp_ns, self.settings.frame_timeout
            if not self._gate.wait(stamp, timeout):
                log.warning("a frame did not pass through the other nodes in %g s", timeout)

    def _save(self) -> None:
        self._saved = time.monotonic()
        try:
            if not self.settings.read_only:
                self.pipeline.save()
        except TectumError as error:
            log.error("%s", error)
