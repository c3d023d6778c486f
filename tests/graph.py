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

from loopback import hold_to_loopback
from tectum.io.ros import wire
from tectum.records import ObjectArray
from tectum_ros.messages import message_class

WORKSPACE = Path(os.environ["TECTUM_WORKSPACE"])
CAMERAS = Path(__file__).parents[1] / "config" / "cameras"
PROGRAMS = WORKSPACE / "lib" / "tectum_ros"

if "TECTUM_OWN_NETWORK" not in os.environ:
    hold_to_loopback()


class Process:
    def __init__(self, command, environment):
        self._log = tempfile.NamedTemporaryFile()  # noqa: SIM115
        self.popen = subprocess.Popen(
            # A shell starts background jobs with SIGINT ignored. Children inherit that, and
            # 'ros2 launch' sets no handler of its own, so it would never stop.
            ["env", "--default-signal=INT", *map(str, command)],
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

    def node(self, name="tectum", namespace="/", preset=None, *ros_arguments, **parameters):
        arguments = ["--ros-args", "-r", f"__node:={name}", "-r", f"__ns:={namespace}"]
        arguments += ["--params-file", CAMERAS / f"{preset}.yaml"] if preset else []
        for parameter, value in parameters.items():
            arguments += ["-p", f"{parameter}:={value}"]
        return self.start(PROGRAMS / "perception", *arguments, *ros_arguments)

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

    def transition(self, label):
        """Whether the node /tectum made it."""
        step = message_class("lifecycle_msgs/Transition")(label=label)
        service = ("/tectum/change_state", "lifecycle_msgs/srv/ChangeState")
        return self.call(*service, transition=step).success

    def act(self, action, type_name, feedback=None, cancel=False, meanwhile=None, **fields):
        """`meanwhile` is called once the goal is accepted, before its result is asked for."""
        kind = message_class(type_name)
        client = ActionClient(self.probe, kind, action)
        self.until(client.server_is_ready)
        note = None if feedback is None else lambda x: feedback.append(x.feedback)
        sent = client.send_goal_async(kind.Goal(**fields), note)
        self.until(sent.done)
        if cancel:
            sent.result().cancel_goal_async()
        if meanwhile:
            meanwhile()
        ended = sent.result().get_result_async()
        self.until(ended.done, 10 if meanwhile else 90)
        client.destroy()
        return ended.result().result


def as_records(messages):
    return [wire.from_message(ObjectArray, message) for message in messages]
