"""The executables of `ros2 run tectum_ros`."""

import argparse
import gc
import logging
import os
import re
import sys
import threading
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager

import rclpy
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.signals import SignalHandlerOptions
from rclpy.utilities import remove_ros_args

from tectum._util.process import prepare_for_frames
from tectum.cli.terminal import plain_errors, stop_request
from tectum.errors import TectumError
from tectum_ros.exit_status import CRASHED
from tectum_ros.middleware import profile_settings

DELIVERY_SECONDS = 0.3
"""For the results of the last goals to reach their clients."""


@contextmanager
def _ros() -> Iterator[threading.Event]:
    """ROS stays up after Ctrl-C or SIGTERM, until the program has finished its work."""
    with plain_errors(), stop_request() as stop:
        os.environ.update(profile_settings(os.environ))
        try:
            rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
        except RuntimeError as error:
            reason = re.sub(r",? at \S+:\d+", "", str(error))  # places in ROS's own sources
            raise TectumError(f"ROS cannot start ({reason}); check its arguments") from None
        try:
            yield stop
        finally:
            rclpy.try_shutdown()
            # A lifecycle node gives its shared memory back only when it is collected.
            gc.unfreeze()


@contextmanager
def _running(node: Node) -> Iterator[Callable[[Callable[[], bool]], None]]:
    """Gives a function that spins the node until a condition holds. An error now is a crash."""
    executor = SingleThreadedExecutor()
    executor.add_node(node)

    def spin_until(condition: Callable[[], bool]) -> None:
        while not condition():
            executor.spin_once(timeout_sec=0.1)

    try:
        yield spin_until
    except Exception:
        traceback.print_exc()
        sys.exit(CRASHED)


def perception() -> None:
    with _ros() as stop:
        from tectum_ros.node import PerceptionNode

        node = PerceptionNode()
        try:
            if node.settings.autostart:
                node.start()
            prepare_for_frames()
            with _running(node) as spin_until:
                spin_until(stop.is_set)
                node.stop_working()
                end = time.monotonic() + DELIVERY_SECONDS
                spin_until(lambda: time.monotonic() > end)
        finally:
            node.stop()
            node.destroy_node()


def page() -> None:
    with _ros() as stop:
        from tectum_ros.tools.page import PageNode

        # Not a parameter: anyone on the graph can read those.
        token = os.environ.get("TECTUM_PAGE_TOKEN", "")
        with closing(PageNode(token)) as node, _running(node) as spin_until:
            spin_until(stop.is_set)


def doctor() -> None:
    argparse.ArgumentParser(
        description="Watch the graph for five seconds, and say what works and what to mend.",
        epilog="Choose among cameras with --ros-args -p topics.image:=TOPIC.",
    ).parse_args(remove_ros_args(sys.argv)[1:])
    shell = dict(os.environ)
    with _ros():
        from tectum_ros.tools.doctor import Doctor

        logging.disable(logging.WARNING)  # the findings say it all
        findings = list(Doctor().examine(shell))
        for well, text in findings:
            print("ok  " if well else "MEND", text)
    sys.exit(not all(well for well, _ in findings))


def play() -> None:
    parser = argparse.ArgumentParser(description="Publish a recording, and its time on /clock.")
    parser.add_argument("source", help="a bag, or anything else that 'tectum run' reads")
    parser.add_argument("--rate", type=float, default=1.0, help="times the recorded speed")
    parser.add_argument("--loop", action="store_true")
    parser.add_argument("--wait", type=float, default=10.0, help="seconds, for a first subscriber")
    parser.add_argument("--sequence", help="one of several in the folder")
    parser.add_argument("--frame-rate", type=float, help="a folder's or video's frames a second")
    parser.add_argument(
        "--depth-scale",
        type=float,
        help="metres of a folder's depth unit; a bag is played as it is",
    )
    arguments = parser.parse_args(remove_ros_args(sys.argv)[1:])
    if not arguments.rate > 0:
        parser.error("--rate must be above 0")
    with _ros() as stop:
        from tectum.io.sources import SourceOptions, open_source
        from tectum_ros.tools.player import SETTLING_SECONDS, Player

        options = SourceOptions(
            arguments.sequence, depth_scale=arguments.depth_scale, rate=arguments.frame_rate
        )
        player = Player(open_source(arguments.source, options), stop)
        player.await_subscriber(arguments.wait)
        player.play(arguments.rate)
        while arguments.loop and not stop.wait(0.1):
            player.play(arguments.rate)
        stop.wait(SETTLING_SECONDS)
        player.destroy_node()


def stages() -> None:
    """For launch files, which may run under a Python that lacks the library's dependencies."""
    parser = argparse.ArgumentParser(description="Print the names of a configuration's stages.")
    parser.add_argument("--config", help="a YAML file of settings")
    parser.add_argument("--profile")
    parser.add_argument("--recording", help="what suggests the profile")
    given = parser.parse_args()
    with plain_errors():
        from tectum import Config, open_source

        suggested = open_source(given.recording).profile if given.recording else "indoor"
        print(
            *Config.load(given.profile, given.config, fallback_profile=suggested).stages, sep="\n"
        )
