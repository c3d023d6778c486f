"""The executables of `ros2 run tectum_ros`."""

import argparse
import gc
import logging
import os
import sys
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager

import rclpy
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.signals import SignalHandlerOptions
from rclpy.utilities import remove_ros_args

from tectum.cli.terminal import plain_errors, stop_request
from tectum.process import prepare_for_frames


@contextmanager
def _ros() -> Iterator[threading.Event]:
    """ROS stays up after Ctrl-C or SIGTERM, until the program has finished its work."""
    with plain_errors(), stop_request() as stop:
        rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
        try:
            yield stop
        finally:
            rclpy.try_shutdown()
            # A lifecycle node gives its shared memory back only when it is collected.
            gc.unfreeze()


def _spin(node: Node, stop: threading.Event) -> None:
    executor = SingleThreadedExecutor()
    executor.add_node(node)
    while not stop.is_set():
        executor.spin_once(timeout_sec=0.1)


def perception() -> None:
    with _ros() as stop:
        from tectum_ros.node import PerceptionNode

        node = PerceptionNode()
        try:
            if node.settings.autostart:
                node.start()
            prepare_for_frames()
            _spin(node, stop)
        finally:
            node.stop()
            node.destroy_node()


def page() -> None:
    with _ros() as stop:
        from tectum_ros.page import PageNode

        # Not a parameter: anyone on the graph can read those.
        with closing(PageNode(os.environ.get("TECTUM_PAGE_TOKEN", ""))) as node:
            _spin(node, stop)


def doctor() -> None:
    argparse.ArgumentParser(
        description="Watch the graph for five seconds, and say what works and what to mend.",
        epilog="Choose among cameras with --ros-args -p topics.image:=TOPIC.",
    ).parse_args(remove_ros_args(sys.argv)[1:])
    with _ros():
        from tectum_ros.doctor import Doctor

        logging.disable(logging.WARNING)  # the findings say it all
        findings = list(Doctor().examine())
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
    arguments = parser.parse_args(remove_ros_args(sys.argv)[1:])
    if not arguments.rate > 0:
        parser.error("--rate must be above 0")
    with _ros() as stop:
        from tectum.io.sources import SourceOptions, open_source
        from tectum_ros.player import SETTLING_SECONDS, Player

        player = Player(open_source(arguments.source, SourceOptions(arguments.sequence)), stop)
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
