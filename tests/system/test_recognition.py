import json
from dataclasses import replace

import cv2
import numpy as np
import pytest
import trimesh

from tectum import Config, Memory, Pipeline, Teacher, TectumError, open_source
from tectum.io.clouds import read_cloud
from tectum.io.ros.markers import tf_name
from tectum.memory.database import Database
from tectum.models.description import DEFAULT_MODEL
from tectum.models.fetching import model_file
from tectum.models.runtime import DEVIATION, MEAN, network_graph
from tectum.records import Object
from tectum.simulate.scenes import Simulation
from tectum.vision.recognition import embedding
from tectum.vision.recognition.targets import at_pixel, central
from tectum.vision.recognition.view_collector import ViewCollector
from tectum.vision.recognition.views import view_of, view_of_photo


@pytest.fixture
def household(data):
    return data / "indoor/household_clouds"


def labels(output):
    return [json.loads(line)["label"] for line in output.splitlines()]


def test_the_assembled_network_is_the_published_one(data):
    """With its own classifier on top, it gives ImageNet's classes for ETH-80's photos."""
    from safetensors.numpy import load_file

    weights = load_file(model_file(DEFAULT_MODEL))
    net = embedding.Network(DEFAULT_MODEL, ["CPUExecutionProvider"])
    for photo, classes in (
        ("cup/cup01/068-000", {504, 647, 968}),
        ("apple/apple02/090-000", {948}),
    ):
        picture = cv2.resize(cv2.imread(str(data / f"indoor/eth80/{photo}.jpg")), (224, 224))
        image = ((picture[..., ::-1] / 255 - MEAN) / DEVIATION).transpose(2, 0, 1)
        pooled = net._session.run(None, {"image": image[None].astype("f4")})[0].mean(axis=(0, 2, 3))
        hidden = weights["conv_head.weight"][..., 0, 0] @ pooled + weights["conv_head.bias"]
        scores = weights["classifier.weight"] @ (hidden * np.clip(hidden / 6 + 0.5, 0, 1))
        assert (scores + weights["classifier.bias"]).argmax() in classes


def test_teach_recognize_merge_rename_and_forget(tectum, household, data, tmp_path):
    label, robots = "céréales / <b>", [["--memory", tmp_path / name] for name in "ab"]
    views = {
        x: sorted((household / x).glob("e45_*"))[::4]
        for x in ("KoellnMuesliKnusperHonigNuss", "JaMilch")
    }
    asked = [
        *(household / x / "e45_a100.pcd" for x in views),
        data / "indoor/unknown_clouds/apple_1_1_1.pcd",
    ]
    assert "It has 5 views now" in tectum(
        "teach", label, *views["KoellnMuesliKnusperHonigNuss"], *robots[0]
    )
    assert labels(tectum("recognize", *asked, "--json", *robots[0])) == [
        label,
        "unknown",
        "unknown",
    ]

    tectum("teach", "milk", *views["JaMilch"], *robots[1])
    assert "Took 5" in tectum("memory", "merge", tmp_path / "b", *robots[0])
    assert "Took 0" in tectum("memory", "merge", tmp_path / "b", *robots[0])
    tectum("memory", "rename", "milk", "carton", *robots[0])
    assert labels(tectum("recognize", *asked, "--json", *robots[0])) == [label, "carton", "unknown"]
    assert "like 'carton'" in tectum(
        "teach", "twin", views["JaMilch"][0], "--no-correct", *robots[0]
    )

    file, memory = tmp_path / "a/memory.sqlite", Memory(tmp_path / "a")
    rows = Database(memory.folder).query("SELECT arrays FROM views WHERE label = ?", label)
    stored = rows[0][0][6000:6100]
    assert stored in file.read_bytes()
    tectum("memory", "forget", label, *robots[0])
    assert not any(stored in x.read_bytes() for x in file.parent.rglob("*") if x.is_file())
    assert tectum("memory", "list", *robots[0]).split() == [
        "views",
        "label",
        "5",
        "carton",
        "1",
        "twin",
    ]
    assert "did you mean 'carton'" in tectum("memory", "forget", "cartoon", *robots[0], fails=True)


@pytest.mark.parametrize(
    "settings",
    [{}, {"recognizer.learner": "mlp"}, {"recognizer.cues": "colour sift surflets size"}],
)
def test_the_order_of_teaching_does_not_matter(household, tmp_path, settings):
    names, answers = ["JaMilch", "HelaCurryKetchup", "TomatoSauceOroDiParma"], []
    for order in (names, names[::-1]):
        teacher = Teacher(tmp_path / order[0], Config.load(overrides=settings))
        for name in order:
            teacher.teach(
                name, [x for _, (x,) in teacher.read(sorted((household / name).glob("e30_*"))[::5])]
            )
        answers.append(
            [
                teacher.recognize(x)
                for _, (x,) in teacher.read(household / n / "e30_a040.pcd" for n in names)
            ]
        )
    assert answers[0] == answers[1]
    assert [label for label, _ in answers[0]] == names


def test_photos_and_rgbd_recognise_each_other(tectum, data, tmp_path):
    scenes, photo = data / "indoor/mosd", tmp_path / "pot.jpg"
    cv2.imwrite(str(photo), cv2.imread(str(scenes / "color/learn36.jpg"))[240:430, 250:450])
    tectum("teach", "pot", photo, "--memory", tmp_path / "photo")
    objects = (
        Pipeline("indoor", tmp_path / "photo")
        .process(next(open_source(scenes).captures(19)))
        .objects
    )
    assert [x.box[0] < 390 < x.box[2] for x in objects if x.label == "pot"] == [True]

    tectum("teach", "pot", scenes, "--frames", "19:20", "--at", "390,340")
    assert labels(
        tectum("recognize", photo, data / "indoor/eth80/cow/cow01/090-000.jpg", "--json")
    ) == ["pot", "unknown"]


def test_an_object_is_known_from_the_next_frame_and_then_left_in_peace(monkeypatch):
    pipeline, frames = Pipeline(), Simulation("table", 30, 0.75).captures()
    first = pipeline.process(next(frames))
    pipeline.teach("carton", first.frame, max(first.objects, key=lambda x: x.size[2]))
    looks = []
    monkeypatch.setattr(
        "tectum.stages.recognizer.view_of", lambda *x: looks.append(1) or view_of(*x)
    )
    for result in map(pipeline.process, frames):
        assert [x.label for x in sorted(result.objects, key=lambda x: -x.size[2])] == [
            "carton",
            *["unknown"] * 3,
        ]
    assert len(looks) < 25


def test_a_wrong_answer_is_corrected_by_teaching_again(data):
    teacher = Teacher()
    one, other = (
        [
            view_of_photo(cv2.imread(str(data / f"indoor/eth80/tomato/{x}/090-{a}.jpg")))
            for a in ("000", "022")
        ]
        for x in ("tomato01", "tomato02")
    )
    teacher.teach("one", one)
    assert teacher.recognize(other[1])[0] == "one"
    teacher.teach("other", other[:1])
    assert [teacher.recognize(x[1])[0] for x in (one, other)] == ["one", "other"]


def test_the_kitchen_mug_is_named_from_one_view(data):
    pipeline = Pipeline(Config.load(overrides={"camera.stills": True}))
    first, *others = list(open_source(data / "indoor/kitchen_rgbd").captures())[::10]
    result = pipeline.process(first)
    pipeline.teach(
        "mug",
        result.frame,
        at_pixel(397, 180)(result.frame, result.records["depth"], result.objects),
    )
    assert [[x.label for x in pipeline.process(y).objects].count("mug") for y in others] == [1] * 5


def test_masks_ply_and_organised_clouds_are_taken(tectum, household, data, tmp_path):
    (points,), (colours,) = read_cloud(household / "JaMilch/e45_a000.pcd")
    trimesh.PointCloud(points, colours[:, ::-1]).export(tmp_path / "milk.ply")
    photo = np.random.default_rng(0).integers(0, 255, (90, 90, 3), "u1")
    mask = np.zeros((90, 90), "u1")
    mask[10:50, 20:50] = 255
    for name, picture in {
        "a.png": photo,
        "a_mask.png": mask,
        "b.png": np.dstack([photo, mask]),
    }.items():
        cv2.imwrite(str(tmp_path / name), picture)
    (_, (a,)), (_, (b,)), (_, (ply,)), (_, (pcd,)) = Teacher().read(
        [tmp_path, household / "JaMilch/e45_a000.pcd"]
    )
    assert np.array_equal(a.picture, photo[10:50, 20:50])
    assert np.array_equal(a.picture, b.picture)
    assert np.array_equal(ply.picture, pcd.picture)
    assert "points" in tectum(
        "teach", "tin", data / "indoor/mosd/pcd/test48.pcd", "--at", "363,421"
    )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("Unknown good.png", "reserved"),
        ("cup good.png broken.pcd", "broken.pcd is damaged"),
        ("cup good.png broken.ply", "broken.ply is damaged"),
        ("cup good.png blank.png", "blank.png: there is no object in sight"),
        ("cup missing", "does not exist"),
        ("cup {bag} --at 1,1", "no object at 1,1"),
        ("cup good.png --set recognizer.model=./nowhere", "recognizer.cues=colour"),
        ("cup good.png --set recognizer.model=broken.onnx", "no usable image network"),
        ("cup good.png --set recognizer.providers=CUDA", "has no 'CUDA'"),
    ],
)
def test_what_cannot_be_taught_changes_nothing(
    tectum, table_bag, tmp_path, monkeypatch, arguments, message
):
    monkeypatch.chdir(tmp_path)
    cv2.imwrite("blank.png", np.zeros((60, 60, 3), "u1"))
    cv2.imwrite("good.png", cv2.circle(np.zeros((60, 60, 3), "u1"), (30, 30), 15, (0, 0, 255), -1))
    for suffix in ("pcd", "ply", "onnx"):
        (tmp_path / f"broken.{suffix}").write_text("broken")
    assert message in tectum("teach", *arguments.format(bag=table_bag).split(), fails=True)
    assert not Memory().taught()


def test_weights_come_from_a_folder_or_an_onnx_file(tectum, data, tmp_path):
    tectum("models", "fetch", "--out", tmp_path / "weights")
    (tmp_path / "own.onnx").write_bytes(network_graph(str(tmp_path / "weights"), embedding.TAPS))
    cups = data / "indoor/eth80/cup/cup01"
    tectum("teach", "cup", cups / "068-000.jpg")
    for model in ("weights", "own.onnx"):
        answer = tectum(
            "recognize",
            cups / "066-027.jpg",
            "--json",
            "--set",
            f"recognizer.model={tmp_path / model}",
        )
        assert labels(answer) == ["cup"]


def test_unknown_objects_that_come_back_can_be_named_from_the_report(tectum, table_bag, tmp_path):
    run = ["run", table_bag, "--stills", "--frames", ":6", "--out", tmp_path]
    tectum(*run)
    assert "unknown/4" in (tmp_path / "report.html").read_text()
    tectum("teach", "thing", tmp_path / "unknown/1")
    tectum(*run)
    last = json.loads((tmp_path / "objects.jsonl").read_text().splitlines()[-1])
    assert sorted(x["label"] for x in last["objects"]) == ["thing", *["unknown"] * 3]
    assert (tmp_path / "report.html").read_text().count("<code>unknown/") == 3


def test_any_label_has_a_legal_tf_name():
    names = [
        tf_name(Object((0, 0, 1, 1), x, id=7))
        for x in ("Tasse à café", "/../3 <b>", "杯", "unknown")
    ]
    assert names == ["tasse_a_cafe_7", "b_7", "object_7", "object_7"]


def test_a_view_that_is_no_picture_is_not_saved():
    view = view_of_photo(np.full((20, 20, 3), 9, "u1"), np.ones((20, 20)), "cup")
    with pytest.raises(TectumError, match="malformed"):
        Memory().teach([replace(view, picture=view.picture.astype(float))])


def test_teaching_never_goes_on_with_another_object():
    pipeline, collector = Pipeline(), ViewCollector("thing", central())
    for index, scene in ((5, "table"), (0, "two_objects")):
        result = pipeline.process(Simulation(scene).observe(index)[0])
        collector.watch(result.frame, result.records["depth"], result.objects)
    assert (len(collector), collector.lost) == (1, True)


def test_unfit_masks_and_units_are_refused_and_the_other_paths_are_answered(
    tectum, household, tmp_path, capsys
):
    photo, ring = np.zeros((40, 40, 3), "u1"), np.pad(np.zeros((20, 20)), 10, constant_values=1)
    for mask, message in ((np.ones((20, 40)), "another shape"), (ring, "invert")):
        with pytest.raises(TectumError, match=message):
            view_of_photo(photo, mask)
    cloud = household / "JaMilch/e45_a000.pcd"
    trimesh.PointCloud(1000 * read_cloud(cloud)[0][0]).export(tmp_path / "mm.ply")
    assert "in metres" in tectum("recognize", tmp_path / "mm.ply", cloud, "--json", fails=True)
    assert labels(capsys.readouterr().out) == ["unknown"]
