"""What a detector was trained on: a page to look at, and a data set to take away."""

import math
from pathlib import Path

import cv2

from tectum.errors import TectumError
from tectum.io.labels.coco import write_coco
from tectum.io.output_folder import OutputFolder
from tectum.io.results import REPORT_FILE
from tectum.records import Array
from tectum.report.digest import jpeg
from tectum.report.page import template
from tectum.vision.detection.examples import Example
from tectum.workflows.train.fitting import spread
from tectum.workflows.train.trainer import Training

SHOWN = 6
LEARNT, IGNORED = (80, 220, 60), (40, 200, 240)


def claim_folder(out: Path) -> OutputFolder:
    """Refuse now, and not after minutes of work, to write over a data set or a run."""
    out.mkdir(parents=True, exist_ok=True)
    for data in (out / "annotations.json", out / "images"):  # it may be what is trained on
        if data.exists():
            raise TectumError(f"{data} exists already; remove it, or give --out a new folder")
    return OutputFolder(out, "training", REPORT_FILE)


def write_training(training: Training, title: str, out: OutputFolder) -> Path:
    """Gives the path of the page."""
    plan, samples = training.plan, training.samples
    rounds = [
        {
            "this": this,
            "boxes": sum(len(x.boxes) for x in this.examples.values()),
            "pictures": {
                samples[n].index: jpeg(_marked(this.examples[n]), 640)
                for n in spread(sorted(this.examples), SHOWN)
            },
        }
        for this in training.rounds
    ]
    page = template("training.html").render(
        title=title, training=training, rounds=rounds, isnan=math.isnan
    )
    last = next((x for x in reversed(training.rounds) if x.kept), training.rounds[0])
    with out.replacing() as scratch:
        (scratch / REPORT_FILE).write_text(page, encoding="utf-8", errors="replace")
        if plan.teacher != "labels" or last is not training.rounds[0]:
            examples = {samples[n].index: x for n, x in last.examples.items()}
            about = f"Model-labelled by Tectum; teacher: {plan.teacher}"
            write_coco(scratch, plan.label, examples, about)
    return out.path / REPORT_FILE


def _marked(example: Example) -> Array:
    picture = example.image.copy()
    for boxes, colour in ((example.ignored, IGNORED), (example.boxes, LEARNT)):
        for low, high in boxes.clip(-1e4, 1e4).round().astype(int).reshape(-1, 2, 2).tolist():
            cv2.rectangle(picture, low, high, colour, 2)
    return picture
