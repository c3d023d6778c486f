"""Everyday things by name, with an empty memory and default settings; and what that costs."""

import os
import time
from dataclasses import replace

import cv2
import numpy as np
import psutil

import tectum
from common import DATA, DRIVE, ROOT, fresh_pipeline, report, scratch
from tectum.geometry.boxes import as_array, iou
from tectum.geometry.transforms import transform_points
from tectum.io.ros.sensors import stamp_of
from tectum.records import Header
from timing import arrivals, delays, wait

os.environ.pop("TECTUM_DEFAULTS", None)
KITCHEN, DESK = DATA / "scenes/kitchen_tour", DATA / "scenes/tum"
# Model-labelled: where each cup stands in the poses' frame, and the frames that show it whole.
CUPS = {
    "white": ((-0.73, -0.14, 1.94), [*range(16), *range(38, 64), *range(95, 100)]),
    "patterned": ((0.28, -0.06, 1.82), [*range(51, 85), *range(88, 95)]),
}
# Model-labelled: the spans of frames in which each is in view.
VISITS = {
    "person": ({"person"}, [(48, 60), (75, 89), (104, 110)]),
    "large monitor": ({"tv", "laptop"}, [(0, 9), (23, 31), (38, 63), (72, 92), (101, 110)]),
}


def coco():
    """AP at IoU 0.5 of `objects`, from the whole pipeline; `models.coco` has the reference."""
    from bench_models import COCO_FOLDER, average_precision

    pipeline = fresh_pipeline("indoor", {"camera.stills": True, "locator.min_score": 0})
    found = {}
    for capture in tectum.open_source(COCO_FOLDER / "val2017").captures():
        objects = pipeline.process(capture).objects
        found[f"{capture.name}.jpg"] = tuple(
            [getattr(x, field) for x in objects] for field in ("box", "label", "score")
        )
    report("The pipeline", f"{average_precision(found):.1f}")


def kitchen():
    """A cup counts if a `cup` lies within 25 cm of it. Two chairs' boxes overlap by under 0.3."""
    pipeline, named, doubled = fresh_pipeline("indoor"), {cup: set() for cup in CUPS}, 0
    for capture in tectum.open_source(KITCHEN).captures():
        objects = pipeline.process(capture).objects
        for found in (x for x in objects if x.label == "cup" and x.position):
            place = transform_points(capture.pose, np.array(found.position))
            for cup in (x for x in CUPS if np.linalg.norm(place - CUPS[x][0]) < 0.25):
                named[cup].add(capture.index)
        chairs = as_array([x.box for x in objects if x.label == "chair"])
        doubled += bool(np.triu(iou(chairs, chairs) > 0.3, 1).any())
    for cup, (_, frames) in CUPS.items():
        report(f"The {cup} cup", f"{len(named[cup] & {*frames})} of {len(frames)} frames")
    report("Frames with two boxes on a chair", f"{doubled} of {capture.index + 1}")


def desk():
    """TUM's desk, played at its own pace into a node whose model has loaded."""
    from graph import Graph

    stamps = [x.header.stamp_ns for x in tectum.open_source(DESK).captures()]
    with Graph(scratch()) as graph:
        graph.node(recording=DESK)
        heard = graph.listen("/objects")
        graph.await_nodes(1)
        wait(graph, 6)
        player = graph.play(DESK)
        graph.until(lambda: player.ended)
        wait(graph, 1)
    frames = {stamps.index(stamp_of(x)): x.objects for x in heard}
    report("Frames", f"{len(frames)} of {len(stamps)}")
    for thing, (labels, spans) in VISITS.items():
        waits, kept = [], []
        for first, end in spans:
            shown = [
                any(x.label in labels and x.distance < 2.5 for x in frames.get(n, ()))
                for n in range(first, end)
            ]
            start = shown.index(True) if any(shown) else None
            waits.append(
                "never" if start is None else f"{(stamps[first + start] - stamps[first]) / 1e9:.1f}"
            )
            kept += [] if start is None else shown[start:]
        report(
            thing, f"named after {', '.join(waits)} s; then in {sum(kept)} of {len(kept)} frames"
        )


def replaced():
    """Frames of `bags/table` for which the taught carton's name outlasts a new colour, or the
    picture of the box in its place."""
    captures = list(tectum.open_source(ROOT / "bags/table").captures())
    truth = tectum.open_source(ROOT / "bags/table").annotations()

    def window(capture, label):
        (box,) = (x.object.box for x in truth[capture.index] if x.object.label == label)
        left, top, right, bottom = map(round, box)
        return np.s_[top:bottom, left:right]

    def changed(capture, how):
        image, carton = capture.image.copy(), window(capture, "carton")
        other = cv2.resize(image[window(capture, "box")], image[carton].shape[1::-1])
        image[carton] = image[carton][..., ::-1] if how == "recoloured" else other
        return replace(capture, image=image)

    for how in ("recoloured", "replaced"):
        for gap in (0, 3):
            pipeline = fresh_pipeline("indoor", {"categories.model": "none"})
            for capture in captures[:20]:
                result = pipeline.process(capture)
                carton = max(result.objects, key=lambda x: x.box[3] - x.box[1])
                if capture.index in (0, 4, 8):
                    pipeline.teach("carton", result.frame, carton)
            assert carton.label == "carton"
            for capture in captures[20 : 20 + gap]:
                pipeline.process(replace(capture, image=capture.image * 0, depth=capture.depth * 0))
            later = (pipeline.process(changed(x, how)).objects for x in captures[20 + gap :])
            stale = sum(any(x.label == "carton" for x in objects) for objects in later)
            report(f"{how}, after a gap of {gap} frames", f"{stale} frames")


def delay():
    """The kitchen's frames at 30 Hz, to and fro, for 20 s: from the driver to `objects`."""
    from drivers import DRIVERS, Driver
    from graph import Graph

    captures = list(tectum.open_source(KITCHEN).captures(40, 80))
    for model in ({"categories.model": "none"}, {}):
        with Graph(scratch()) as graph:
            node, came = graph.node(**model), arrivals(graph)
            driver = Driver(graph, DRIVERS["orbbec"], [*captures, *captures[::-1]], 30)
            wait(graph, 10)
            first, before = max(driver.sent), _model_seconds(node)
            wait(graph, 20)
            sent = {stamp: at for stamp, at in driver.sent.items() if stamp > first}
            busy = (_model_seconds(node) - before) / 20
            wait(graph, 0.5)
        waits = delays(sent, came)
        median, late = np.quantile(waits, (0.5, 0.99))
        report(
            "Without categories" if model else f"With them, the model using {busy:.0%} of a core",
            f"{len(waits)} of {len(sent)} frames; median {median:.1f} ms, 99% within {late:.1f}",
        )


def still():
    """One frame of the kitchen with fresh noise of 3 grey levels, at 30 Hz for 20 s."""
    capture, random = next(tectum.open_source(KITCHEN).captures()), np.random.default_rng(0)
    noisy = [capture.image + random.normal(0, 3, capture.image.shape) for _ in range(30)]
    images = [x.clip(0, 255).astype(np.uint8) for x in noisy]
    pipeline, spent = tectum.Pipeline("indoor", scratch(), live=True), []
    for number in range(30 * 30):
        header = Header(time.time_ns(), capture.header.frame_id)
        result = pipeline.process(replace(capture, header=header, image=images[number % 30]))
        spent.append(pipeline.scheduler.cpu_seconds["categories"])
        time.sleep(-time.monotonic() % (1 / 30))
    names = sorted({x.label for x in result.objects})
    report(", ".join(names), f"{(spent[-1] - spent[300]) / 20:.1%} of a core")


def frame_time():
    """The sum of `stage_ms` over 40 frames; of five runs in turn, each frame's quickest."""
    for path in (ROOT / "bags/table", DATA / "indoor/kitchen_rgbd", DRIVE):
        source = tectum.open_source(path)
        captures, runs = list(source.captures(0, 40)), []
        for settings in [{"categories.model": "none"}, {}] * 5:
            results = map(fresh_pipeline(source.profile, settings).process, captures)
            runs.append([sum(x.stage_ms.values()) for x in results])
        without, usual = (np.min(runs[first::2], axis=0).mean() for first in (0, 1))
        report(path.name, f"{usual:.1f} ms, {without:.1f} without: {usual / without - 1:+.0%}")


def _model_seconds(node):
    return sum(sum(x.cpu_times()[:2]) for x in psutil.Process(node.popen.pid).children())


BENCHMARKS = (coco, kitchen, desk, replaced, delay, still, frame_time)
