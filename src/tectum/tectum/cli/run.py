"""`tectum run`."""

import logging
from collections.abc import Iterable
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Annotated

from typer import Exit, Option

from tectum.cli import options
from tectum.cli.terminal import INTERRUPTED


def run(
    source: options.SourcePath,
    out: Annotated[
        Path, Option(metavar="DIR", help="For objects.jsonl, summary.json, report.html.")
    ],
    profile: options.Profile = None,
    config: options.ConfigFile = None,
    assignments: options.Assignments = None,
    memory: options.MemoryFolder = None,
    remember: Annotated[bool, Option("--remember", help="Save what is learnt.")] = False,
    frozen: Annotated[bool, Option("--frozen", help="Learn nothing.")] = False,
    frames: options.Frames = ":",
    sequence: options.Sequence = None,
    stills: options.Stills = False,
    no_depth: Annotated[bool, Option("--no-depth", help="Ignore all measured depth.")] = False,
    topic: options.Topics = None,
    calibration: options.Calibrations = None,
    target_frame: Annotated[
        str | None, Option(metavar="NAME", help="The TF frame of the 3D results.")
    ] = None,
    detections: options.Detections = None,
    min_score: Annotated[
        float | None,
        Option(
            metavar="P",
            help="Leave out objects that score less. [default: each detector's threshold]",
        ),
    ] = None,
    video: Annotated[Path | None, Option(metavar="FILE", help="Write annotated video.")] = None,
    bag: Annotated[Path | None, Option(metavar="DIR", help="Write the result topics.")] = None,
) -> None:
    """Find, track and measure the objects in a recording."""
    from tectum.cli.runner import run_pipeline
    from tectum.config import Config, parse_assignments
    from tectum.pipeline import Pipeline
    from tectum.records import Capture, Readings

    recording = options.open_recording(
        source, sequence, topic, calibration, detections, target_frame
    )
    flags = {
        "camera.stills": True if stills or recording.stills else None,
        "depth.source": "none" if no_depth else None,
        "detector.source": "given" if detections else None,
        "locator.min_score": min_score,
    }
    overrides = parse_assignments(assignments or ())
    overrides |= {name: value for name, value in flags.items() if value is not None}
    settings = Config.load(
        profile, config, overrides, fallback_profile=recording.profile, frozen=frozen
    )
    pipeline = Pipeline(settings, memory)
    if frozen and memory and not pipeline.memory.folder.exists():
        logging.warning("the memory %s does not exist, so nothing is known", memory)
    if remember:
        pipeline.claim_memory()
    captures: Iterable[Capture | Readings]
    if signals := pipeline.signals:
        count, readings = recording.readings(signals)
        span = options.frame_span(frames, count)
        captures = islice(readings, span.start, span.stop)
    else:
        span = options.frame_span(frames, len(recording))
        recording.options = replace(recording.options, links=pipeline.links)
        captures = recording.captures(span.start, span.stop)
    finished = run_pipeline(pipeline, recording, captures, span, out, video, bag, remember=remember)
    if not finished:
        raise Exit(INTERRUPTED)
