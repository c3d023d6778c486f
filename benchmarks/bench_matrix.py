"""Every feature through Python, the command line and ROS, small and large, beside a peer.

All inputs are simulated, and nothing was tuned to them. Milliseconds are a frame's.
"""

import json
import os
import subprocess
import sys
import time
from dataclasses import replace
from functools import partial

import cv2
import numpy as np

import tectum
from common import DATA, DRIVE, ROOT, report, scratch, seconds
from tectum.cli.demo import teach_simulated_signs
from tectum.cli.process import prepare_for_frames
from tectum.geometry.lenses import pinhole
from tectum.io.ros.recording import record_capture, write_bag
from tectum.io.ros.sensors import stamp_of
from tectum.records import Camera, Object, View
from tectum.simulate.hand import HandSimulation
from tectum.simulate.render import Body, camera_pose
from tectum.simulate.scenes import SCENES, Scene, Simulation

sys.path.append(str(ROOT / "tests"))
FRAMES = 24


def command(*arguments, cores=None):
    """Peak megabytes, and seconds."""
    pinned = ["taskset", "-c", cores] if cores else []
    start, program = time.perf_counter(), [*pinned, sys.executable, "-m", "tectum", *arguments]
    _, status, usage = os.wait4(subprocess.Popen(program, stdout=subprocess.DEVNULL).pid, 0)
    assert status == 0
    return usage.ru_maxrss / 1024, time.perf_counter() - start


def through_ros(bag, frames, rate, **parameters):
    """The median delay from a frame's last message to its result."""
    from graph import Graph
    from tectum_ros.messages import message_class

    result = (
        ("/hands", "Hands") if parameters["profile"] == "hands" else ("/objects", "ObjectArray")
    )
    info = tectum.open_source(bag).topics["info"]
    sent, came = {}, {}
    with Graph(scratch()) as graph:
        graph.node(read_only=True, **parameters)
        graph.await_nodes(1)
        player = graph.play(bag, f"--rate={rate}")
        graph.until(lambda: graph.probe.count_subscribers(info))
        for topic, kind, times in (
            (info, "sensor_msgs/CameraInfo", sent),
            (result[0], f"tectum_msgs/{result[1]}", came),
        ):
            note = partial(lambda times, x: times.update({stamp_of(x): time.monotonic()}), times)
            graph.probe.create_subscription(message_class(kind), topic, note, frames)
        graph.until(lambda: player.ended)
    return 1000 * np.median([came[stamp] - sent[stamp] for stamp in came.keys() & sent.keys()])


def row(title, captures, profile, memory=None, peer=None, **settings):
    captures, memory, bag, out = list(captures), memory or scratch(), scratch() / "bag", scratch()
    boxes = bool(captures[0].detections)
    with write_bag(bag) as writer:
        for capture in captures:
            writer.write(record_capture(capture, detections=boxes))
    pipeline = tectum.Pipeline(tectum.Config.load(profile, overrides=settings), memory)
    python = 1000 * np.median([seconds(pipeline.process, x) for x in captures])
    options = [f"--profile={profile}", *(f"--set={name}={x}" for name, x in settings.items())]
    options += ["--detections=/detections"] * boxes
    megabytes, _ = command("run", bag, "--out", out, "--memory", memory, *options)
    offline = 1000 / json.loads((out / "summary.json").read_text())["frames_per_second"]
    settings |= {"topics.detections": "/detections"} if boxes else {}
    delay = through_ros(
        bag, len(captures), min(1, 30 / python), profile=profile, memory=memory, **settings
    )
    beside = ""
    if peer:
        other = 1000 * np.median([seconds(peer, x) for x in captures[::6]])
        beside = f"{peer.__doc__} {other:.0f}, so {python / other:.2f}"
    report(title, f"{python:.1f} | {offline:.1f} | {delay:.1f} | {megabytes:.0f} MB | {beside}")


def open3d_clusters(capture):
    """Open3D"""
    import open3d

    rows, columns = np.nonzero(capture.depth < 3)
    points = pinhole(capture.calibration).unproject(columns, rows, capture.depth[rows, columns])
    cloud = open3d.geometry.PointCloud(open3d.utility.Vector3dVector(points)).voxel_down_sample(
        0.005
    )
    cloud.select_by_index(cloud.segment_plane(0.01, 3, 200)[1], invert=True).cluster_dbscan(
        0.015, 10
    )


def sgbm_and_hog(capture):
    """SGBM and HOG"""
    hog = cv2.HOGDescriptor()
    greys = [cv2.cvtColor(x, cv2.COLOR_BGR2GRAY) for x in (capture.image, capture.right)]
    hog.setSVMDetector(hog.getDefaultPeopleDetector())
    hog.detectMultiScale(capture.image)
    cv2.StereoSGBM.create(0, 128, 5, 200, 800).compute(*greys)


def sized(scene, width, height):
    usual = SCENES[scene].camera
    focal = usual.fx * width / usual.width
    camera = Camera(width, height, focal, focal, (width - 1) / 2, (height - 1) / 2, usual.baseline)
    return Simulation(replace(SCENES[scene], camera=camera), FRAMES)


def blocks(count):
    paints = np.random.default_rng(0).uniform(20, 240, (count, 3)).tolist()
    feet = [(0.8 + 0.1 * (n // 10), 0.1 * (n % 10) - 0.45, 0.0) for n in range(count)]
    bodies = [Body("block", (0.05,) * 3, foot, x) for foot, x in zip(feet, paints, strict=True)]
    view = Scene(
        SCENES["table"].camera, lambda _: (camera_pose((0.5, 0, 1.1), pitch=1), bodies), FRAMES
    )
    return Simulation(view)


def knowing(classes):
    random, memory = np.random.default_rng(0), tectum.Memory(scratch())
    pictures = [
        cv2.resize(random.integers(0, 256, (3, 3, 3), "u1"), (64, 64)) for _ in range(classes)
    ]
    memory.teach(
        View(f"thing {n}", x, np.full((64, 64), 255, "u1")) for n, x in enumerate(pictures)
    )
    return memory.folder


def features():
    """Python, the command (with reading and writing), ROS (delay), its peak memory, a peer."""
    detector, signs = scratch(), scratch()
    tectum.train(Simulation("street", 30, 0.6), tectum.Plan("car", effort=0.15), detector)
    teach_simulated_signs(signs)
    prepare_for_frames()
    for size in ((320, 240), (1920, 1080)):
        name = "{} x {}".format(*size)
        row(
            f"RGB-D {name}", sized("table", *size).captures(), "indoor", knowing(1), open3d_clusters
        )
        row(
            f"Stereo and detector {name}",
            sized("street", *size).captures(),
            "road",
            detector,
            sgbm_and_hog,
        )
    many = {"saliency.max_regions": 100}
    for count, classes in ((1, 1), (100, 1), (100, 500)):
        title = f"{count} objects, {classes} taught"
        row(title, blocks(count).captures(), "indoor", knowing(classes), open3d_clusters, **many)
    for count in (1, 100):
        boxes = [(60.0 * (n % 10), 45.0 * (n // 10)) for n in range(count)]
        given = tuple(Object((x, y, x + 30, y + 40), "person", 0.8) for x, y in boxes)
        flat = (replace(x, depth=None, detections=given) for x in blocks(1).captures())
        row(f"{count} given boxes", flat, "road", **{"saliency.max_regions": 0})
    row("Hands, two sensors", HandSimulation(("five", "circle"), 3).captures(), "hands", signs)


def cores():
    """`tectum run` on one core and on two, in frames a second; and four recordings at once."""
    for source in (DRIVE, DATA / "indoor/kitchen_rgbd"):
        rates = []
        for allowed in ("0", "0,1"):
            command("run", source, "--out", out := scratch(), "--memory", scratch(), cores=allowed)
            rates.append(json.loads((out / "summary.json").read_text())["frames_per_second"])
        report(source.name, f"{rates[0]} and {rates[1]}: {rates[1] / rates[0]:.2f} times")
    one, two = (
        command("run", *[DRIVE] * 4, "--out", scratch(), "--memory", scratch(), cores=x)[1]
        for x in ("0", "0,1")
    )
    report("Four drives", f"{one:.1f} and {two:.1f} s: {one / two:.2f} times")


def start():
    """With warm caches: the help, and a whole run of one frame with its report."""
    one_frame = (
        "run",
        ROOT / "bags/table",
        "--frames",
        ":1",
        "--out",
        scratch(),
        "--memory",
        scratch(),
    )
    for title, arguments in (("--help", ["--help"]), ("One frame", one_frame)):
        report(title, f"{np.median([command(*arguments)[1] for _ in range(5)]):.2f} s")


BENCHMARKS = [features, cores, start]
