"""Segmentation and recognition on real objects."""

from dataclasses import replace
from functools import cache

import cv2
import numpy as np
from scipy.spatial.transform import Rotation
from sklearn.metrics import roc_auc_score

from common import DATA, fresh_pipeline, report, scratch, seconds
from peers import open3d_boxes
from tectum import Teacher, open_source
from tectum.geometry.boxes import as_array, best_pairs, iou
from tectum.records import UNKNOWN, Array
from tectum.simulate.render import Body, camera_pose
from tectum.simulate.scenes import KINECT, RED, Scene, Simulation
from tectum.stages.recognizer import RecognizerSettings
from tectum.vision.recognition.cues import CUES, Description
from tectum.vision.recognition.gallery import Gallery
from tectum.vision.recognition.recognizer import verdict
from tectum.vision.recognition.targets import at_pixel
from tectum.vision.recognition.views import view_of_photo

INDOOR = DATA / "indoor"
DEFAULT = RecognizerSettings().cues
describe = RecognizerSettings(cues=tuple(CUES)).recognizer().describe
TIN = {
    "learn34": (212, 252),
    "learn36": (150, 350),
    "learn38": (126, 335),
    "learn40": (161, 353),
    "learn42": (277, 403),
    "learn44": (368, 373),
    "test32": (343, 390),
    "test34": (338, 390),
    "test36": (378, 275),
    "test38": (380, 250),
    "test40": (388, 275),
    "test42": (297, 154),
    "test44": (174, 383),
    "test46": (176, 370),
    "test48": (363, 421),
    "test52": (285, 363),
    "test56": (88, 328),
    "test58": (146, 161),
    "test60": (146, 161),
}
"""A pixel on the brown biscuit tin, in each mOSD scene that shows it. Model-labelled."""


def only(description: Description, cues: tuple[str, ...]) -> Description:
    return {cue: x for cue, x in description.items() if cue in cues}


def segmentation() -> None:
    """Box F1 at IoU 0.5 on mOSD, and time for a scene."""
    pipeline = fresh_pipeline("indoor", {"camera.stills": True})
    methods = {
        "Tectum": lambda x: as_array([y.box for y in pipeline.process(x).objects]),
        "Open3D": open3d_boxes,
    }
    open3d_boxes(next(open_source(INDOOR / "mosd").captures()))
    rows: dict[str, list[tuple[float, ...]]] = {}
    for capture in open_source(INDOOR / "mosd").captures():
        labels = cv2.imread(str(INDOOR / f"mosd/labels/{capture.name}.png"), cv2.IMREAD_GRAYSCALE)
        true = as_array(
            [cv2.boundingRect((labels == n).view("u1")) for n in np.unique(labels) if n > 1]
        )
        true[:, 2:] += true[:, :2]
        for name, method in methods.items():
            found: list[Array] = []
            taken = seconds(lambda: found.extend(method(capture)))  # noqa: B023
            hits = len(best_pairs(iou(true, as_array(found)), 0.5))
            rows.setdefault(f"{name}, {capture.name[:-2]}", []).append(
                (hits, len(found) + len(true), taken)
            )
    for name, table in sorted(rows.items()):
        hits, boxes, taken = np.mean(table, axis=0)
        report(name, f"F1 {2 * hits / boxes:.3f} in {1000 * taken:.1f} ms")


@cache
def clouds() -> list[tuple[str, int, int, Description]]:
    """Object, elevation, angle and cues. The unknown clouds have the elevation 0."""
    rows = []
    for path, (view,) in Teacher(scratch()).read(
        [INDOOR / "household_clouds", INDOOR / "unknown_clouds"]
    ):
        pose = (int(path.stem[1:3]), int(path.stem[-3:])) if path.stem[0] == "e" else (0, 0)
        rows.append((path.parent.name, *pose, describe(view)))
    return rows


def five_views(
    elevation: int, cues: tuple[str, ...], left_out: tuple[str, ...] = ()
) -> list[tuple[str, Description]]:
    taught = (x for x in clouds() if x[1] == elevation and x[2] % 80 == 0 and x[0] not in left_out)
    return [(label, only(x, cues)) for label, _, _, x in taught]


def household() -> None:
    """Five views at one elevation, in turn. Best guess at that elevation's other views, at the
    other elevations, and at those of them that the settings were not chosen on."""
    variants = [((cue,), "propre") for cue in CUES]
    variants += [(("sift", "colour", "surflets"), "mlp"), (DEFAULT, "mlp"), (DEFAULT, "propre")]
    for cues, learner in variants:
        rows = []
        for taught_at in (30, 45, 60):
            gallery = Gallery(five_views(taught_at, cues), learner)
            for label, elevation, angle, x in clouds():
                if elevation and (elevation != taught_at or angle % 80):
                    guess = verdict([gallery.identify(only(x, cues))], reject=False)[0]
                    rows.append((guess == label, elevation == taught_at, angle % 40 > 0))
        right, seen, fresh = np.transpose(rows)
        shares = (right[part].mean() for part in (seen, ~seen, ~seen & fresh))
        report(f"{', '.join(cues)}; {learner}", " | ".join(f"{x:.1%}" for x in shares))


def rejection() -> None:
    """Two objects are left untaught in turn; the three unknown clouds join them."""
    names, aurocs, rows = sorted({x[0] for x in clouds() if x[1]}), [], []
    for left_out in zip(names, np.roll(names, -3), strict=True):
        for taught_at in (30, 45, 60):
            gallery, fold = Gallery(five_views(taught_at, DEFAULT, left_out)), []
            for label, elevation, _, x in clouds():
                if elevation != taught_at:
                    evidence, known = gallery.identify(only(x, DEFAULT)), label in gallery.names
                    right = verdict([evidence])[0] == (label if known else UNKNOWN)
                    fold.append((known, max(evidence.values(), default=-99), right))
            aurocs.append(roc_auc_score(*np.transpose(fold)[:2]))
            rows += fold
    known, _, right = np.transpose(rows)
    report("AUROC", f"{np.mean(aurocs):.3f}")
    report(
        "by default",
        f"{right[known == 1].mean():.1%} of known named rightly, "
        f"{right[known == 0].mean():.1%} of unknown refused",
    )


def eth80() -> None:
    """Best guess with the masks: each object from four views, and an unseen object's category."""
    rows = []
    for category in sorted((INDOOR / "eth80").iterdir()):
        for place, folder in enumerate(sorted(category.iterdir())):
            masks = cv2.imread(str(INDOOR / f"eth80_masks/{category.name}/{folder.name}.png"), 0)
            for path, mask in zip(sorted(folder.iterdir()), np.split(masks, 41), strict=True):
                cues = only(describe(view_of_photo(cv2.imread(str(path)), mask)), DEFAULT)
                rows.append(
                    (
                        folder.name,
                        category.name,
                        place,
                        path.stem in ("045-000", "066-063", "068-180", "090-270"),
                        cues,
                    )
                )
    named = []
    for taught in sorted({x[:2] for x in rows}):
        gallery = Gallery([(x[0], x[4]) for x in rows if x[0] == taught[0] and x[3]])
        others = (x for x in rows[::5] if not x[3])
        named += [
            (
                (x[0] == taught[0]) + (x[1] == taught[1]),
                verdict([gallery.identify(x[4])])[0] != UNKNOWN,
            )
            for x in others
        ]
    kinship, accepted = np.transpose(named)
    shares = " | ".join(f"{accepted[kinship == n].mean():.0%}" for n in (2, 1, 0))
    report("one object taught; given its name: itself, its category, the rest", shares)
    tasks = {
        "object": [(0, lambda x: x[3])],
        "category": [(1, lambda x, n=n: x[2] != n) for n in range(7)],
    }
    for task, folds in tasks.items():
        right = []
        for column, is_taught in folds:
            gallery = Gallery([(x[column], x[4]) for x in rows if is_taught(x)])
            right += [
                (verdict([gallery.identify(x[4])], reject=False)[0] == x[column], x[2] >= 3)
                for x in rows
                if not is_taught(x)
            ]
        hits, fresh = np.transpose(right)
        report(
            task,
            f"{hits.mean():.1%}; "
            f"on the objects that the settings were not chosen on, {hits[fresh].mean():.1%}",
        )


def one_view() -> None:
    """The kitchen mug from frame 0, and mOSD's biscuit tin from learn36, all as stills."""
    kitchen = list(open_source(INDOOR / "kitchen_rgbd").captures())
    scenes = sorted(open_source(INDOOR / "mosd").captures(), key=lambda x: x.name != "learn36")
    for label, (first, *others), pixel in (
        ("mug", kitchen, (397, 180)),
        ("tin", scenes, TIN["learn36"]),
    ):
        pipeline = fresh_pipeline("indoor", {"camera.stills": True})
        result = pipeline.process(first)
        shown = at_pixel(*pixel)(result.frame, result.records["depth"], result.objects)
        pipeline.teach(label, result.frame, shown)
        named = {
            x.name: [y.box for y in pipeline.process(x).objects if y.label == label] for x in others
        }
        if label == "mug":
            report("mug", f"named once in {sum(len(x) == 1 for x in named.values())} of 59 frames")
            continue
        hit = {
            n
            for n, (x, y) in TIN.items()
            for box in named.get(n, ())
            if box[0] < x < box[2] and box[1] < y < box[3]
        }
        wrong = sum(map(len, named.values())) - len(hit)
        report(
            "tin",
            f"named in {len(hit)} of {len(TIN) - 1} scenes, "
            f"not in {sorted(TIN.keys() - hit - {first.name})}; {wrong} other things",
        )


def speed() -> None:
    """The whole pipeline on a scene of ten or more objects, held for 150 frames, beside Open3D."""
    scene = next(x for x in open_source(INDOOR / "mosd").captures() if x.name == "test58")
    photos = [
        view_of_photo(cv2.imread(str(x)), np.ones((128, 128)))
        for x in sorted((INDOOR / "eth80").rglob("*.jpg"))
    ]
    open3d_boxes(scene)
    for known in (10, 500):
        pipeline = fresh_pipeline("indoor")
        pipeline.memory.teach(
            replace(photos[n % len(photos)], label=f"thing {n // 5}") for n in range(5 * known)
        )
        loading, times = seconds(lambda: [x.prepare() for x in pipeline.stages]), []  # noqa: B023
        for index in range(150):
            frame = replace(scene, header=replace(scene.header, stamp_ns=index * 33_000_000))
            times.append(seconds(pipeline.process, frame))
        ours = 1000 * np.mean(times)
        peer = 1000 * np.mean([seconds(open3d_boxes, scene) for _ in range(20)])
        count = len(pipeline.process(frame).objects)
        report(
            f"{known} known, {count} in view",
            f"{ours:.1f} ms / {peer:.1f} ms = {ours / peer:.2f}; "
            f"first frame {1000 * times[0]:.0f} ms; start-up {loading:.1f} s",
        )


def poses() -> None:
    """Fifty simulated boxes and cylinders with a depth camera's noise, from 0.8 to 1.2 m."""
    random, gaps, yaws = np.random.default_rng(0), [], []
    for number in range(50):
        length, width, height = random.uniform((0.14, 0.05, 0.05), (0.25, 0.09, 0.25))
        size = (width if number % 2 else length, width, height)
        body = Body(
            "thing",
            size,
            (*random.uniform(-0.15, 0.15, 2), 0),
            RED,
            random.uniform(0, 3),
            bool(number % 2),
        )
        scene = Scene(KINECT, lambda _, body=body: (camera_pose((-0.8, 0, 0.6), 0, 0.6), [body]), 1)
        capture, truth = Simulation(scene).observe(0)
        (found,), (true,) = fresh_pipeline("indoor").process(capture).objects, truth.objects
        gaps.append(1000 * np.linalg.norm(np.subtract(found.position, true.position)))
        sides = (Rotation.from_quat(x.orientation).as_matrix()[:, 0] for x in (found, true))
        yaws += [] if body.round else [np.degrees(np.arccos(min(abs(np.dot(*sides)), 1)))]
    report("centre", f"median {np.median(gaps):.1f} mm, at most {max(gaps):.1f}")
    report("yaw of the boxes", f"median {np.median(yaws):.1f} degrees, at most {max(yaws):.1f}")


BENCHMARKS = (segmentation, household, rejection, eth80, one_view, poses, speed)
