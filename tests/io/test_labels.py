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
