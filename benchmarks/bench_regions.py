"""Depth, regions and tracks on real recordings."""

import json
from dataclasses import replace

import cv2
import numpy as np

from common import DATA, DRIVE, fresh_pipeline, report, seconds
from peers import sgbm
from tectum import open_source
from tectum.evaluate.scores import Scores
from tectum.geometry.boxes import as_array, best_pairs, iou
from tectum.geometry.laser import project_scan
from tectum.geometry.transforms import transform_points

HALF = 54
MUG_PIXEL = (397, 180)
"""On the mug in the kitchen's first depth image; model-labelled."""


def stereo() -> None:
    """Share of all laser points within 3 px or 5%. The laser teaches nothing."""
    pipeline, right = fresh_pipeline("road", frozen=True), {"Tectum": [], "OpenCV SGBM": []}
    for capture in open_source(DRIVE).captures():
        result = pipeline.process(replace(capture, points=None))
        camera, depth = result.frame.camera, result.records["depth"]
        focal_baseline = camera.fx * camera.baseline
        maps = focal_baseline / depth.metres, sgbm(capture)
        rows, columns, metres = project_scan(capture.points, camera)
        true = focal_baseline / metres
        for name, disparity in zip(right, maps, strict=True):
            full = cv2.resize(
                disparity, capture.image.shape[1::-1], interpolation=cv2.INTER_NEAREST_EXACT
            )
            right[name].append(np.abs(full[rows, columns] - true) < np.maximum(3, 0.05 * true))
    for name, hits in right.items():
        report(name, f"{np.concatenate(hits).mean():.1%}")


def road() -> None:
    """Tracklet boxes found without a detector. The laser teaches the offset on frames 0-53 only."""
    source, pipeline = open_source(DRIVE), fresh_pipeline("road")
    truth, most = source.annotations(), 0
    scores = {"all frames": Scores(), "frames 0-53": Scores(), "frames 54-107": Scores()}
    for capture in source.captures():
        pipeline.change({"depth.learn": capture.index < HALF})
        objects = pipeline.process(capture).objects
        most = max(most, len(objects))
        for part in ("all frames", "frames 0-53" if capture.index < HALF else "frames 54-107"):
            scores[part].add(objects, truth.get(capture.index, []))
    for part, score in scores.items():
        s = score.summary()
        report(
            f"{part}, {s['true_boxes']} boxes",
            f"{s['recall']:.1%} found, median distance error {s['distance_median_error']:.1%}, "
            f"{s['id_switches']} id switches, {s['objects_per_frame']:.1f} regions a frame",
        )
    report("most regions in a frame", str(most))


def road_speed() -> None:
    """The whole pipeline against full-size SGBM alone, taking turns frame by frame."""
    pipeline, times = fresh_pipeline("road"), []
    for capture in open_source(DRIVE).captures():
        peer = seconds(sgbm, capture)
        times.append((seconds(pipeline.process, capture), peer))
    ours, peer = 1000 * np.mean(times, axis=0)
    report("Tectum / SGBM", f"{ours:.1f} ms / {peer:.1f} ms = {ours / peer:.2f}")


def kitchen() -> None:
    """The objects at the mug's place, and the frame rate with reading and decoding."""
    source, pipeline = open_source(DATA / "indoor/kitchen_rgbd"), fresh_pipeline("indoor")
    mug, ids = None, []
    for capture in source.captures():
        result = pipeline.process(capture)
        if mug is None:
            surface = result.frame.camera.unproject(*MUG_PIXEL, capture.depth[MUG_PIXEL[::-1]])
            mug = transform_points(capture.pose, surface)
        places = {
            x.id: transform_points(capture.pose, np.array(x.position)) for x in result.objects
        }
        ids.append([number for number, at in places.items() if np.linalg.norm(at - mug) < 0.1])
    alone = sum(len(near) == 1 for near in ids)
    report("mug", f"one object in {alone} of {len(ids)} frames; ids {set(sum(ids, []))}")  # noqa: RUF017
    pipeline = fresh_pipeline("indoor")
    taken = seconds(lambda: [pipeline.process(capture).stage_ms for capture in source.captures()])
    report("frames a second", f"{len(source) / taken:.0f}")


def bop() -> None:
    """BOP sets as they lie: true boxes found, and how far the found box's centre is from the
    model's origin."""
    for name in ("ycbv", "cube", "mustard"):
        source, pipeline = open_source(DATA / "scenes" / name), fresh_pipeline("indoor")
        truth, errors = source.annotations(), []
        for capture in source.captures():
            picture, found = source.pictures[capture.index], pipeline.process(capture).objects
            poses = json.loads((picture.parents[1] / "scene_gt.json").read_text())
            true = [x.object for x in truth[capture.index]]
            overlap = iou(*(as_array([x.box for x in group]) for group in (true, found)))
            for row, column in best_pairs(overlap, 0.5):
                origin = np.divide(poses[str(int(picture.stem))][true[row].id]["cam_t_m2c"], 1000)
                errors.append(np.linalg.norm(found[column].position - origin))
        recall = len(errors) / sum(map(len, truth.values()))
        report(name, f"{recall:.0%} found, median {100 * np.median(errors):.1f} cm from the truth")


BENCHMARKS = (stereo, road, road_speed, kitchen, bop)
