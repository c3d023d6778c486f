"""Every feature through Python, the command line and ROS, small and large, beside a peer.

All inputs are simulated, and nothing was tuned to them.
"""

import subprocess
import sys
from dataclasses import replace
from functools import cache

import cv2
import numpy as np

import peers
import tectum
from common import DATA, DRIVE, ROOT, report, scratch, seconds
from tectum._util.process import prepare_for_frames
from tectum.cli.demo import teach_simulated_signs
from tectum.io.ros.recording import record_capture, record_truth, write_bag
from tectum.records import Camera, Header, Object, View
from tectum.simulate.hand import HandSimulation
from tectum.simulate.render import Body, camera_pose
from tectum.simulate.scenes import SCENES, Scene, Simulation
from tectum.simulate.wheel import RATE, wheel_messages
from timing import arrivals, command, delays, replayed, run

FIRST_RESULT = """
import os, sys, tectum, tectum.cli, tectum.workflows.run
next(tectum.Pipeline("indoor", sys.argv[2]).run(tectum.open_source(sys.argv[1]).captures()))
os._exit(0)
"""
FRAMES = 40
SIZES = ((320, 240), (640, 480), (1920, 1080))
OBJECTS, HANDS = ("/objects", "tectum_msgs/ObjectArray"), ("/hands", "tectum_msgs/Hands")


def as_bag(messages):
    with write_bag(bag := scratch() / "bag") as writer:
        writer.write(messages)
    return bag


def through_ros(bag, cue, result, rate, **parameters):
    """The median milliseconds from a frame's last message, on the topic `cue`, to its result."""
    from graph import Graph

    with Graph(scratch()) as graph:
        graph.node(read_only=True, **parameters)
        came = arrivals(graph, *result)
        graph.await_nodes(1)
        return np.median(delays(replayed(graph, bag, *cue, rate=rate), came))


def line(title, python, offline, ros, megabytes, peer=None, other=None):
    times = ("-" if x is None else f"{x:.{int(x < 100)}f}" for x in (python, offline, ros))
    beside = f"{peer} {other:.{int(other < 100)}f}: {python / other:.2f}" if peer else ""
    report(title, f"{' | '.join(times)} | {megabytes:.0f} | {beside}")


def frames_row(title, captures, profile, memory=None, peer=None, **settings):
    captures, memory = list(captures), memory or scratch()
    boxes = bool(captures[0].detections)
    bag = as_bag(x for capture in captures for x in record_capture(capture, detections=boxes))
    pipeline = tectum.Pipeline(tectum.Config.load(profile, overrides=settings), memory)
    prepare_for_frames()
    python = 1000 * np.median([seconds(pipeline.process, x) for x in captures])
    options = [f"--profile={profile}", *(f"--set={name}={x}" for name, x in settings.items())]
    summary, cost = run(bag, *options, *["--detections=/detections"] * boxes, memory=memory)
    settings |= {"topics.detections": "/detections"} if boxes else {}
    cue = tectum.open_source(bag).topics["info"], "sensor_msgs/CameraInfo"
    result, rate = HANDS if profile == "hands" else OBJECTS, min(1, 30 / python)
    ros = through_ros(bag, cue, result, rate, profile=profile, memory=memory, **settings)
    other = None
    if boxes:
        given = [{"given": [(*y.box, y.score) for y in x.detections]} for x in captures]
        other = float(peer({"rate": Simulation.rate, "frames": given}))
    elif peer:
        other = 1000 * np.median([seconds(peer, x) for x in captures[::8]])
    offline = 1000 / summary["frames_per_second"]
    line(title, python, offline, ros, cost.megabytes, peer and peer.__doc__, other)


def sized(scene, width, height, frames=FRAMES):
    usual = SCENES[scene].camera
    focal = usual.fx * width / usual.width
    camera = Camera(width, height, focal, focal, (width - 1) / 2, (height - 1) / 2, usual.baseline)
    return Simulation(replace(SCENES[scene], camera=camera), frames)


def blocks(count):
    paints = np.random.default_rng(0).uniform(20, 240, (count, 3)).tolist()
    feet = [(0.8 + 0.1 * (n // 10), 0.1 * (n % 10) - 0.45, 0.0) for n in range(count)]
    bodies = [Body("block", (0.05,) * 3, foot, x) for foot, x in zip(feet, paints, strict=True)]
    pose = camera_pose((0.5, 0, 1.1), pitch=1)
    return Simulation(Scene(SCENES["table"].camera, lambda _: (pose, bodies), FRAMES))


def photos(count):
    """Patterned squares on a plain ground."""
    patterns = np.random.default_rng(0).integers(0, 256, (count, 12, 12, 3), "u1")
    squares = (cv2.resize(x, (160, 160), interpolation=cv2.INTER_CUBIC) for x in patterns)
    return [np.pad(x, ((48, 48), (48, 48), (0, 0)), constant_values=128) for x in squares]


@cache
def knowing(classes):
    memory, mask = tectum.Memory(scratch()), np.full((160, 160), 255, "u1")
    memory.teach(View(f"thing {n}", x[48:-48, 48:-48], mask) for n, x in enumerate(photos(classes)))
    return memory.folder


def frames():
    """Milliseconds a frame in Python, through the command (with reading and writing), and as the
    delay through ROS; the command's peak megabytes; a peer's milliseconds, and Python's share."""
    detector, signs = scratch(), scratch()
    tectum.train(Simulation("street", 30, 0.6), tectum.Plan("car", effort=0.15), detector)
    teach_simulated_signs(signs)
    for width, height in SIZES:
        table, street = (sized(x, width, height).captures() for x in ("table", "street"))
        frames_row(f"RGB-D, {width} x {height}", table, "indoor", knowing(1), peers.open3d_boxes)
        title = f"Stereo and a detector, {width} x {height}"
        frames_row(title, street, "road", detector, peers.sgbm_and_hog)
    long = sized("table", *SIZES[0], 10 * FRAMES).captures()
    frames_row("RGB-D, 320 x 240, ten times as long", long, "indoor", knowing(1))
    many = {"saliency.max_regions": 100}
    for count, classes in ((1, 1), (100, 1), (100, 500)):
        title, scene = f"Objects {count}, classes {classes}", blocks(count).captures()
        frames_row(title, scene, "indoor", knowing(classes), peers.open3d_boxes, **many)
    for count in (1, 100):
        corners = [(60.0 * (n % 10), 45.0 * (n // 10)) for n in range(count)]
        given = tuple(Object((x, y, x + 30, y + 40), "person", 0.8) for x, y in corners)
        flat = (replace(x, depth=None, detections=given) for x in blocks(1).captures())
        alone = {"saliency.max_regions": 0}
        frames_row(f"Given boxes {count}", flat, "road", peer=peers.bytetrack, **alone)
    shown = HandSimulation(("five", "circle"), 3).captures()
    frames_row("Hands, two sensors", shown, "hands", signs)


def signals():
    """The same for a sample of the wheel's three learners."""
    bag, settings = as_bag(wheel_messages(400)), ROOT / "config/wheel.yaml"
    pipeline = tectum.Pipeline(tectum.Config.load(file=settings), scratch())
    readings = tectum.open_source(bag).readings(pipeline.signals)[1]
    python = 1000 * np.median([seconds(pipeline.process, x) for x in readings])
    summary, cost = run(bag, "--config", settings)
    cue = "/joint_states", "sensor_msgs/JointState"
    result = "/slip/activity", "tectum_msgs/NeuralMap"
    ros = through_ros(bag, cue, result, 50 / RATE, config=settings)
    line("Signals", python, 1000 / summary["frames_per_second"], ros, cost.megabytes)


def teaching():
    """Milliseconds to teach one more object and to name one, with the command's start. Through
    ROS, from the goal to its result. The peer builds its index, and matches."""
    from graph import Graph

    for classes in (1, 500):
        memory, known = knowing(classes), photos(classes + 1)
        cv2.imwrite(str(photo := scratch() / "photo.png"), known[-1])
        teacher = tectum.Teacher(memory)
        ((_, views),) = teacher.read([photo])
        teacher.recognize(views[0])
        naming = np.median([seconds(teacher.recognize, views[0]) for _ in range(9)])
        learning = seconds(lambda: (teacher.teach("new", views), teacher.recognize(views[0])))  # noqa: B023
        taught = command("teach", "newer", photo, "--memory", memory)
        named = command("recognize", photo, "--memory", memory)
        with Graph(scratch()) as graph:
            graph.node(memory=memory, read_only=True)
            heard = graph.listen("/objects")
            graph.play(ROOT / "bags/table", "--loop")
            graph.until(lambda: len(heard) > 10)  # noqa: B023
            goal = ("/teach", "tectum_msgs/action/Teach")
            acted = seconds(lambda: graph.act(*goal, label="newest", views=1))  # noqa: B023
        matcher, name = peers.SiftMatcher(known), peers.SiftMatcher.__doc__
        indexing = seconds(peers.SiftMatcher, known)
        matching = np.median([seconds(matcher, known[-1]) for _ in range(9)])
        for title, python, cost, ros, other in (
            ("Teach", learning, taught, 1000 * acted, indexing),
            ("Recognise", naming, named, None, matching),
        ):
            times = (1000 * python, 1000 * cost.seconds, ros)
            line(f"{title}, classes {classes}", *times, cost.megabytes, name, 1000 * other)


def training():
    """Milliseconds for each of 30 frames that a PROPRE detector learns from."""
    for width, height in (SIZES[0], SIZES[-1]):
        street, plan = sized("street", width, height, 30), tectum.Plan("car", kind="propre")
        observed = map(street.observe, range(len(street)))
        bag = as_bag(x for y, z in observed for x in (record_truth(z), *record_capture(y)))
        python = seconds(tectum.train, tectum.open_source(bag), plan, scratch())
        cost = command("train", bag, "--label=car", "--kind=propre", "--memory", scratch())
        times = (1000 * x / len(street) for x in (python, cost.seconds))
        line(f"Train, {width} x {height}", *times, None, cost.megabytes)


def cores():
    """`tectum run` on one core and on two, in frames a second; and four recordings at once."""
    kitchen = DATA / "indoor/kitchen_rgbd"
    laps = (
        replace(x, header=Header(x.header.stamp_ns + lap * 2 * 10**9, "camera"))
        for lap in range(10)
        for x in tectum.open_source(kitchen).captures()
    )
    sources = {
        "KITTI drive": DRIVE,
        "Kitchen": kitchen,
        "Kitchen ten times": as_bag(x for y in laps for x in record_capture(y, compressed=True)),
    }
    for name, source in sources.items():
        rates = [run(source, cores=x)[0]["frames_per_second"] for x in ("0", "0,1") * 3]
        one, two = np.median(rates[::2]), np.median(rates[1::2])
        report(name, f"{one} and {two}: {two / one:.2f} times")
    four = ("run", *[DRIVE] * 4, "--out", scratch(), "--memory", scratch())
    one, two = (command(*four, cores=x).seconds for x in ("0", "0,1"))
    report("Four drives", f"{one:.1f} and {two:.1f} s: {one / two:.2f} times")


def start():
    """With warm caches: the help; the first result; a whole run of one frame with its report."""
    report("--help", f"{np.median([command('--help').seconds for _ in range(5)]):.2f} s")
    bag = ROOT / "bags/table"
    for title, memory in (("Nothing", scratch()), ("One class", knowing(1)), ("500", knowing(500))):
        program = [sys.executable, "-c", FIRST_RESULT, bag, memory]
        first = np.median([seconds(subprocess.check_call, program) for _ in range(5)])
        whole = np.median([run(bag, "--frames=:1", memory=memory)[1].seconds for _ in range(5)])
        report(f"{title} taught", f"first result {first:.2f} s, whole run {whole:.2f} s")


BENCHMARKS = [frames, signals, teaching, training, cores, start]
