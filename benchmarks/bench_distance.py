"""Distance that the system teaches itself."""

from dataclasses import replace

import numpy as np
from sklearn.ensemble import HistGradientBoostingRegressor

from common import DATA, DRIVE, report, scratch
from tectum import Config, Pipeline, SourceOptions, open_source
from tectum.evaluate.scores import Scores
from tectum.geometry.lenses import pinhole
from tectum.io.labels.boxes import Annotation
from tectum.learn import ClassCode
from tectum.records import Box3D, Category, Frame, Header, Object, Track, TrackArray
from tectum.simulate.scenes import Simulation
from tectum.vision.quantities import object_quantities

READOUTS = ("linear", "hebbian")


def both_readouts(profile: str, more: dict[str, object], only: list[str] | None = None) -> Pipeline:
    """A pipeline with a second associator, `hebbian`, that has the paper's read-out."""
    settings = Config.load(profile, overrides=more).stages["associator"].settings
    twin = dict(settings) | {"stage": "associator", "readout": "hebbian"}
    overrides = more | {f"hebbian.{name}": value for name, value in twin.items()}
    return Pipeline(Config.load(profile, overrides=overrides), scratch(), only)


def freeze(pipeline: Pipeline) -> None:
    pipeline.change({"associator.learn": False, "hebbian.learn": False})


def errors(predicted: list[float | None], true: list[float]) -> str:
    """Relative errors. A missing answer counts as 100%."""
    relative = np.abs(np.array(predicted, float) / true - 1)
    answered, relative = np.isfinite(relative).mean(), np.nan_to_num(relative, nan=1.0)
    return f"mean {relative.mean():.2%}, median {np.median(relative):.2%}, {answered:.1%} answered"


def simulated() -> None:
    """The paper's first experiment: 2,000 frames, then 300 frozen, with depth and without."""
    simulation = Simulation("two_objects", 2300)
    more = {
        "associator.also_predict": ["class", "size"],
        "encoder.ranges": {"distance": (0.5, 3), "size": (0.06, 0.6)},
    }
    pipeline = both_readouts("indoor", {"associator.also_predict": more["associator.also_predict"]})
    blind = Scores()
    paper = both_readouts("indoor", more | {"associator.inputs": ["class", "size"]})
    runs = {"linear": (pipeline, "associator"), "hebbian": (paper, "hebbian")}
    rows = {readout: [] for readout in runs}
    for index in range(len(simulation)):
        capture, truth = simulation.observe(index)
        for readout, (learner, stage) in runs.items():
            if index == 2000:
                freeze(learner)
            result = learner.process(capture)
            for found in truth.objects if index == 0 else ():
                learner.teach(found.label, result.frame, found)
            for true in truth.objects if index >= 2000 else ():
                row = [x.label for x in result.objects].index(true.label)
                maps = {
                    name: result.records[f"{stage}/{name}"]
                    for name in ("distance", "size", "class")
                }
                label = ClassCode(maps["class"].axis.labels).decode(maps["class"].activity[:, 0])[
                    0
                ][row]
                size = maps["size"].values[row] / result.records["maps/size"].values[row] - 1
                rows[readout].append(
                    (maps["distance"].values[row] - true.distance, size, label == true.label)
                )
        if index >= 2000:
            objects = pipeline.process(replace(capture, depth=None)).objects
            blind.add(objects, [Annotation(x) for x in truth.objects])
    for readout, table in rows.items():
        distance, size, right = np.transpose(table)
        report(
            readout,
            f"distance RMSE {100 * np.sqrt(np.mean(distance**2)):.2f} cm, size off by "
            f"{np.abs(size).mean():.1%}, class {right.mean():.1%} right",
        )
    s = blind.summary()
    report(
        "linear, no depth",
        f"RMSE {100 * s['learned_rmse']:.2f} cm on {s['learned_count']} of {s['true_boxes']}",
    )


def drive() -> None:
    """The paper's second experiment: stereo teaches on frames 0-53; no depth on the rest."""
    only_given = {"saliency.max_regions": 0, "context.dynamic": 0}  # none smoothed or bridged
    source, pipeline = open_source(DRIVE), both_readouts("road", only_given)
    truth, heights, rows = source.annotations(), {}, []
    for capture in source.captures():
        scored = [entry.object for entry in truth.get(capture.index, []) if entry.scored]
        if capture.index == 54:
            pipeline.change({"depth.source": "none"})
        result = pipeline.process(
            replace(capture, detections=tuple(Object(x.box, x.label) for x in scored))
        )
        for row, (true, found) in enumerate(zip(scored, result.objects, strict=True)):
            pixels = true.box[3] - true.box[1]
            if capture.index < 54:
                heights.setdefault(true.label, []).append(pixels * found.distance)
            else:
                paper = result.records["hebbian/distance"].values[row]
                rows.append(
                    (true.distance, found.distance, paper, np.median(heights[true.label]) / pixels)
                )
    true, *predictions = zip(*rows, strict=True)
    for name, predicted in zip((*READOUTS, "pinhole, fitted"), predictions, strict=True):
        report(f"{name}, {len(true)} boxes", errors(predicted, true))


def as_track(true: Object, measured: bool) -> Track:
    box3d = Box3D(true.position, true.size, true.orientation, (), true.distance, "lidar")
    return Track(
        true.id,
        true.box,
        None,
        box3d if measured else None,
        category=Category(true.label, true.score),
    )


def tracking() -> None:
    """KITTI tracking's untruncated true boxes: even sequences teach, odd ones are scored."""
    pipeline = both_readouts("road", {}, only=["encoder", "associator", "hebbian"])
    labels, features, true, predicted = ([], []), ([], []), ([], []), ([], [])
    for number in [*range(0, 14, 2), *range(1, 14, 2)]:
        if odd := number % 2:
            freeze(pipeline)
        source = open_source(DATA / "road/kitti_tracking", SourceOptions(str(number)))
        camera, header = pinhole(next(source.captures()).calibration), Header(0, "camera")
        for _, entries in sorted(source.annotations().items()):
            objects = [x.object for x in entries if x.scored and x.object.distance]
            # No even sequence has a sitting person, and an untaught class gets no distance.
            objects = [x for x in objects if x.label != "person"]
            shown = tuple(as_track(x, measured=not odd) for x in objects)
            inputs = {
                "frame": Frame(header, None, camera),
                "recognized": TrackArray(header, shown),
            }
            records = pipeline.step(inputs).records
            cues = object_quantities(shown, camera)
            cues["size"] = np.array([(x.box[3] - x.box[1]) / camera.fy for x in shown])
            features[odd].extend(
                zip(*(cues[x] for x in ("size", "aspect", "row", "column")), strict=True)
            )
            labels[odd].extend(x.label for x in objects)
            true[odd].extend(x.distance for x in objects)
            for answers, stage in zip(predicted, ("associator", "hebbian") * odd, strict=False):
                answers.extend(records[f"{stage}/distance"].values)
    code = ClassCode().including(labels[0] + labels[1])
    known, new = (np.column_stack([features[part], code.index(labels[part])]) for part in (0, 1))
    height = np.array(true[0]) * known[:, 0]
    mean_height = {kind: height[known[:, -1] == kind].mean() for kind in set(known[:, -1])}
    lens = [mean_height.get(kind, height.mean()) / size for size, *_, kind in new]
    trees = HistGradientBoostingRegressor(
        loss="absolute_error", categorical_features=[4], random_state=0
    )
    boosted = np.exp(trees.fit(known, np.log(height)).predict(new)) / new[:, 0]
    for name, answers in zip(
        (*READOUTS, "pinhole", "boosted trees"), (*predicted, lens, boosted), strict=True
    ):
        report(f"{name}, {len(new)} boxes", errors(answers, true[1]))


BENCHMARKS = (simulated, drive, tracking)
