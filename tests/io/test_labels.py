import json
from contextlib import suppress

import cv2
import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from PIL import Image

from tectum import SourceOptions, TectumError, open_source
from tectum.io.labels.boxes import read_boxes

BOX = (20, 10, 60, 40)
COCO = {
    "images": [{"id": 7, "file_name": "C:\\photos\\b.png"}, {"id": 8, "file_name": "a.png"}],
    "categories": [{"id": 3, "name": "Fork lift"}],
    "annotations": [{"image_id": 7, "category_id": 3, "bbox": [20, 10, 40, 30]}],
}


def data_set(root, images, files):
    (root / images).mkdir(parents=True, exist_ok=True)
    for name in "ab":
        cv2.imwrite(str(root / images / f"{name}.png"), np.zeros((50, 100, 3), np.uint8))
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text, newline="")


YOLO, NAMES = "1 0.4 0.5 0.4 0.6\n", "names: [pallet, Fork lift]"


@pytest.mark.parametrize(
    ("images", "opened", "files"),
    [
        ("images", ".", {"labels/b.txt": YOLO, "classes.txt": "pallet\r\n\r\nFork lift\r\n"}),
        ("images/train", ".", {"labels/train/b.txt": YOLO, "data.yaml": NAMES}),
        ("images/train", "images/train", {"labels/train/b.txt": YOLO, "data.yaml": NAMES}),
        (
            "train/images",
            "train",
            {"train/labels/b.txt": "\ufeff1;0,4;0,5;0,4;0,6", "data.yaml": NAMES},
        ),
        (
            ".",
            ".",
            {"b.txt": "class x y w h\n1 .2 .2 .6 .2 .6 .8", "data.yaml": "names: {1: fork lift}"},
        ),
        (".", ".", {"_annotations.coco.json": json.dumps(COCO)}),
        ("val", "val", {"annotations/instances_val.json": json.dumps(COCO)}),
    ],
)
def test_yolo_and_coco_sets_as_their_tools_lay_them_out(tmp_path, images, opened, files):
    data_set(tmp_path, images, files)
    source = open_source(tmp_path / opened)
    (found,) = source.annotations()[1]
    assert (found.object.label, found.object.box) == ("fork lift", pytest.approx(BOX))
    assert source.stills and not source.annotations().get(0)


@pytest.mark.parametrize(
    ("line", "score"),
    [
        ("1 .4 .5 .4 .6 .3 .3 2 .5 .5 0", 1),
        ("1 .4 .5 .4 .6 .3", 0.3),
        ("1 .2 .2 .6 .2 .6 .8 .2 .8 .05", 0.05),
    ],
)
def test_yolo_key_points_and_scores_are_no_corners(tmp_path, line, score):
    data_set(tmp_path, "set/a/b", {"found/a.txt": line, "set/a/b/data.yaml": "names: {'1': ball}"})
    (found,) = open_source(tmp_path / "set/a/b").boxes_in(tmp_path / "found")[0]
    assert (found.object.label, found.object.score) == ("ball", score)
    assert found.object.box == pytest.approx(BOX)


def test_notes_and_captions_are_no_labels(tmp_path):
    data_set(
        tmp_path,
        ".",
        {"a.txt": "taken on 2.1.2027 at 3.5 m by the door", "labels.json": '{"a": 1}'},
    )
    assert not open_source(tmp_path).stills


def test_coco_boxes_follow_a_shrunken_image_and_twins_are_refused(tmp_path):
    images = [{"id": 7, "file_name": "b.png", "width": 200, "height": 100}]
    data_set(tmp_path, ".", {"annotations.json": json.dumps(COCO | {"images": images})})
    assert open_source(tmp_path).annotations()[1][0].object.box == (10, 5, 30, 20)
    images += [{"id": 8, "file_name": "other/b.png"}]
    data_set(tmp_path, ".", {"annotations.json": json.dumps(COCO | {"images": images})})
    with pytest.raises(TectumError, match="names of their own"):
        open_source(tmp_path).annotations()


def test_yolo_boxes_are_of_the_upright_photo(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.new("RGB", (50, 100)).save(tmp_path / "a.jpg", exif=exif)
    (tmp_path / "a.txt").write_text(YOLO)
    source = open_source(tmp_path)
    assert next(source.captures()).image.shape == (50, 100, 3)
    assert source.annotations()[0][0].object.box == pytest.approx(BOX)


def test_coco_results_take_their_names_from_the_set_or_from_coco(tmp_path):
    results = json.dumps([COCO["annotations"][0] | {"score": 71}])
    data_set(tmp_path, "set", {"set/annotations.json": json.dumps(COCO), "found.json": results})
    options = SourceOptions(detections=str(tmp_path / "found.json"))
    nothing, (found,) = (x.detections for x in open_source(tmp_path / "set", options).captures())
    assert (nothing, found.label, found.score, found.box) == ((), "fork lift", 71, BOX)
    (tmp_path / "set/annotations.json").unlink()
    with pytest.raises(TectumError, match="match no image"):
        next(open_source(tmp_path / "set", options).captures())
    (tmp_path / "set/a.png").rename(tmp_path / "set/000007.png")
    assert next(open_source(tmp_path / "set", options).captures()).detections[0].label == "car"


def test_labels_without_an_image_and_in_pixels_are_named(tmp_path, caplog):
    data_set(tmp_path, "images", {"labels/a.txt": YOLO, "labels/c.txt": YOLO})
    open_source(tmp_path).annotations()
    assert "match no image, such as c.txt" in caplog.text
    (tmp_path / "labels/a.txt").write_text("0 20 10 60 40")
    with pytest.raises(TectumError, match=r"a\.txt, line 1, .* shares of the image"):
        open_source(tmp_path).annotations()


@pytest.mark.parametrize(
    ("alpha", "facing"),
    [(-1.5, "back"), (1.6, "front"), (0.1, "right"), (-3.1, "left"), (0.78, None), (-10, None)],
)
def test_kittis_observation_angle_gives_the_facing(tmp_path, alpha, facing):
    (tmp_path / "a.txt").write_text(f"Car 0 0 {alpha} 20 10 60 40 1.5 1.6 4 1 1.6 20 0")
    assert read_boxes(tmp_path / "a.txt")[0][0].object.facing == facing


def test_tracklets_of_oncoming_cars_show_their_front(drive):
    boxes = [x.object for entries in open_source(drive).annotations().values() for x in entries]
    assert {x.facing for x in boxes if x.label == "tram"} <= {"back", "front"}
    cyclists = [x.facing for x in boxes if x.label == "cyclist"]
    assert "back" in cyclists and "front" not in cyclists


JSON = st.recursive(
    st.none() | st.floats() | st.integers() | st.text(max_size=3),
    lambda inner: (
        st.lists(inner, max_size=4)
        | st.dictionaries(
            st.sampled_from([*COCO, *COCO["annotations"][0], "id", "file_name"]), inner
        )
    ),
)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.text("0123456789.,- \n;e", max_size=40), JSON)
def test_fuzzed_labels_are_read_or_refused(tmp_path, text, content):
    data_set(tmp_path, "images", {"labels/a.txt": text, "coco.json": json.dumps(content)})
    source = open_source(tmp_path)
    for path in ("labels", "coco.json"):
        with suppress(TectumError):
            boxes = [x.object.box for row in source.boxes_in(tmp_path / path).values() for x in row]
            assert np.isfinite(boxes).all()


VOC = (
    "<annotation><object><name>Fork lift</name><part><bndbox><xmin>1</xmin></bndbox></part><bndbox>"
    "<xmin>20</xmin><ymin>10</ymin><xmax>60.0</xmax><ymax>40</ymax></bndbox></object></annotation>"
)


@pytest.mark.parametrize(
    ("images", "opened", "files"),
    [
        ("train/images", ".", {"train/labels/b.txt": YOLO, "data.yaml": NAMES}),
        (
            "p/data/train/images",
            "p/data/train",
            {"p/data/train/labels/b.txt": YOLO, "p/classes.txt": "a\nfork lift"},
        ),
        ("images/train", ".", {"labels/train/b.txt": YOLO, "depot.yaml": f"train: x\n{NAMES}"}),
        ("obj_train_data", ".", {"obj_train_data/b.txt": YOLO, "obj.names": "a\nfork lift"}),
        ("train", ".", {"train/_annotations.coco.json": json.dumps(COCO)}),
        ("images/default", ".", {"annotations/instances_default.json": json.dumps(COCO)}),
        ("val2017", ".", {"annotations/instances_val2017.json": json.dumps(COCO)}),
        ("images", ".", {"result.json": json.dumps(COCO)}),
        ("JPEGImages", ".", {"Annotations/b.xml": VOC}),
        ("VOCdevkit/VOC2012/JPEGImages", ".", {"VOCdevkit/VOC2012/Annotations/b.xml": VOC}),
        ("train", ".", {"train/b.xml": VOC}),
    ],
)
def test_an_export_is_read_from_its_root(tmp_path, images, opened, files):
    data_set(tmp_path, images, files)
    (found,) = open_source(tmp_path / opened).annotations()[1]
    assert (found.object.label, found.object.box) == ("fork lift", pytest.approx(BOX))


def test_the_training_split_is_taken_unless_another_is_named(tmp_path):
    for split, row in (("train", YOLO), ("valid", "0" + YOLO[1:])):
        data_set(tmp_path, f"{split}/images", {f"{split}/labels/b.txt": row, "data.yaml": NAMES})
    splits = (open_source(tmp_path, SourceOptions(x)) for x in (None, "valid"))
    assert [x.annotations()[1][0].object.label for x in splits] == ["fork lift", "pallet"]


SHAPES = {
    "box": ".8 .7 .2 .4",
    "outline": ".7 .5 .9 .5 .9 .9 .75 .9 .7 .6",
    "turned box": ".8 .5 .9 .7 .8 .9 .7 .7",
    "points of two": ".8 .7 .2 .4 .75 .6 .85 .6 0 0",
    "points with flags": ".8 .7 .2 .4 .75 .6 2 .85 .6 1",
    "points with scores": ".8 .7 .2 .4 .75 .6 .93 .85 .6 .41",
}


@pytest.mark.parametrize(
    ("ending", "score"),
    [("", 1), (" .3", 0.3), (" 1", 1), (" 17", 1), (" .3 1", 0.3), (" .3 17", 0.3)],
)
@pytest.mark.parametrize("shape", SHAPES)
def test_every_yolo_row_form_gives_its_own_box(tmp_path, shape, ending, score):
    data_set(tmp_path, "images", {"labels/a.txt": f"0 {SHAPES[shape]}{ending}\n"})
    (found,) = open_source(tmp_path).annotations()[0]
    assert (found.object.box, found.object.score) == (pytest.approx((70, 25, 90, 45)), score)


def test_forms_may_be_mixed_and_a_description_settles_key_points(tmp_path):
    rows = [SHAPES["box"], SHAPES["outline"], SHAPES["box"] + " .3 17", ".7 .5 .9 .5 .8 .9"]
    data_set(tmp_path, "images", {"labels/a.txt": "".join(f"0 {row}\n" for row in rows)})
    boxes = [x.object.box for x in open_source(tmp_path).annotations()[0]]
    assert np.allclose(boxes, [(70, 25, 90, 45)] * 4)
    files = {
        "labels/a.txt": "0 .3 .3 .3 .3 .2 .4 .4 .2",
        "data.yaml": "names: [a]\nkpt_shape: [2, 2]",
    }
    data_set(tmp_path, "images", files)
    assert open_source(tmp_path).annotations()[0][0].object.box == pytest.approx(
        (15, 7.5, 45, 22.5)
    )


@pytest.mark.parametrize(
    ("files", "used", "names"),
    [
        ({"data.yaml": "names: [no, yes, 007]"}, (0, 1, 2), ["no", "yes", "007"]),
        ({"classes.txt": "a\n\nb\nc\n"}, (0, 3), ["a", "c"]),
        ({"classes.txt": "a\n\nb\nc\n"}, (1, 2), ["b", "c"]),
        ({"classes.txt": "a\nb\n\n\n", "data.yaml": "names: [A, b]"}, (1,), ["b"]),
        ({"classes.txt": "a\n\nb\nc\n"}, (2,), "line 2, is blank"),
        ({"classes.txt": "a\nb", "data.yaml": "names: [b, a]"}, (1,), "different classes"),
        ({"labels/classes.txt": "a\nb", "images/classes.txt": "b\na"}, (1,), "different classes"),
    ],
)
def test_class_names(tmp_path, files, used, names):
    rows = "".join(f"{number}{YOLO[1:]}" for number in used)
    data_set(tmp_path, "images", files | {"labels/a.txt": rows})
    if isinstance(names, str):
        with pytest.raises(TectumError, match=names):
            open_source(tmp_path).annotations()
    else:
        assert [x.object.label for x in open_source(tmp_path).annotations()[0]] == names


@pytest.mark.parametrize("orientation", range(1, 9))
def test_boxes_in_stored_pixels_turn_with_the_photo(tmp_path, orientation):
    pixels = np.zeros((50, 100), "u1")
    pixels[10:40, 20:60] = 255
    for name, turn in (("a", 6), ("b", orientation)):
        exif = Image.Exif()
        exif[0x0112] = turn
        Image.fromarray(np.roll(pixels, -5, 0)).save(tmp_path / f"{name}.jpg", exif=exif)
    images = [
        {"id": n, "file_name": x, "width": 100, "height": 50}
        for n, x in ((7, "b.jpg"), (8, "a.jpg"))
    ]
    box = COCO["annotations"][0] | {"bbox": [20, 5, 40, 30]}
    (tmp_path / "annotations.json").write_text(json.dumps({"images": images, "annotations": [box]}))
    source = open_source(tmp_path)
    x, y, width, height = cv2.boundingRect(
        (next(source.captures(1)).image[..., 0] > 127).view("u1")
    )
    assert source.annotations()[1][0].object.box == (x, y, x + width, y + height)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.integers(0, len(VOC)), st.integers(0, 9), st.text("<>/09.-naif&", max_size=4))
def test_fuzzed_voc_is_read_or_refused(tmp_path, at, cut, new):
    data_set(tmp_path, "images", {"annotations/a.xml": VOC[:at] + new + VOC[at + cut :]})
    with suppress(TectumError):
        assert np.isfinite([x.object.box for x in open_source(tmp_path).annotations()[0]]).all()
