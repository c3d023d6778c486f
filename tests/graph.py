"""Real nodes in processes of their own, and a probe on the same DDS graph."""

import os
import signal
import subprocess
import tempfile
import time
from pathlib import Path

import rclpy
from rclpy.action import ActionClient
from rclpy.executors import SingleThreadedExecutor

from tectum.io.ros import wire
from tectum.records import ObjectArray
from tectum_ros.messages import message_class

WORKSPACE = Path(os.environ["TECTUM_WORKSPACE"])
CAMERAS = Path(__file__).parents[1] / "config" / "cameras"
PROGRAMS = WORKSPACE / "lib" / "tectum_ros"


class Process:
    def __init__(self, command, environment):
        self._log = tempfile.NamedTemporaryFile()  # noqa: SIM115
        self.popen = subprocess.Popen(
            list(map(str, command)),
            env=environment,
            cwd=tempfile.gettempdir(),
            stdout=self._log,
            stderr=subprocess.STDOUT,
            start_new_session=True,
        )

    @property
    def output(self):
        return Path(self._log.name).read_text()

    @property
    def ended(self):
        return self.popen.poll() is not None

    def stop(self, how=signal.SIGINT):
        if not self.ended:
            self.popen.send_signal(how)
        return self.popen.wait(20)


class Graph:
    """A DDS domain of its own, on loopback."""

    def __init__(self, home):
        domain = 20 + os.getpid() % 70
        self.environment = os.environ | {"ROS_DOMAIN_ID": str(domain), "ROS_HOME": str(home)}
        self._processes = []
        self._context = rclpy.Context()
        rclpy.init(args=[], context=self._context, domain_id=domain)
        self.probe = rclpy.create_node("probe", context=self._context)
        self._executor = SingleThreadedExecutor(context=self._context)
        self._executor.add_node(self.probe)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        running = [process for process in self._processes if not process.ended]
        for process in running:
            os.killpg(process.popen.pid, signal.SIGINT)
        for process in running:
            try:
                process.popen.wait(15)
            except subprocess.TimeoutExpired:
                os.killpg(process.popen.pid, signal.SIGKILL)
        self._executor.shutdown()
        self.probe.destroy_node()
        self._context.shutdown()

    def start(self, *command):
        self._processes.append(Process(command, self.environment))
        return self._processes[-1]

    def node(self, name="tectum", namespace="/", preset=None, **parameters):
        arguments = ["--ros-args", "-r", f"__node:={name}", "-r", f"__ns:={namespace}"]
        arguments += ["--params-file", CAMERAS / f"{preset}.yaml"] if preset else []
        for parameter, value in parameters.items():
            arguments += ["-p", f"{parameter}:={value}"]
        return self.start(PROGRAMS / "perception", *arguments)

    def play(self, source, *options):
        return self.start(PROGRAMS / "play", source, "--wait=120", *options)

    def listen(self, topic, type_name="tectum_msgs/ObjectArray"):
        heard = []
        self.probe.create_subscription(message_class(type_name), topic, heard.append, 200)
        return heard

    def await_nodes(self, count):
        """Until that many nodes are heard, and so know of all that the probe listens to."""
        heard = self.listen("/diagnostics", "diagnostic_msgs/DiagnosticArray")
        self.until(lambda: len({x.status[0].name for x in heard}) >= count)

    def until(self, condition, seconds=90):
        deadline = time.monotonic() + seconds
        while not condition():
            logs = (process.output for process in self._processes)
            assert time.monotonic() < deadline, "timed out:\n" + "\n".join(logs)
            self._executor.spin_once(timeout_sec=0.05)

    def call(self, service, type_name, **fields):
        kind = message_class(type_name)
        client = self.probe.create_client(kind, service)
        self.until(client.service_is_ready)
        answer = client.call_async(kind.Request(**fields))
        self.until(answer.done)
        return answer.result()

    def act(self, action, type_name, feedback=None, cancel=False, **fields):
        kind = message_class(type_name)
        client = ActionClient(self.probe, kind, action)
        self.until(client.server_is_ready)
        note = None if feedback is None else lambda x: feedback.append(x.feedback)
        sent = client.send_goal_async(kind.Goal(**fields), note)
        self.until(sent.done)
        if cancel:
            sent.result().cancel_goal_async()
        ended = sent.result().get_result_async()
        self.until(ended.done)
        client.destroy()
        return ended.result().result


def as_records(messages):
    return [wire.from_message(ObjectArray, message) for message in messages]
