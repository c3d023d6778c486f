"""The default detector on 50 images of COCO val2017, beside transformers' DETR."""

import contextlib
import io
import sys
import time
from dataclasses import replace
from functools import cache

import cv2
import numpy as np
import psutil
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval
from scipy.special import logit
from sklearn.linear_model import LogisticRegression

from common import DATA, ROOT, report, scratch, seconds
from tectum.models.description import DEFAULT_DETECTOR, DETR, PlattScaling
from tectum.models.detectors import open_detector
from tectum.models.detr import Detr
from tectum.models.preprocessing import MOST_ZOOM
from tectum.models.process import ModelProcess

COCO_FOLDER = DATA / "scenes/coco"


@cache
def truth():
    with contextlib.redirect_stdout(io.StringIO()):
        return COCO(COCO_FOLDER / "annotations/instances_val2017.json")


def images():
    """Each image's file name and pixels, in the order of the names."""
    for name in sorted(entry["file_name"] for entry in truth().imgs.values()):
        yield name, cv2.imread(str(COCO_FOLDER / "val2017" / name))


def evaluated(found):
    """pycocotools' matches at IoU 0.5. `found` gives boxes, labels and scores by file name."""
    numbers = {entry["file_name"]: entry["id"] for entry in truth().imgs.values()}
    classes = {entry["name"]: entry["id"] for entry in truth().cats.values()}
    results = [
        {
            "image_id": numbers[name],
            "category_id": classes[label],
            "bbox": [*box[:2], *np.subtract(box[2:], box[:2])],
            "score": float(score),
        }
        for name, (boxes, labels, scores) in found.items()
        for box, label, score in zip(boxes, labels, scores, strict=True)
        if label in classes
    ]
    with contextlib.redirect_stdout(io.StringIO()):
        evaluation = COCOeval(truth(), truth().loadRes(results), "bbox")
        evaluation.params.imgIds = [numbers[name] for name in found]
        evaluation.params.iouThrs = np.array([0.5])
        evaluation.params.areaRng, evaluation.params.areaRngLbl = [[0, 1e10]], ["all"]
        evaluation.evaluate()
        evaluation.accumulate()
    return evaluation


def average_precision(found):
    """At IoU 0.5, in percent, averaged over the classes."""
    precision = evaluated(found).eval["precision"][..., -1]
    return 100 * precision[precision >= 0].mean()


def reference_detector(size=DETR.size, most_zoom=MOST_ZOOM):
    import torch

    sys.path.append(str(ROOT / "tests"))
    from models.reference_detr import ReferenceDetr, save_reference

    torch.set_num_threads(1)
    return ReferenceDetr(save_reference(scratch()), size, most_zoom)


def reference_average_precision(size=DETR.size, most_zoom=MOST_ZOOM):
    """Of transformers' DETR with this short side, and by default Tectum's limit on enlarging."""
    detector = reference_detector(size, most_zoom)
    return average_precision({name: detector(image) for name, image in images()})


@cache
def uncalibrated(size=DETR.size):
    detector = Detr(DEFAULT_DETECTOR, size)
    detector.description = replace(detector.description, calibration=None)
    found = {name: detector(image) for name, image in images()}
    return {name: (x.boxes, x.labels, x.scores) for name, x in found.items()}


def outcomes(found):
    """Each detection's score and whether it is right, and the number of true objects."""
    matches = [entry for entry in evaluated(found).evalImgs if entry]
    scores = np.concatenate([entry["dtScores"] for entry in matches])
    right = np.concatenate([entry["dtMatches"][0] > 0 for entry in matches])
    counted = np.concatenate([entry["dtIgnore"][0] == 0 for entry in matches])
    true = sum(np.count_nonzero(entry["gtIgnore"] == 0) for entry in matches)
    return scores[counted], right[counted], true


def calibration_error(scores, right):
    """Expected calibration error, in ten bins of equal width."""
    bins = np.minimum(scores * 10, 9).astype(int)
    return np.abs(np.bincount(bins, scores - right)).sum() / len(scores)


def coco():
    """AP at IoU 0.5 with a short side of 480, by pycocotools."""
    detector = open_detector(DEFAULT_DETECTOR)
    found = {name: detector(image) for name, image in images()}
    own = average_precision({name: (x.boxes, x.labels, x.scores) for name, x in found.items()})
    report("Tectum's DETR", f"{own:.1f}")
    report("transformers' DETR", f"{reference_average_precision():.1f}")
    unlimited = reference_average_precision(most_zoom=np.inf)
    report("transformers' DETR, enlarging small images without limit", f"{unlimited:.1f}")


def sizes():
    """AP at IoU 0.5, and processor time for 640 x 480 on one thread, at other short sides."""
    for size in (320, 640):
        milliseconds = frame_milliseconds(open_detector(DEFAULT_DETECTOR, size))
        report(
            f"Size {size}", f"{average_precision(uncalibrated(size)):.1f}, {milliseconds:.0f} ms"
        )


def calibration():
    """Platt scaling is fitted on every third image. The built-in one is scored on the others."""
    found = uncalibrated()
    fitting = {name: found[name] for name in list(found)[::3]}
    scores, right, _ = outcomes(fitting)
    line = LogisticRegression(C=np.inf).fit(logit(scores.clip(max=1 - 1e-7))[:, None], right)
    fitted = PlattScaling(round(line.coef_.item(), 2), round(line.intercept_.item(), 2))
    report(f"Fitted on {len(fitting)} images", f"{fitted}; built in is {DETR.calibration}")
    raw, right, true = outcomes({name: x for name, x in found.items() if name not in fitting})
    for what, scores in (("Raw", raw), ("Calibrated", DETR.calibration.apply(raw))):
        believed = right[scores >= DETR.threshold]
        report(
            f"{what}, {len(scores)} detections",
            f"calibration error {calibration_error(scores, right):.3f}, "
            f"Brier score {np.mean((scores - right) ** 2):.3f}; from {DETR.threshold}: "
            f"precision {believed.mean():.0%}, recall {believed.sum() / true:.0%}",
        )


def frame_milliseconds(detector, clock=time.process_time):
    frame, times = cv2.resize(next(images())[1], (640, 480)), []
    for _ in range(9):
        start = clock()
        detector(frame)
        times.append(clock() - start)
    return 1000 * np.median(times)


def speed():
    """Processor time for a frame of 640 x 480 on one thread; start and memory of the process."""
    process = ModelProcess(DEFAULT_DETECTOR)
    report("Start", f"{seconds(process.load):.1f} s")
    report("Tectum's DETR", f"{frame_milliseconds(process, lambda: process.cpu_seconds):.0f} ms")
    report("Its memory", f"{psutil.Process().children()[-1].memory_info().rss / 1e6:.0f} MB")
    process.close()
    report("transformers' DETR", f"{frame_milliseconds(reference_detector()):.0f} ms")


BENCHMARKS = [coco, sizes, calibration, speed]
