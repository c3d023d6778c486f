"""`tectum train`."""

import math
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from tectum.cli import options
from tectum.cli.terminal import progress
from tectum.errors import TectumError, suggest

if TYPE_CHECKING:
    from tectum.workflows.train.cycle import Round


def train(
    source: options.SourcePath,
    label: Annotated[str, Option(metavar="NAME", help="The class to detect.")],
    teacher: Annotated[
        str,
        Option(
            metavar="WHO",
            help="labels, hog, detr, geometry, taught, self, or another detector's file or topic.",
        ),
    ] = "labels",
    memory: options.MemoryFolder = None,
    kind: Annotated[
        str | None,
        Option(metavar="conv|propre|hog", help="[default: that of the earlier one, or else conv]"),
    ] = None,
    rounds: Annotated[
        int | None,
        Option(metavar="N", help="After the first it teaches itself. [default: 3; for labels 1]"),
    ] = None,
    fresh: Annotated[bool, Option("--fresh", help="Do not go on from the earlier one.")] = False,
    effort: Annotated[float, Option(help="Times the usual amount of training.")] = 1.0,
    labels: Annotated[
        Path | None, Option(metavar="PATH", help="The labels, if not in their usual place.")
    ] = None,
    size: Annotated[
        str, Option(metavar="METRES", help="For geometry: HEIGHT, or LENGTH,WIDTH,HEIGHT.")
    ] = "",
    model: Annotated[
        str | None, Option(metavar="NAME|DIR", help="For detr. [default: facebook/detr-resnet-50]")
    ] = None,
    questions: Annotated[int, Option(metavar="N", help="Frames shown to hog or detr.")] = 80,
    out: Annotated[
        Path | None, Option(metavar="DIR", help="For a report, and the examples as a COCO set.")
    ] = None,
    frames: options.Frames = ":",
    sequence: options.Sequence = None,
    stills: options.Stills = False,
    topic: options.Topics = None,
    calibration: options.Calibrations = None,
    depth_scale: options.DepthScale = None,
    rate: options.Rate = None,
    profile: options.Profile = None,
    config: options.ConfigFile = None,
    assignments: options.Assignments = None,
) -> None:
    """Train a detector for one class, from labels or from an unlabelled recording."""
    from tectum._util.process import prepare_for_frames
    from tectum.io.sources import frame_span, open_source
    from tectum.pipeline.config import Config, parse_assignments
    from tectum.workflows.train.plan import DETR, TEACHERS, Plan
    from tectum.workflows.train.report import claim_folder, write_training
    from tectum.workflows.train.trainer import train

    try:
        extent = tuple(map(float, size.replace("x", " ").replace(",", " ").split()))
    except ValueError:
        raise TectumError(
            f"--size {size} is no size; write metres, such as 1.7 or 4,1.8,1.5"
        ) from None
    if teacher.lower() in TEACHERS:
        teacher = teacher.lower()
    elif teacher.isalpha() and teacher != "detections" and not Path(teacher).exists():
        raise TectumError(f"there is no teacher '{teacher}'; {suggest(teacher, TEACHERS)}")
    plan = Plan(
        label,
        teacher,
        kind and kind.lower(),
        labels,
        extent,
        rounds,
        effort,
        fresh,
        model or DETR,
        questions,
    )
    reading = options.source_options(
        sequence, topic, calibration, plan.detections, depth_scale, rate
    )
    recording = open_source(source, reading)
    recording.stills |= stills
    overrides = parse_assignments(assignments or ())
    settings = Config.load(profile, config, overrides, fallback_profile=recording.profile)
    folder = claim_folder(out) if out else None
    prepare_for_frames()
    span = frame_span(frames, len(recording))
    training = train(recording, plan, memory, settings, span, progress, _announce)
    detector = training.detector
    if training.saved:
        facing = ", and tells which way one faces" if detector.facing else ""
        print(f"Saved the {detector.head.kind} detector of '{detector.label}'.")
        print(f"It reports scores from {detector.threshold:.2f}{facing}.")
    else:
        print(
            f"No round was an improvement, so the detector of '{detector.label}' stays as it was."
        )
    if folder:
        print(f"Report: {write_training(training, recording.name, folder)}")


def _announce(number: int, this: "Round") -> None:
    boxes = sum(len(x.boxes) for x in this.examples.values())
    line = f"Round {number}: {boxes} boxes in {len(this.examples)} frames"
    line += f" ({this.recovered} found only by context and tracks)" if this.recovered else ""
    if math.isnan(this.score):
        print(f"{line}; too few frames to hold any back for validation", flush=True)
    else:
        verdict = (
            ""
            if math.isnan(this.to_beat)
            else f" against {this.to_beat:.1f}, {'kept' if this.kept else 'dropped'}"
        )
        print(f"{line}; validation AP {this.score:.1f}{verdict}", flush=True)
