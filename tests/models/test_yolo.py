import cv2
import numpy as np
import pytest

from models.exports import constant_export, redness_export
from tectum.errors import TectumError
from tectum.models.description import is_quick
from tectum.models.detectors import open_detector

# In a square input of 64 it is halved, with 16 rows of padding above and below.
WIDE = np.zeros((64, 128, 3), np.uint8)
DYNAMIC = ("batch", 3, "height", "width")


def test_a_raw_head_gives_one_prediction_for_each_thing(tmp_path):
    anchors = [
        (60, 44, 16, 16, 0.1, 0.6),  # a fork that leaves the image
        (20, 30, 20, 12, 0.9, 0.2),
        (21, 30, 20, 12, 0.8, 0.0),  # the same cup again
        (20, 30, 20, 12.5, 0.0, 0.7),  # and as a fork
        (22, 30, 20, 12, 0.0, 0.5),  # a fork that lies on it
        (40, 30, 10, 10, 0.005, 0.0),
        (40, 6, 10, 10, 0.95, 0.0),  # in the padding
        (np.nan, 30, 10, 10, 0.9, 0.0),
    ]
    detector = open_detector(constant_export(tmp_path / "a.onnx", np.transpose(anchors)))
    found = detector(WIDE)
    assert found.labels == ("cup", "fork", "fork") and found.masks is None
    assert found.scores == pytest.approx([0.9, 0.6, 0.5])
    assert found.boxes.tolist() == [[20, 16, 60, 40], [104, 40, 128, 64], [24, 16, 64, 40]]
    assert detector.description.classes == ("cup", "fork") and detector.description.quick


def test_a_head_that_selects_gives_its_rows_and_at_most_100(tmp_path):
    rows = [(n / 4, 20, n / 4 + 0.25, 30, 0.2 + n / 1000, 1) for n in range(120)]
    found = open_detector(constant_export(tmp_path / "a.onnx", rows + [(0,) * 6] * 180))(WIDE)
    assert found.labels == ("fork",) * 100
    assert found.boxes[0].tolist() == [59.5, 8, 60, 28]


@pytest.mark.parametrize("raw", [True, False])
def test_a_mask_covers_its_box(tmp_path, raw):
    prototypes = np.full((2, 16, 16), -1.0)
    prototypes[0, :7, :4] = prototypes[1, :, 14:] = 1
    head = [(10, 24, 30, 36, 0.9, 0, 1, 0), (48, 20, 64, 28, 0.95, 1, 0, 1)]
    if raw:
        head = np.transpose([(20, 30, 20, 12, 0.9, 0, 1, 0), (56, 24, 16, 8, 0, 0.95, 0, 1)])
    file = constant_export(tmp_path / "a.onnx", head, prototypes, task="segment")
    fork, cup = open_detector(file)(WIDE).masks
    expected = np.zeros((12, 20), np.uint8)
    expected[:4, :6] = 1
    assert cup.dtype == np.uint8 and cup.shape == expected.shape
    assert np.argwhere(cup != expected).tolist() == [[3, 5]]  # the corner is rounded
    assert fork.tolist() == [[0] * 8 + [1] * 8] * 8


def test_nothing_found_is_no_error(tmp_path):
    file = constant_export(
        tmp_path / "a.onnx", np.zeros((8, 21)), np.ones((2, 16, 16)), task="segment"
    )
    found = open_detector(file)(WIDE)
    assert found.boxes.shape == (0, 4) and found.labels == found.masks == ()


@pytest.mark.parametrize(
    ("shape", "size", "padding", "box"),
    [
        ((1, 3, 64, 64), 0, 1 / 2, [48, 16, 80, 48]),
        (DYNAMIC, 0, 0, [48, 48, 80, 64]),
        (DYNAMIC, 48, 1 / 4, [32, 64 / 3, 160 / 3, 128 / 3]),
        (DYNAMIC, 320, 0, [12, 12, 20, 20]),  # enlarged only twice
    ],
)
def test_the_input_is_letterboxed_rgb(tmp_path, shape, size, padding, box):
    red = cv2.add(WIDE, (0, 0, 204, 0))
    found = open_detector(redness_export(tmp_path / "a.onnx", shape=shape), size)(red)
    assert found.scores[0] == pytest.approx(0.8 * (1 - padding) + 114 / 255 * padding, abs=1e-3)
    assert found.boxes[0] == pytest.approx(box)


@pytest.mark.parametrize(
    ("options", "size", "words"),
    [
        ({"task": "pose"}, 0, "the task 'pose'"),
        ({"names": None}, 0, "lacks Ultralytics' class names"),
        ({"head": "RTDETRDecoder"}, 0, "is an RT-DETR"),
        ({"shape": (4, 3, 64, 64)}, 0, "batch=1"),
        ({}, 96, "only size 64"),
        ({}, -1, "32 to 2048"),
        ({}, 0, "does not fit its 2 classes"),
    ],
)
def test_an_unusable_export_is_refused_with_the_reason(tmp_path, options, size, words):
    with pytest.raises(TectumError, match=words):
        open_detector(constant_export(tmp_path / "a.onnx", np.ones((9, 21)), **options), size)(WIDE)


def test_quick_depends_on_weights_and_input():
    nano, small = 10_700_000, 38_000_000
    assert is_quick(nano, 640**2) and is_quick(small, 320**2)
    assert not is_quick(small, 640**2) and not is_quick(nano, 1280**2)
