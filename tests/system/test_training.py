import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
from pycocotools.coco import COCO

from tectum import Config, Memory, Pipeline, Plan, TectumError, open_source, train
from tectum._util.progress import quietly
from tectum.evaluate.classes import rankings
from tectum.io.labels.boxes import Annotation
from tectum.memory.store import OF_HANDS
from tectum.records import SIDES, Camera, Object
from tectum.simulate.render import Body, camera_pose
from tectum.simulate.scenes import BLUE, RED, Scene, Simulation
from tectum.vision.detection.detector import Detector
from tectum.vision.detection.examples import Example
from tectum.workflows.train import fitting
from tectum.workflows.train.dataset import read_dataset
from tectum.workflows.train.labels import labelled_examples

QUICK = {"kind": "propre", "effort": 0.1}
FLAT = {"depth.source": "none", "saliency.max_regions": 0, "locator.min_score": 0}


class Unlabelled(Simulation):
    def annotations(self):
        raise AssertionError("a true label was read")


def scene(kind=Simulation):
    return kind("two_objects", 60, 0.35)


def found(memory, source=None, first=40, **settings):
    pipeline = Pipeline(Config.load(overrides=FLAT | settings), memory)
    return [(x.index, pipeline.process(x).objects) for x in (source or scene()).captures(first)]


def average_precision(memory, label="can", source=None):
    return rankings(found(memory, source), (source or scene()).annotations())[
        label
    ].average_precision()


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("trained")
    train(scene(), Plan("can", **QUICK), folder, frames=range(40))
    return folder


@pytest.fixture
def memory(trained, tmp_path):
    return Memory(shutil.copytree(trained, tmp_path / "memory"))


@pytest.mark.parametrize("kind", ["conv", "hog"])
def test_each_kind_learns_a_class(tmp_path, kind):
    training = train(scene(), Plan("can", kind=kind, effort=0.08), tmp_path, frames=range(40))
    assert training.detector.validation > 80 and average_precision(tmp_path) > 80


def test_a_second_class_leaves_the_first_as_it_was(memory):
    before = found(memory, **{"context.dynamic": 0, "context.static": 0})
    assert average_precision(memory) > 90
    train(scene(), Plan("carton", **QUICK), memory, frames=range(40))
    after = found(memory, **{"context.dynamic": 0, "context.static": 0})
    assert average_precision(memory, "carton") > 90
    for (_, old), (_, new) in zip(before, after, strict=True):
        assert [(x.box, x.score) for x in old] == [
            (x.box, x.score) for x in new if x.label == "can"
        ]


def test_more_training_forgets_nothing_and_can_be_undone(memory, tectum):
    before, table = found(memory), Simulation("table", 60, 0.35)
    train(table, Plan("can", **QUICK), memory, frames=range(40))
    assert average_precision(memory) > 90 and average_precision(memory, source=table) > 90
    assert found(memory) != before
    tectum("memory", "restore", "can", "--memory", memory.folder)
    assert found(memory) == before
    assert "no earlier" in tectum("memory", "restore", "can", "--memory", memory.folder, fails=True)


def test_detectors_are_listed_renamed_merged_and_forgotten(memory, tectum, tmp_path):
    assert "propre" in tectum("memory", "list", "--memory", memory.folder)
    memory.rename("can", "tin")
    other = Memory(tmp_path / "other")
    other.merge(memory)
    memory.forget("tin")
    assert not memory.detectors() and found(other, first=58)[0][1][0].label == "tin"


def test_an_interruption_leaves_the_memory_as_it_was(memory):
    def interrupt(number, _):
        raise KeyboardInterrupt

    before = (memory.folder / "memory.sqlite").read_bytes()
    with pytest.raises(KeyboardInterrupt):
        train(scene(), Plan("can", rounds=2, **QUICK), memory, frames=range(20), announce=interrupt)
    assert (memory.folder / "memory.sqlite").read_bytes() == before


def test_self_training_brings_nothing_back_that_was_forgotten_meanwhile(memory, monkeypatch):
    monkeypatch.setattr(fitting.Fitter, "head", lambda *_, **__: head)
    head = Detector.restored("can", memory.detector(memory.detectors()["can"])).head
    with pytest.raises(TectumError, match="changed meanwhile"):
        train(
            scene(), Plan("CAN", "self", rounds=1), memory, announce=lambda *_: memory.forget("can")
        )
    assert not memory.detectors()


def test_a_sign_and_a_detector_of_one_name_are_two_things(memory):
    memory.teach_signs("can", [{"path 0": np.eye(6)}])
    assert memory.forget("can", OF_HANDS) == 1 and "can" in memory.detectors()


def test_a_round_that_does_harm_is_dropped(memory, monkeypatch):
    honest = fitting.Fitter.head

    def misled(self, new, *_, **__):
        return honest(self, [Example(x.image, np.add(x.boxes, (30, 0, 30, 0))) for x in new])

    monkeypatch.setattr(fitting.Fitter, "head", misled)
    versions = memory.detectors()
    training = train(scene(Unlabelled), Plan("can", "self", rounds=1, **QUICK), memory)
    assert not training.rounds[0].kept and not training.saved and memory.detectors() == versions


def test_geometry_finds_things_of_a_size_and_reads_no_label(tmp_path):
    plan = Plan("can", "geometry", size=(0.1, 0.2), rounds=2, **QUICK)
    training = train(scene(Unlabelled), plan, tmp_path, frames=range(40))
    assert len(training.rounds) == 2 and average_precision(tmp_path) > 80


def test_a_recording_without_the_class_saves_nothing(tectum, table_bag, tmp_path):
    for label, teacher in (("car", "geometry"), ("person", "hog")):
        arguments = (
            "--label",
            label,
            "--teacher",
            teacher,
            "--frames",
            ":6",
            "--memory",
            tmp_path / "m",
        )
        assert "found nothing" in tectum("train", table_bag, *arguments, fails=True)
    assert not (tmp_path / "m").exists()


def test_a_taught_object_becomes_a_detector_that_needs_no_depth(tmp_path):
    pipeline = Pipeline("indoor", tmp_path)
    first = pipeline.process(next(scene().captures()))
    for label, seen in zip(
        ("can", "carton"), sorted(first.objects, key=lambda x: x.box), strict=True
    ):
        pipeline.teach(label, first.frame, seen)
    train(scene(Unlabelled), Plan("can", "taught", rounds=1, **QUICK), tmp_path, frames=range(40))
    assert average_precision(tmp_path) > 80


def test_from_a_detectors_file_to_a_report_a_data_set_and_a_score(tectum, tmp_path):
    bag, boxes, out = tmp_path / "bag", tmp_path / "boxes.txt", tmp_path / "out"
    tectum("simulate", "two_objects", bag, "--frames", 40, "--scale", 0.35)
    truth = open_source(bag).annotations()
    rows = [(n, *truth[n][0].object.box, 0.9) for n in truth if n % 5 != 3] + [
        (9, 150, 5, 190, 40, 0.9)
    ]
    np.savetxt(boxes, rows, "%g", ",")
    options = ("--kind", "propre", "--effort", 0.1, "--rounds", 1, "--out", out)
    assert "Saved" in tectum("train", bag, "--label", "<can>", "--teacher", boxes, *options)
    page, exported = (out / "report.html").read_text(), COCO(out / "annotations.json")
    assert "&lt;can&gt;" in page and "<can>" not in page
    assert "Model-labelled" in exported.dataset["info"]["description"]
    # The misses are filled in, and the flicker is no example.
    assert [len(exported.getAnnIds(n, iscrowd=False)) for n in (3, 8, 9)] == [1, 1, 1]
    assert open_source(out).annotations()[3][0].object.box == pytest.approx(
        truth[3][0].object.box, abs=2
    )
    assert "exists already" in tectum("train", out, "--label", "<can>", *options, fails=True)
    tectum("memory", "rename", "<can>", "can")
    tectum("run", bag, "--out", tmp_path / "run", "--min-score", 0)
    tectum("evaluate", tmp_path / "run", bag)
    assert json.loads((tmp_path / "run/evaluation.json").read_text())["ap can"] > 90
    assert (tmp_path / "run/evaluation.png").stat().st_size > 10_000
    assert "Confidence times priors" in (tmp_path / "run/report.html").read_text()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("--label", "cann"), "did you mean 'can'"),
        (("--label", "can", "--frames", ":2"), "only 2 usable boxes"),
        (("--label", "can", "--teacher", "geometri"), "did you mean 'geometry'"),
        (("--label", "can", "--teacher", "geometry"), "--size"),
        (("--label", "can", "--teacher", "self"), "not trained"),
        (("--label", "can", "--teacher", "taught"), "not taught"),
        (("--label", "can", "--teacher", "hog"), "only people"),
        (("--label", "can", "--kind", "yolo"), "no kind"),
        (("--label", "can", "--profile", "hands"), "no detector"),
        (("--label", "can", "--size", "big"), "no size"),
    ],
)
def test_bad_plans_are_refused_before_training(tectum, table_bag, arguments, cause):
    assert cause in tectum("train", table_bag, *arguments, fails=True)


def test_boxes_outside_their_image_are_reported(caplog):
    labels = {
        n: [Annotation(Object((x, 5, x + 30, 40), "can")) for x in (5, 900)] for n in range(6)
    }
    samples = read_dataset(scene(), range(6), labels, Config.load(), Memory(), quietly)
    assert [len(x.boxes) for x in labelled_examples(samples, "can").values()] == [1] * 6
    assert "6 boxes lie mostly outside" in caplog.text


def test_a_damaged_detector_is_named(memory):
    arrays = dict(memory.detector(memory.detectors()["can"]))
    memory.keep_detector("can", arrays | {"head.basis": arrays["head.basis"][5:]})
    with pytest.raises(TectumError, match="'can' is damaged"):
        found(memory)


def test_facing_is_learnt_from_the_way_things_move(tmp_path):
    """A cart with a red nose drives in a circle before a fixed camera."""

    def circle(seconds):
        turn = 0.9 * seconds
        foot, ahead = np.array([6 + 1.6 * np.cos(turn), 1.6 * np.sin(turn), 0]), turn + np.pi / 2
        nose = foot + 0.25 * np.array([np.cos(ahead), np.sin(ahead), 0])
        parts = (
            Body(None, (0.4, 0.5, 1), foot, BLUE, ahead),
            Body(None, (0.3, 0.3, 0.8), nose, RED, ahead),
        )
        scenery = [Body(None, (0.3, 0.3, 2), (9.5, y, 0), (30, 30, 30)) for y in range(-4, 5)]
        return camera_pose((0, 0, 2.5), pitch=0.3), [
            Body("cart", (0.6, 0.5, 1), foot, BLUE, ahead, parts=parts),
            *scenery,
        ]

    source = Simulation(Scene(Camera(256, 160, 250, 250, 127.5, 79.5), circle, 110))
    truth = {
        n: [Annotation(replace(x.object, id=1)) for x in row]
        for n, row in source.annotations().items()
    }
    source.annotations = lambda: truth
    train(source, Plan("cart", **QUICK), tmp_path, frames=range(85))
    facings = {n: objects[0].facing for n, objects in found(tmp_path, source, first=70)}
    # It starts at the far end, heading left; a quarter turn takes 17.5 frames.
    assert [facings[n] for n in (71, 87, 105)] == [SIDES[1], SIDES[2], SIDES[3]]
