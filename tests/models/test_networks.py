"""The built-in networks against their references, and the detectors of transformers."""

import json
import sys

import cv2
import numpy as np
import pytest
import torch
from safetensors.numpy import load_file, save_file

from models.reference_detr import ReferenceDetr, save_reference
from tectum.errors import TectumError
from tectum.models.description import DEFAULT_DETECTOR, DEFAULT_MODEL, DETR
from tectum.models.detectors import open_detector
from tectum.models.detr import Detr
from tectum.models.fetching import model_config, model_file
from tectum.models.preprocessing import zoom_for
from tectum.models.runtime import CPU, network_graph, open_session

SIZE = 230
"""The kitchen's own, so that no resizing tells two detectors apart. 32 does not divide it."""


@pytest.fixture(scope="module")
def kitchen(data):
    return cv2.imread(str(data / "scenes/coco/val2017/000000037777.jpg"))


@pytest.fixture(scope="module")
def detr():
    return Detr(DEFAULT_DETECTOR, SIZE)


@pytest.fixture(scope="module")
def reference(tmp_path_factory):
    return save_reference(tmp_path_factory.mktemp("reference"))


@pytest.fixture
def tiny(tmp_path):
    from transformers import YolosConfig, YolosForObjectDetection, YolosImageProcessorPil

    config = YolosConfig(
        hidden_size=16,
        intermediate_size=16,
        num_hidden_layers=1,
        num_attention_heads=2,
        num_detection_tokens=3,
        image_size=[64, 96],
        id2label={0: "Cup", 1: "Fork"},
    )
    network = YolosForObjectDetection(config)
    heads = network.class_labels_classifier, network.bbox_predictor
    for head, answer in zip(heads, ([0.1, 0.7, 0.2], [0.5, 0.25, 0.5, 0.25]), strict=True):
        head.layers[-1].weight.data.zero_()
        inverse = torch.log if head is heads[0] else torch.logit
        head.layers[-1].bias.data = inverse(torch.tensor(answer))
    network.save_pretrained(tmp_path)
    YolosImageProcessorPil(size={"shortest_edge": 64, "longest_edge": 96}).save_pretrained(tmp_path)
    return tmp_path


def test_mobilenet_gives_what_timm_gives():
    """The figures are from `forward_features` of timm 1.1.0 on this input."""
    image = np.sin(np.arange(3 * 64 * 96) ** 1.3 / 50).reshape(1, 3, 64, 96).astype("f4")
    session = open_session(network_graph(DEFAULT_MODEL, ["last"]), CPU)
    (features,) = session.run(None, {"image": image})
    peaks = [8.4216, 8.168, 9.463, 5.9561, 3.9146, 15.3142, 11.6452, 10.2129]
    means = [0.4299, 0.24041, 0.31987, 0.27177, 0.20947, 0.21399]
    assert features.reshape(8, -1).max(axis=1) == pytest.approx(peaks, abs=1e-3)
    assert features[0, :288].mean(axis=0).ravel() == pytest.approx(means, abs=1e-4)


def test_detr_gives_what_transformers_gives(detr, reference, kitchen):
    boxes, labels, scores = ReferenceDetr(reference, SIZE)(kitchen)
    own_boxes, probabilities = detr.queries(kitchen)
    assert own_boxes == pytest.approx(boxes, abs=0.1)
    assert probabilities.max(axis=1) == pytest.approx(scores, abs=1e-3)
    assert [DETR.classes[n] for n in probabilities.argmax(axis=1)] == labels


def test_transformers_detr_differs_only_by_calibration(detr, reference, kitchen):
    own, other = detr(kitchen), open_detector(str(reference), SIZE)(kitchen)
    assert own.labels[:5] == other.labels[:5] and "oven" in own.labels[:5]
    assert own.boxes[:5] == pytest.approx(other.boxes[:5], abs=0.1)
    assert own.scores[:5] == pytest.approx(DETR.calibration.apply(other.scores[:5]), abs=1e-3)
    assert (own.scores[:5] < other.scores[:5]).all()


def test_boxes_are_in_the_pixels_of_the_given_image(detr, kitchen):
    small, large = detr(kitchen), detr(kitchen.repeat(3, axis=0).repeat(3, axis=1))
    assert large.boxes[:5] == pytest.approx(3 * small.boxes[:5], abs=0.1)
    assert detr(kitchen[:1, :1]).boxes.max(initial=0) <= 1


@pytest.mark.parametrize(
    ("shape", "size", "long_side"),
    [
        ((1080, 1920), 480, 853),
        ((375, 1242), 480, 1000),
        ((375, 1242), 800, 1333),
        ((9, 9), 480, 18),
    ],
)
def test_the_input_size_is_limited(shape, size, long_side):
    assert round(zoom_for(np.empty(shape), size) * shape[1]) == long_side


def test_a_fetched_folder_is_the_calibrated_model(tectum, tmp_path, monkeypatch):
    tectum("models", "fetch", "--no-detr", "--out", tmp_path)
    assert not (tmp_path / "detr").exists()
    tectum("models", "fetch", "--out", tmp_path)
    for module in ("huggingface_hub", "torch", "transformers"):
        monkeypatch.setitem(sys.modules, module, None)
    description = open_detector(str(tmp_path)).description
    assert description.calibration == DETR.calibration and len(description.classes) == 80


def test_other_detr_weights_have_their_own_classes_and_no_calibration(tmp_path):
    weights = load_file(model_file(DEFAULT_DETECTOR))
    for name in ("class_labels_classifier.weight", "class_labels_classifier.bias"):
        weights[name] = weights[name][[47, 91]]
    save_file(weights, tmp_path / "model.safetensors")
    config = model_config(DEFAULT_DETECTOR) | {"id2label": {"0": "Beaker"}}
    (tmp_path / "config.json").write_text(json.dumps(config))
    description = open_detector(str(tmp_path)).description
    assert description.classes == ("beaker",) and description.calibration is None


def test_another_transformers_detector_is_decoded(tiny):
    detector = open_detector(str(tiny))
    found = detector(np.zeros((200, 400, 3), np.uint8))
    assert found.labels == ("fork",) and found.scores == pytest.approx([0.7])
    assert found.boxes[0] == pytest.approx([100, 25, 300, 75], abs=0.01)
    assert detector.description.size == 64 and detector.description.quick
    with pytest.raises(TectumError, match="give 8-bit BGR"):
        detector(np.zeros((200, 400), np.uint8))


def test_what_a_transformers_detector_lacks_is_named(tiny, monkeypatch):
    def refusal(**options):
        with pytest.raises(TectumError) as error:
            open_detector(str(tiny), **options)
        return str(error.value)

    assert "cannot use OpenVINO" in refusal(providers=["OpenVINOExecutionProvider"])
    weights = load_file(tiny / "model.safetensors")
    del weights["bbox_predictor.layers.0.bias"]
    save_file(weights, tiny / "model.safetensors", {"format": "pt"})
    assert "lacks weights, such as bbox_predictor" in refusal()
    (tiny / "preprocessor_config.json").unlink()
    assert "its image processor" in refusal()
    (tiny / "config.json").write_text('{"model_type": "bert"}')
    assert "is of type 'bert'" in refusal()
    monkeypatch.setitem(sys.modules, "transformers", None)
    assert "the extra 'transformers'" in refusal()


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("absent.onnx", "does not exist"),
        ("broken.onnx", "no usable image network"),
        ("yolo11n.pt", "yolo export format=onnx"),
        ("", "config.json does not exist"),
    ],
)
def test_a_wrong_file_is_named(tmp_path, name, words):
    (tmp_path / "broken.onnx").write_text("no network")
    with pytest.raises(TectumError, match=words):
        open_detector(str(tmp_path / name))
