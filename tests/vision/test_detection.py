import cv2
import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval
from scipy.ndimage import map_coordinates
from sklearn.linear_model import LinearRegression

from tectum import Config, Pipeline, open_source
from tectum.evaluate.classes import rankings, truth_of
from tectum.evaluate.ranking import Ranking
from tectum.geometry.boxes import iou
from tectum.learn.ridge import Ridge
from tectum.vision.detection import conv, conv_training
from tectum.vision.detection.examples import Example, mirrored, warped
from tectum.vision.detection.features import FeatureMaps, shared_backbone, working_size
from tectum.vision.detection.selection import Cells, select
from tectum.vision.tracking.flow import carried_between
from tectum.workflows.train.plan import DETR
from tectum.workflows.train.slow_teachers import detr_teacher

NONE = np.empty((0, 4))
TEXTURE = cv2.GaussianBlur(
    np.random.default_rng(0).integers(0, 256, (128, 192, 3), "u1"), (0, 0), 1.5
)


def random_boxes(random, count):
    corners = random.uniform(0, 100, (count, 2))
    return np.hstack([corners, corners + random.uniform(20, 50, (count, 2))])


def as_sizes(boxes):
    return np.hstack([boxes[:, :2], boxes[:, 2:] - boxes[:, :2]]).tolist()


def test_average_precision_is_that_of_pycocotools():
    random, ranking, true, found = np.random.default_rng(0), Ranking(), [], []
    for image in range(40):
        truth = random_boxes(random, 4)
        boxes = np.vstack([truth + random.normal(0, 4, truth.shape), random_boxes(random, 4)])
        scores = random.random(8) + np.repeat((0.4, 0), 4)
        ranking.add(boxes, scores, truth, NONE, NONE)
        about = {"image_id": image, "category_id": 1, "iscrowd": 0, "area": 1}
        true += [about | {"bbox": box} for box in as_sizes(truth)]
        found += [
            about | {"bbox": x, "score": y} for x, y in zip(as_sizes(boxes), scores, strict=True)
        ]
    coco = COCO()
    coco.dataset = {"images": [{"id": n} for n in range(40)], "categories": [{"id": 1}], "info": {}}
    coco.dataset["annotations"] = [x | {"id": n + 1} for n, x in enumerate(true)]
    coco.createIndex()
    peer = COCOeval(coco, coco.loadRes(found), "bbox")
    peer.params.recThrs = (np.arange(160) + 0.5) / 160
    peer.evaluate()
    peer.accumulate()
    assert 30 < ranking.average_precision() < 90
    assert ranking.average_precision() == pytest.approx(
        100 * peer.eval["precision"][0, :, 0, 0, -1].mean()
    )


def test_miss_rate_threshold_and_what_is_left_out():
    places = np.arange(6)[:, None] * 100.0 + (0, 0, 50, 50)
    ranking = Ranking()
    ranking.add(
        places[[0, 4, 5, 3, 1]],
        np.array([0.9, 0.85, 0.8, 0.7, 0.2]),
        places[:3],
        places[4:5],
        np.add(places[5:], (-9, -9, 99, 99)),
    )
    assert ranking.hits == [True, False, True]
    assert ranking.best_threshold() == 0.2
    assert ranking.miss_rate() == pytest.approx(100 * ((2 / 3) ** 8 / 3) ** (1 / 9))


@given(st.integers(0, 1000), st.integers(0, 40))
def test_selection_picks_the_winners_that_opencv_does(seed, count):
    random = np.random.default_rng(seed)
    cells = Cells(random_boxes(random, count), random.random(count))
    winners, boxes = select(cells)
    assert winners.tolist() == list(cv2.dnn.NMSBoxes(as_sizes(cells.boxes), cells.logits, 0, 0.5))
    assert (iou(boxes, cells.boxes[winners]).diagonal() > 0.65).all()


@given(st.floats(0.5, 1.5), st.sampled_from([-1, 1]), st.floats(-20, 20))
def test_boxes_follow_their_pixels(zoom, flip, shift):
    image = np.zeros((100, 200, 3), np.uint8)
    image[30:60, 80:130] = 255
    scale = np.array([zoom * flip, zoom])
    moved = warped(
        Example(image, np.array([[80.0, 30, 130, 60]])),
        scale,
        (100, 50) * (1 - scale) + shift / 2,
        (200, 100),
    )
    for seen in (moved, mirrored(moved)):
        x, y, width, height = cv2.boundingRect((seen.image.min(axis=2) > 127).view(np.uint8))
        assert seen.boxes[0] == pytest.approx((x, y, x + width, y + height), abs=0.75)


def test_pooling_is_bilinear_and_large_images_are_shrunk():
    feature_maps = FeatureMaps(TEXTURE, shared_backbone())
    pooled = feature_maps.pooled(
        np.array([[10.0, 20, 70, 100]]), [(0, 0), (2, 3), (0, 0), (0, 0), (0, 0)], 0
    )
    places = np.reshape(np.meshgrid([40, 80], [20, 40, 60], indexing="ij"), (2, -1)) / 8
    expected = [map_coordinates(channel, places, order=1) for channel in feature_maps.maps[1][0]]
    assert pooled[0] == pytest.approx(np.transpose(expected).ravel(), abs=1e-4)
    assert working_size(np.zeros((2160, 3840, 3), np.uint8))[0].shape == (541, 961, 3)


def test_the_head_answers_in_onnx_as_it_does_in_pytorch():
    torch.manual_seed(0)
    feature_maps, layers = FeatureMaps(TEXTURE, shared_backbone()), conv_training._TorchLayers(None)
    maps = list(map(torch.from_numpy, feature_maps.maps))
    for _ in range(20):  # so that batch normalisation has something to fold
        conv.head(layers, maps)
    logits = np.concatenate([x[0, 0].detach().ravel() for x in conv.head(layers.eval(), maps)])
    cells = conv.ConvHead(layers.folded()).scan(feature_maps)
    assert len(cells.logits) > 100 and cells.logits == pytest.approx(
        logits[logits > -4.6], abs=1e-3
    )


def test_ridge_in_pieces_is_least_squares():
    random = np.random.default_rng(0)
    inputs, ridge = random.normal(3, 1, (300, 5)), Ridge(5, 2, 0)
    targets = inputs @ random.normal(size=(5, 2)) + random.normal(2, 0.1, (300, 2))
    for part in np.array_split(np.arange(300), 3):
        ridge.learn(inputs[part], targets[part])
    assert ridge(inputs) == pytest.approx(
        LinearRegression().fit(inputs, targets).predict(inputs), abs=1e-3
    )


def test_flow_carries_a_box_along_a_curve_and_doubts_a_lone_one():
    shifts, box = (0, 6, 9, 10), np.array([[40.0, 30, 90, 90]])
    images = [np.roll(TEXTURE, shift, axis=1) for shift in shifts]
    first = Cells(np.vstack([box, np.add(box, (90, 0, 90, 0))]), np.array([3.0, 3.0]))
    between = carried_between(images, first, Cells(np.add(box, (10, 0, 10, 0)), np.array([3.0])))
    for cells, shift in zip(between, shifts[1:3], strict=True):
        assert cells.boxes[0] == pytest.approx(np.add(box[0], (shift, 0, shift, 0)), abs=0.5)
        assert cells.logits[0] == 3 and cells.logits[1] < 0


def test_hog_finds_people_without_training(data):
    source = open_source(data / "road/mot/PETS09-S2L1")
    pipeline = Pipeline(Config.load("road", overrides={"detector.hog_people": True}))
    found = [(x.index, pipeline.process(x).objects) for x in source.captures(200, 203)]
    assert rankings(found, source.annotations())["person"].average_precision() > 60


def test_detr_finds_the_labelled_cars(data):
    source, ranking = open_source(data / "road/kitti_tracking"), Ranking()
    cells = detr_teacher("car", DETR)[0](next(source.captures(10)).image)
    ranking.add(*cells, *truth_of("car", source.annotations()[10]))
    assert ranking.true >= 3 and ranking.average_precision() > 90
