"""Detectors trained on labels, their facing, and the free area."""

from functools import cache

import cv2
import numpy as np

import tectum
from common import DATA, DRIVE, average_precision, fresh_pipeline, report, scratch, seconds
from peers import hog, sgbm
from pets import PETS, true_facings
from tectum.geometry.laser import project_scan
from tectum.geometry.transforms import from_quaternion, transform_points
from tectum.io.pictures import read_picture
from tectum.records import SIDES
from tectum.vision.detection.examples import Example
from tectum.vision.detection.facing import Facing
from tectum.vision.detection.features import FeatureMaps, shared_backbone
from tectum.vision.detection.hog import HogHead

OBJECT, TRACKING = DATA / "road/kitti_object", DATA / "road/kitti_tracking"
NO_PRIORS = {"context.static": 0, "context.dynamic": 0}
PRIORS = {
    "none": NO_PRIORS,
    "static": {"context.dynamic": 0},
    "dynamic": {"context.static": 0},
    "both": {},
    "both, late": {"context.modulation": "late"},
}


@cache
def trained(path, label, kind, frames=None):
    """A memory with that detector, and the seconds that its training took."""
    memory, plan = scratch(), tectum.Plan(label, kind=kind)
    return memory, seconds(tectum.train, tectum.open_source(path), plan, memory, None, frames)


def table(title, memory, path, label, first, overrides=None):
    figures = (
        f"{name} {average_precision(path, label, memory, priors | (overrides or {}), first):.1f}"
        for name, priors in PRIORS.items()
    )
    report(title, "; ".join(figures))


def cars():
    """Trained on KITTI object frames, scored on tracking sequence 0001."""
    for kind in ("conv", "propre", "hog"):
        memory, taken = trained(OBJECT, "car", kind)
        table(f"{kind}, trained in {taken:.0f} s", memory, TRACKING, "car", 0)


def pedestrians():
    """Trained on PETS09's frames 1-150, scored on 151-300."""
    for kind in ("conv", "propre", "hog"):
        memory, taken = trained(PETS, "person", kind, range(150))
        table(f"{kind}, trained in {taken:.0f} s", memory, PETS, "person", 150)
    table("hog, untrained", scratch(), PETS, "person", 150, {"detector.hog_people": True})


def facing():
    """PETS09's true boxes, each person left out in turn: mean recall."""
    frames, people, boxes, sides = map(np.array, zip(*true_facings(), strict=True))
    images = {n: read_picture(tectum.open_source(PETS).pictures[n]) for n in set(frames.tolist())}
    for name, features in (("network", None), ("HOG", HogHead())):
        scores = np.zeros((len(sides), len(SIDES)))
        for person in set(people.tolist()):
            others = {n: (frames == n) & (people != person) for n in images}
            learner = Facing(features)
            learner.learn(
                [Example(images[n], boxes[x], sides=sides[x]) for n, x in others.items()],
                shared_backbone(),
            )
            for row in np.flatnonzero(people == person):
                feature_maps = FeatureMaps(images[frames[row]], shared_backbone())
                scores[row] = learner.scores(feature_maps, boxes[row : row + 1])
        answers, merged = scores.argmax(axis=1), np.array([0, 1, 0, 2])
        sure = np.diff(np.sort(scores)[:, -2:])[:, 0] >= 0.1
        report(
            name,
            f"four sides {mean_recall(answers, sides):.1%}, three "
            f"{mean_recall(merged[answers], merged[sides]):.1%}; with {1 - sure.mean():.0%} "
            f"rejected, four {mean_recall(answers[sure], sides[sure]):.1%}",
        )


def mean_recall(answers, truth):
    return np.mean([np.mean(answers[truth == x] == x) for x in set(truth.tolist())])


def free_area():
    """Against KITTI's road masks, and against the laser points on the drive's tracklets."""
    road, covered, total = tectum.open_source(DATA / "road/kitti_road"), 0, 0
    pipeline = fresh_pipeline("road", {"camera.stills": True})
    for capture in road.captures():
        depth = pipeline.process(capture).records["depth"]
        name = capture.name.replace("_", "_road_")
        mask = read_picture(next((road.path / "gt_image_2").glob(f"{name}.*")))[..., 0] > 127
        grid = depth.camera
        mask = cv2.resize(mask.view(np.uint8), (grid.width, grid.height)) > 0
        # Where stereo gives no depth, the road's range is that of its plane.
        rows, columns = np.indices(mask.shape)
        slope = -grid.unproject(columns, rows, 1.0) @ depth.supports[0].normal
        mask &= slope > depth.supports[0].offset / 30
        covered, total = covered + np.count_nonzero(depth.free[mask]), total + mask.sum()
    report("Road within 30 m that is free", f"{covered / total:.1%}")

    drive, pipeline, on_free = tectum.open_source(DRIVE), fresh_pipeline("road"), []
    truth = drive.annotations()
    for capture in drive.captures():
        depth = pipeline.process(capture).records["depth"]
        for found in (entry.object for entry in truth.get(capture.index, ())):
            pose = from_quaternion(found.orientation, found.position)
            local = transform_points(np.linalg.inv(pose), capture.points)
            inside = (np.abs(local) <= np.divide(found.size, 2)).all(axis=1)
            rows, columns, _ = project_scan(capture.points[inside], depth.camera)
            on_free += (depth.free[rows, columns] > 0).tolist()
    report("Laser points in tracklets that are free", f"{np.mean(on_free):.2%} of {len(on_free)}")


def speed():
    """On the KITTI drive, on one thread and then on two, for Tectum and peers alike."""
    memory, captures = trained(OBJECT, "car", "conv")[0], [*tectum.open_source(DRIVE).captures()]
    for threads in (1, 2):
        cv2.setNumThreads(threads)
        shared_backbone.cache_clear()  # it takes its threads from OpenCV as it opens
        settings = ({}, {"depth.source": "none"}, NO_PRIORS | {"depth.source": "none"})
        pipelines = [tectum.Pipeline(tectum.Config.load("road", None, x), memory) for x in settings]
        times = []
        for capture in captures:
            whole, flat, plain = (x.process(capture).stage_ms for x in pipelines)
            priors = sum(flat[x] - plain[x] for x in ("context", "detector", "tracker"))
            peers = seconds(hog, capture), seconds(sgbm, capture)
            times.append((sum(whole.values()), plain["detector"], priors, *np.multiply(peers, 1e3)))
        whole, detector, priors, by_hog, by_sgbm = np.mean(times[3:], axis=0)
        report(
            f"{threads} threads: detector against HOG",
            f"{detector:.1f} / {by_hog:.0f} ms = {detector / by_hog:.2f}",
        )
        report("Priors against detector", f"{priors:.2f} ms = {priors / detector:.2f}")
        report(
            "Road pipeline against SGBM and HOG",
            f"{whole:.1f} / {by_hog + by_sgbm:.0f} ms = {whole / (by_hog + by_sgbm):.2f}",
        )


BENCHMARKS = [cars, pedestrians, facing, free_area, speed]
