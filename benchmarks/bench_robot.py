"""What a robot needs of the nodes: little delay, a quick start, and endurance."""

import random
import time

import numpy as np

from common import DRIVE, ROOT, fresh_pipeline, report, scratch, seconds
from tectum._util.process import prepare_for_frames
from tectum.io.ros.sensors import stamp_of
from tectum.io.sources import open_source
from tectum.records import Header
from timing import arrivals, delays, node_megabytes, wait


def delay() -> None:
    """From a driver's last message to `objects` at a subscriber, beside the offline time."""
    from drivers import DRIVERS, Driver, still
    from graph import Graph

    for camera, scene, profile, scale in (
        ("orbbec", "table", "indoor", 1),
        ("kitti", "street", "road", 1.294),
    ):
        capture, pipeline = still(scene, scale), fresh_pipeline(profile)
        prepare_for_frames()
        offline = np.median([seconds(pipeline.process, capture) for _ in range(100)][40:])
        size = "{1} x {0}".format(*capture.image.shape)
        for load in (0.5, 1.5):
            with Graph(scratch()) as graph:
                graph.node(profile=profile)
                came = arrivals(graph)
                driver = Driver(graph, DRIVERS[camera], capture, load / offline)
                graph.until(lambda came=came: len(came) > 30)
                first = max(driver.sent)
                wait(graph, 5)
                sent = {stamp: at for stamp, at in driver.sent.items() if stamp > first}
                wait(graph, 0.5)
            waits = delays(sent, came)
            report(
                f"{size} at {load / offline:.0f} Hz",
                f"{len(waits)} of {len(sent)} frames; delay {np.median(waits):.1f} ms; "
                f"offline {1000 * offline:.1f} ms",
            )


def background() -> None:
    """Delay on KITTI at 10 Hz with a trained detector, without and with self-training."""
    from bench_detection import OBJECT, trained
    from drivers import DRIVERS, Driver
    from graph import Graph

    memory = trained(OBJECT, "car", "conv")[0]
    capture = next(open_source(DRIVE).captures())
    for self_train in (False, True):
        with Graph(scratch()) as graph:
            node = graph.node(profile="road", memory=memory, self_train=self_train)
            came = arrivals(graph)
            driver = Driver(graph, DRIVERS["kitti"], capture, 10)
            graph.until(lambda came=came: len(came) > 10)
            wait(graph, 70 if self_train else 30)
            waits = delays(driver.sent, came)[10:]
            median, late = np.quantile(waits, (0.5, 0.95))
            rounds = node.output.count("self-training: Round")
        report(
            f"self_train {self_train}",
            f"median {median:.1f} ms, 95% within {late:.1f}; {len(waits)} frames, {rounds} rounds",
        )


def start() -> None:
    """From starting the node beside a running camera to its first result, caches warm."""
    from drivers import DRIVERS, Driver, still
    from graph import Graph

    times = []
    for _ in range(3):
        with Graph(scratch()) as graph:
            heard = graph.listen("/objects")
            Driver(graph, DRIVERS["orbbec"], still("table", 1), 30)
            times.append(seconds(lambda heard=heard: (graph.node(), graph.until(lambda: heard))))
    report("first result", f"{np.median(times):.1f} s")


def soak() -> None:
    """Twenty minutes of a looping bag, with a damaged image or depth image every second."""
    from graph import Graph
    from tectum.io.ros.sensors import encode_header
    from tectum_ros.messages import build, message_class

    bag, chance = ROOT / "bags/table", random.Random(0)
    types = open_source(bag).message_types()
    with Graph(scratch()) as graph:
        node, heard, frames, megabytes = graph.node(), graph.listen("/objects"), 0, []
        graph.play(bag, "--loop")
        graph.until(lambda: len(heard) > 45)
        kind = "sensor_msgs/msg/CompressedImage"
        spoilers = [
            graph.probe.create_publisher(message_class(kind), topic, 10)
            for topic in types
            if types[topic] == kind
        ]
        for _ in range(20 * 60):
            megabytes.append(node_megabytes(node, "VmRSS"))
            stamp = stamp_of(heard[-1]) + 50_000_000
            frames += len(heard) - 1
            del heard[:-1]
            damaged = build(
                kind,
                header=encode_header(Header(stamp, heard[0].header.frame_id), build),
                format=chance.choice(
                    ["jpeg", "", "16UC1; compressedDepth rvl", "32FC1; compressedDepth"]
                ),
                data=np.frombuffer(chance.randbytes(chance.randrange(300)), np.uint8),
            )
            chance.choice(spoilers).publish(damaged)
            wait(graph, 1 - time.monotonic() % 1)
        report(
            f"{frames} frames",
            f"{megabytes[0]:.0f} MB after the first loop, at most {max(megabytes):.0f}, "
            f"{megabytes[-1]:.0f} at the end; {node.output.count('Traceback')} tracebacks; "
            f"exit status {node.stop()}",
        )


BENCHMARKS = (delay, background, start, soak)
