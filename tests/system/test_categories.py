import json
import time
from dataclasses import replace

import cv2
import numpy as np
import pytest

import table
from models.exports import cup_export
from table import carton
from tectum import Config, Pipeline, Teacher, open_source
from tectum.geometry.boxes import as_array, iou
from tectum.models.description import DEFAULT_DETECTOR
from tectum.pipeline.config import parse_assignments
from tectum.records import Category, Depth, Detection, Frame, Header, Object, Track
from tectum.vision.detection.categories import updated
from tectum.vision.recognition.targets import central
from tectum.vision.tracking.category_votes import CategoryVotes
from tectum.vision.tracking.key_frames import ImageMotion, KeyFrame, Thumbnail
from tectum.vision.tracking.search import Search
from tectum.workflows.teach import Framing

PLAIN_CUES = {"recognizer.cues": ("colour", "size")}


def still(frames, capture=None, first=0):
    capture = capture or table.captures()[0]
    for n in range(first, first + frames):
        yield replace(capture, header=Header(n * 10**8, capture.header.frame_id), index=n)


def on_carton(objects):
    (found,) = (x for x in objects if iou(as_array([x.box]), as_array([carton().box])) > 0.5)
    return found


@pytest.fixture
def cup_model(tmp_path):
    return cup_export(tmp_path / "cup.onnx", carton().box, table.CAMERA)


def test_a_thing_has_its_category_and_its_taught_name_and_is_found_by_either(cup_model):
    pipeline = Pipeline(Config.load(overrides={"categories.model": cup_model} | PLAIN_CUES))
    result = pipeline.process(next(still(1)))
    assert sorted(x.label for x in result.objects) == ["cup", *["unknown"] * 3]
    pipeline.teach("my mug", result.frame, on_carton(result.objects))
    searches = [Search(name) for name in ("cup", "my mug", "fork")]
    for result in map(pipeline.process, still(5, first=1)):
        for search in searches:
            search.watch(result.objects)
    mug = on_carton(result.objects)
    assert (mug.label, mug.category) == ("my mug", "cup")
    assert [[x.id for x in search.found] for search in searches] == [[mug.id], [mug.id], []]


def test_a_given_box_gets_a_mask_a_3d_box_and_a_taught_name():
    settings = {"detector.source": "given", "saliency.max_regions": 0} | PLAIN_CUES
    pipeline = Pipeline(Config.load(overrides=settings))
    given = replace(table.captures()[0], detections=(Object(carton().box, label="cup", score=0.9),))
    result = pipeline.process(next(still(1, given)))
    (cup,) = result.objects
    assert cup.position == pytest.approx(carton().position, abs=0.03)
    assert 0.6 < np.mean(cup.mask > 0) < 1
    pipeline.teach("my mug", result.frame, cup)
    (mug,) = pipeline.process(next(still(1, given, 1))).objects
    assert (mug.label, mug.category) == ("my mug", "cup")


def test_a_category_cannot_bring_back_what_is_excluded(cup_model):
    def labels(centre):
        gripper = {"gripper": {"centre": centre, "size": (0.3, 0.3, 0.3)}}
        config = Config.load(overrides={"categories.model": cup_model, "saliency.exclude": gripper})
        return [x.label for x in Pipeline(config).process(next(still(1))).objects]

    assert labels(carton().position) == ["unknown"] * 3
    assert "cup" in labels((0, 0, 0))


@pytest.mark.parametrize("behind", ["dining table", "person"])
def test_teaching_takes_the_thing_and_not_what_is_behind_it(behind):
    frame = Frame(Header(0, "camera"), np.zeros((100, 100, 3), "u1"))
    mug, large = Object((52, 40, 64, 55)), Object((5, 5, 95, 95), behind, category=behind)
    assert central()(frame, Depth(frame.header), [large, mug]) is mug


def test_teaching_in_the_kitchen_takes_the_mug_and_no_chair(data, tmp_path):
    teacher = Teacher(tmp_path, Config.load(overrides={"categories.model": DEFAULT_DETECTOR}))
    ((_, views),) = teacher.read([data / "indoor/kitchen_rgbd"], Framing(frames=slice(0, 4)))
    assert views and all(max(view.picture.shape) < 70 for view in views)


def test_a_read_only_image_is_taken(cup_model):
    image = table.captures()[0].image.copy()
    image.flags.writeable = False
    pipeline = Pipeline(Config.load(overrides={"categories.model": cup_model}))
    *_, result = map(pipeline.process, still(2, replace(table.captures()[0], image=image)))
    assert on_carton(result.objects).label == "cup"


@pytest.mark.parametrize("word", ["none", "None", "off", "false", ""])
def test_categories_are_switched_off_by_any_usual_word(word, caplog):
    config = Config.load(overrides=parse_assignments([f"categories.model={word}"]))
    assert len(Pipeline(config).process(next(still(1))).objects) == 4
    assert not caplog.records


def test_a_still_scene_is_looked_at_once_and_a_change_again(cup_model):
    pipeline = Pipeline(Config.load(overrides={"categories.model": cup_model}))
    spent = []
    dark = replace(table.captures()[0], image=table.captures()[0].image // 2)
    for capture in (*still(20), *still(1, dark, 20)):
        assert on_carton(pipeline.process(capture).objects).label == "cup"
        spent.append(pipeline.scheduler.cpu_seconds["categories"])
    assert spent[0] == spent[19] < spent[20]


def test_offline_a_result_comes_after_the_latency(cup_model):
    settings = {"categories.model": cup_model, "background.latency": 0.25}
    results = map(Pipeline(Config.load(overrides=settings)).process, still(5))
    assert [on_carton(x.objects).label for x in results] == [*["unknown"] * 3, "cup", "cup"]


def test_live_frames_go_on_while_the_model_loads(cup_model):
    pipeline = Pipeline(Config.load(overrides={"categories.model": cup_model}), live=True)
    labels = []
    for capture in still(3000):
        labels.append(on_carton(pipeline.process(capture).objects).label)
        if labels[-1] == "cup":
            break
        time.sleep(0.01)
    assert (labels[0], labels[-1]) == ("unknown", "cup")


def test_a_model_that_cannot_be_had_is_named_once(tmp_path, caplog):
    pipeline = Pipeline(Config.load(overrides={"categories.model": str(tmp_path / "no.onnx")}))
    assert [len(pipeline.process(x).objects) for x in still(5)] == [4] * 5
    (warning,) = (x.message for x in caplog.records if "no.onnx" in x.message)
    assert warning in pipeline.problems


def test_the_command_writes_categories(tectum, tmp_path, cup_model):
    (tmp_path / "in").mkdir()
    cv2.imwrite(str(tmp_path / "in/0.png"), table.captures()[0].image)
    tectum(
        "run", tmp_path / "in", "--out", tmp_path / "out", "--set", f"categories.model={cup_model}"
    )
    objects = json.loads((tmp_path / "out/objects.jsonl").read_text())["objects"]
    assert [x["category"] for x in objects if x["label"] == "cup"] == ["cup"]
    assert json.loads((tmp_path / "out/summary.json").read_text())["background_ms"]["categories"]


@pytest.mark.parametrize("gap", [0, 3])
def test_a_taught_name_goes_within_two_frames_of_a_new_colour(gap):
    pipeline, capture = Pipeline(Config.load(overrides=PLAIN_CUES)), table.captures()[0]
    result = pipeline.process(next(still(1)))
    pipeline.teach("carton", result.frame, on_carton(result.objects))
    *_, result = map(pipeline.process, still(30, first=1))
    assert on_carton(result.objects).label == "carton"
    left, top, right, bottom = map(round, carton().box)
    image = capture.image.copy()
    image[top:bottom, left:right] = (200, 30, 200)
    for blank in still(gap, replace(capture, depth=capture.depth * 0 + 9, image=image * 0), 31):
        pipeline.process(blank)
    _, second = map(pipeline.process, still(2, replace(capture, image=image), 31 + gap))
    assert on_carton(second.objects).label == "unknown"


def test_live_ids_are_not_used_again_by_the_next_pipeline():
    first, second = (
        {x.id for x in Pipeline(live=True).process(next(still(1))).objects} for _ in range(2)
    )
    assert len(first) == len(second) == 4 and first.isdisjoint(second)


@pytest.mark.parametrize("seed", range(5))
def test_a_key_frames_box_follows_the_image(seed):
    random = np.random.default_rng(seed)
    scene = cv2.resize(random.integers(0, 255, (45, 60, 3), "u1"), (1200, 900), interpolation=2)
    step = random.integers(-16, 17, 2)
    views = [scene[200 + n * step[1] :, 280 + n * step[0] :][:480, :640].copy() for n in range(9)]
    motion, thumbnails = ImageMotion(), list(map(Thumbnail.of, views))
    key, box = KeyFrame(thumbnails[0], (640, 480)), np.array([[260.0, 180, 380, 300]])
    for thumbnail in thumbnails:
        if (flow := motion.step(thumbnail)) is not None:
            key.follow(flow)
    moved, same = key.carry(box, thumbnails[-1])
    assert same and moved == pytest.approx(box - 8 * np.tile(step, 2), abs=6)
    gone = 1 - np.prod(1 - 8 * np.abs(step) / (640, 480))
    assert key.share_new(thumbnails[-1]) == pytest.approx(gone, abs=0.03)
    assert not key.carry(box, Thumbnail.of(np.full_like(views[0], (255, 0, 0))))[1]


def test_one_key_frames_doubt_is_bridged_and_another_category_is_not():
    def seen(label, score):
        return [Detection((0, 0, 9, 9), Category(label, score, 0.5))]

    def reported(found):
        return [x.category.label for x in found if x.category.is_reported]

    once = updated(seen("cup", 0.95), [])
    assert reported(once) == ["cup"] and not reported(updated(once, []))
    assert reported(updated(seen("cup", 0.95), seen("cup", 0.2))) == ["cup"]
    assert reported(updated(seen("cup", 0.95), seen("vase", 0.6))) == ["vase"]


def test_a_track_keeps_its_category_for_as_long_as_it_had_it_unless_its_look_changes():
    grey, thing = np.full((20, 20, 3), 99, "u1"), Track(1, (0, 0, 20, 20))

    def labels(*steps):
        votes = CategoryVotes()
        found = (
            votes.update(thing.but(category=label and Category(label, 0.9)), image, 0.25)
            for label, image in steps
        )
        return [x and x.label for x in found][3:]

    tv = [("tv", grey)] * 3
    assert labels(*tv, *[(None, grey)] * 3) == ["tv", "tv", None]
    assert labels(*tv, *[("laptop", grey)] * 2) == ["tv", "laptop"]
    assert labels(*tv, (None, grey * 2)) == [None]


def test_detr_names_the_kitchens_cup_and_gives_a_chair_one_box(data):
    pipeline = Pipeline(Config.load(overrides={"categories.model": DEFAULT_DETECTOR}))
    cups = set()
    for result in map(pipeline.process, open_source(data / "scenes/kitchen_tour").captures(0, 5)):
        (cup,) = (x for x in result.objects if x.label == "cup")
        assert 1.5 < cup.distance < 1.8 and cup.mask is not None
        cups.add(cup.id)
        chair = as_array([(175, 130, 305, 345)])
        on_chair = [x.label for x in result.objects if iou(as_array([x.box]), chair) > 0.25]
        assert on_chair == ["chair"]
    assert len(cups) == 1
