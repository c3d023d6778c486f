"""The same work through the command line and ROS."""

import time
from dataclasses import replace
from pathlib import Path

import numpy as np

from common import DRIVE, ROOT, fresh_pipeline, report, scratch
from tectum import Memory, Teacher, open_source
from tectum.io.ros.recording import record_capture, write_bag
from tectum.records import Header
from tectum.workflows.teach import Framing
from timing import arrivals, delays, replayed, run


def drive_as_bag(laps: int = 1, compressed: bool = False) -> Path:
    path = scratch() / "drive"
    with write_bag(path) as bag:
        for lap in range(laps):
            for capture in open_source(DRIVE).captures():
                header = Header(capture.header.stamp_ns + lap * 11_150_000_000, "camera")
                bag.write(record_capture(replace(capture, header=header), compressed=compressed))
    return path


def nodes() -> None:
    """The drive as a bag at its own rate: frames, likeness to the offline run, and delay."""
    from graph import Graph, as_records

    bag, pipeline = drive_as_bag(), fresh_pipeline("road")
    results = [
        (x.objects, sum(x.stage_ms.values()))
        for x in map(pipeline.process, open_source(bag).captures())
    ]
    report("offline", f"{np.median([ms for _, ms in results]):.1f} ms a frame")
    for mode, names in (("composed", [None]), ("separate", list(pipeline.config.stages))):
        with Graph(scratch()) as graph:
            for name in names:
                graph.node(
                    name or "tectum", profile="road", **({"stages": f"[{name}]"} if name else {})
                )
            heard, came = graph.listen("/objects"), arrivals(graph)
            graph.until(lambda: graph.probe.count_publishers("/objects"))
            sent = replayed(graph, bag, "/camera/left/camera_info", "sensor_msgs/CameraInfo")
        live = [
            [(x.id, x.box, x.distance, x.learned_distance) for x in frame.objects]
            for frame in as_records(heard)
        ]
        offline = [
            [(x.id, x.box, x.distance, x.learned_distance) for x in objects]
            for objects, _ in results
        ]
        same = sum(a == b for a, b in zip(live, offline, strict=False))
        delay = np.median(delays(sent, came))
        report(
            mode, f"{len(live)} of {len(offline)} frames, {same} identical, delay {delay:.1f} ms"
        )


def length() -> None:
    """`tectum run` on the drive as a bag, and on one ten times as long."""
    for laps in (1, 10):
        summary, (total, megabytes) = run(drive_as_bag(laps, compressed=True))
        milliseconds = sum(summary["stage_ms"].values())
        report(
            f"{108 * laps} frames",
            f"peak {megabytes:.0f} MB, {milliseconds:.1f} ms a frame, {total:.1f} s in all",
        )


def teaching() -> None:
    """Two nodes on one memory: from saving five views until each reports the name."""
    from graph import Graph

    views = [
        x
        for _, found in Teacher(scratch()).read([ROOT / "bags/table"], Framing(views=5))
        for x in found
    ]
    with Graph(home := scratch()) as graph:
        heard = []
        for namespace in ("/front", "/rear"):
            graph.node(namespace=namespace, recording=ROOT / "bags/table")
            heard.append(graph.listen(f"{namespace}/objects"))
        graph.play(ROOT / "bags/table", "--loop")
        graph.until(lambda: all(heard))
        memory = Memory(home / "tectum/default")
        for label in ("first", "later"):  # the first teaching also loads the network
            start = time.perf_counter()
            memory.teach(replace(view, label=label) for view in (views * 5)[:5])
            graph.until(
                lambda x=label: all(x in [y.label for y in each[-1].objects] for each in heard)
            )
            report(f"{label} object", f"{time.perf_counter() - start:.2f} s")
            memory.forget(label)


BENCHMARKS = (nodes, teaching, length)
