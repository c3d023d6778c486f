"""Detectors from recordings without labels. Labels only score them, on frames they never saw."""

import os
import time

import cv2
import numpy as np
import torch

import tectum
from bench_detection import TRACKING, trained
from common import DRIVE, average_precision, report, scratch, tracked
from pets import PETS
from tectum._util.progress import quietly
from tectum.evaluate.classes import rankings, truth_of
from tectum.evaluate.ranking import Ranking
from tectum.geometry.boxes import as_array, iou
from tectum.simulate.scenes import Simulation
from tectum.vision.detection.features import shared_backbone
from tectum.workflows.train import geometry, slow_teachers
from tectum.workflows.train.plan import DETR, SIZES

os.environ["ROS_HOME"] = str(scratch())  # so that no answer of a teacher is cached already


def taught(source, frames, *plan, **options):
    """The memory, the training, and its seconds."""
    memory, start = scratch(), time.perf_counter()
    training = tectum.train(source, tectum.Plan(*plan, **options), memory, frames=frames)
    return memory, training, time.perf_counter() - start


def each_round(training, path, label, first):
    """The true AP of the detector in use after each round."""
    figures = []
    for this in training.rounds:
        if this.kept:
            tectum.Memory(memory := scratch()).keep_detector(label, this.detector.arrays())
            score = average_precision(path, label, memory, {}, first)
        figures.append(f"{score:.1f}" if this.kept else "dropped")
    return ", ".join(figures)


def beside_teacher(path, label, teacher, ask):
    source = tectum.open_source(path)
    memory, training, taken = taught(source, range(150), label, teacher)
    pipeline, truth = tectum.Pipeline("road", memory), source.annotations()
    ranking, times = Ranking(), []
    cv2.setNumThreads(1)
    torch.set_num_threads(1)
    for capture in source.captures(150):
        start = time.perf_counter()
        ranking.add(*ask(capture.image), *truth_of(label, truth.get(capture.index, ())))
        times.append(
            (1e3 * (time.perf_counter() - start), pipeline.process(capture).stage_ms["detector"])
        )
    slow, quick = np.mean(times, axis=0)
    pupil = average_precision(path, label, memory, {}, 150)
    report(
        "AP",
        f"pupil {pupil:.1f}, teacher {ranking.average_precision():.1f}; trained in {taken:.0f} s",
    )
    report("By round", each_round(training, path, label, 150))
    report(
        "A frame on one core",
        f"{quick:.1f} ms against {slow:.0f} = {slow / quick:.0f} times as fast",
    )


def detr():
    """DETR teaches on KITTI tracking 0001's frames 0-149; 150-249 are scored."""
    beside_teacher(TRACKING, "car", "detr", slow_teachers.detr_teacher("car", DETR)[0])


def hog():
    """HOG teaches on PETS09's frames 1-150; 151-300 are scored."""
    beside_teacher(PETS, "person", "hog", slow_teachers.hog_teacher(shared_backbone()))


def proposals(training, source, label):
    found = geometry.propose(training.samples, SIZES[label], shared_backbone(), quietly)
    truth = source.annotations()
    real = [
        [x.object.box for x in truth.get(n, ()) if x.object.label == label] for n in found.places
    ]
    right = np.array(
        [
            iou(x[None], as_array(y)).max(initial=0) >= 0.5
            for x, y in zip(found.boxes, real, strict=True)
        ]
    )
    kept = (found.agreement > 0.5) & ~found.overlong
    report(
        "Precision of proposals",
        f"{right.mean():.0%} of {len(right)}; gated, {right[kept].mean():.0%} of {kept.sum()}",
    )


def shape():
    """The geometry teacher on the raw drive; tracking 0001 is scored."""
    memory, training, taken = taught(tectum.open_source(DRIVE), None, "car", "geometry")
    own, labelled = (
        average_precision(TRACKING, "car", x, {})
        for x in (memory, trained(DRIVE, "car", "conv")[0])
    )
    report("AP", f"{own:.1f} in {taken:.0f} s; from the tracklets {labelled:.1f}")
    report("By round", each_round(training, TRACKING, "car", 0))
    proposals(training, tectum.open_source(DRIVE), "car")


def people():
    """The geometry teacher on a simulated pavement's frames 0-149; 200-299 are scored."""
    source = Simulation("pavement", 300)
    memory, training, _ = taught(source, range(150), "person", "geometry", effort=0.35)
    found = tracked(source, memory, {"depth.source": "none"}, 200)
    report("AP", f"{rankings(found, source.annotations())['person'].average_precision():.1f}")
    proposals(training, source, "person")


def five_frames():
    """Labels of five of the first 150 frames, and three more rounds; later frames are scored."""
    for path, label, file in (
        (TRACKING, "car", "training/label_02/0001.txt"),
        (PETS, "person", "gt/gt.txt"),
    ):
        rows, few = (path / file).read_text().splitlines(), scratch() / "five.txt"
        few.write_text(
            "\n".join(x for x in rows if int(x.replace(",", " ").split()[0]) in range(15, 150, 30))
        )
        _, training, _ = taught(tectum.open_source(path), range(150), label, labels=few, rounds=4)
        every = average_precision(path, label, trained(path, label, "conv", range(150))[0], {}, 150)
        report(
            f"{label}, by round",
            f"{each_round(training, path, label, 150)}; from all labels {every:.1f}",
        )


def guard():
    """Ten brief rounds on tracking 0001's frames 0-149, after a teacher with 30% wrong boxes."""
    random, file = np.random.default_rng(0), scratch() / "car.txt"
    rows = []
    for frame, entries in tectum.open_source(TRACKING).annotations().items():
        for box in (np.array(x.object.box) for x in entries if x.object.label == "car"):
            if random.random() < 0.3:
                box += np.tile(random.uniform((0, 100), (1100, 250)) - box[:2], 2)
            rows.append((frame, *box, random.uniform(0.6, 1)))
    np.savetxt(file, rows, "%g", ",")
    source = tectum.open_source(TRACKING, tectum.SourceOptions(detections=str(file)))
    _, training, _ = taught(source, range(150), "car", str(file), rounds=10, effort=0.35)
    report("By round", each_round(training, TRACKING, "car", 150))


BENCHMARKS = [detr, hog, shape, people, five_frames, guard]
