"""Runs on recordings: one, or many at once."""

import json
import logging
import re
import threading
import time
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path
from typing import Any

from tectum._util.progress import Progress, quietly
from tectum.errors import TectumError
from tectum.io import results
from tectum.io.output_folder import OutputFolder
from tectum.io.sources import Source, SourceOptions, frame_span, open_source
from tectum.pipeline.config import GIVEN_BOXES_SETTINGS, Config
from tectum.pipeline.runner import Pipeline, Result
from tectum.records import Capture, Readings
from tectum.report.digest import Digest
from tectum.report.writers import Writer, line_formats, open_writers
from tectum.stages.base import CAPTURE
from tectum.stages.recognizer import RecognizerStage

Summary = dict[str, Any]
"""What summary.json holds."""
log = logging.getLogger(__name__)


@dataclass(frozen=True)
class RunOptions:
    """The options of `tectum run`, whose help explains each. `overrides` are named STAGE.NAME."""

    profile: str | None = None
    config: Path | None = None
    overrides: Mapping[str, Any] = field(default_factory=dict)
    memory: str | Path | None = None
    remember: bool = False
    frozen: bool = False
    frames: str = ":"
    source: SourceOptions = field(default_factory=SourceOptions)
    video: Path | None = None
    bag: Path | None = None


def run(
    path: str | Path,
    out: str | Path,
    options: RunOptions | None = None,
    progress: Progress = quietly,
    stop: threading.Event | None = None,
) -> Summary:
    """Write a recording's results and report into `out`. Setting `stop` ends it early."""
    options = options or RunOptions()
    source = open_source(path, options.source)
    implied: dict[str, Any] = {"camera.stills": True} if source.stills else {}
    implied |= GIVEN_BOXES_SETTINGS if options.source.detections else {}
    config = Config.load(
        options.profile,
        options.config,
        {**implied, **options.overrides},
        fallback_profile=source.profile,
        frozen=options.frozen,
    )
    pipeline = Pipeline(config, options.memory)
    with closing(pipeline.memory):
        if options.frozen and options.memory and not pipeline.memory.folder.exists():
            log.warning("the memory %s does not exist, so nothing is known", options.memory)
        if options.remember:
            pipeline.claim_memory()
        inputs: Iterable[Capture | Readings]
        if signals := pipeline.signals:
            count, readings = source.readings(signals)
            span = frame_span(options.frames, count)
            inputs = islice(readings, span.start, span.stop)
        else:
            span = frame_span(options.frames, len(source))
            source.options = replace(source.options, links=pipeline.links)
            inputs = _with_something_to_see(source, span, bool(options.source.detections))
        return run_pipeline(pipeline, source, inputs, span, Path(out), options, progress, stop)


def run_many(
    paths: Sequence[str | Path], out: str | Path, options: RunOptions | None = None, jobs: int = -1
) -> dict[Path, Summary | TectumError]:
    """Each recording in a process and a folder of its own, on joblib's current backend.

    Gives each folder's summary, or its error: one bad recording does not end the others.
    """
    from joblib import Parallel, delayed

    options = options or RunOptions()
    if options.remember or options.video or options.bag:
        raise TectumError("--remember, --video and --bag are for one recording; run each by itself")
    sources = [Path(path).expanduser().resolve() for path in paths]
    names = Counter(path.name for path in sources)
    folders = [
        Path(out).absolute() / (path.name if names[path.name] == 1 else f"{path.name}-{number}")
        for number, path in enumerate(sources, start=1)
    ]
    tasks = (delayed(_attempt)(*pair, options) for pair in zip(sources, folders, strict=True))
    return dict(zip(folders, Parallel(jobs, batch_size=1)(tasks), strict=True))


def run_pipeline(
    pipeline: Pipeline,
    source: Source,
    inputs: Iterable[Capture | Readings],
    span: range,
    out: Path,
    options: RunOptions,
    progress: Progress = quietly,
    stop: threading.Event | None = None,
) -> Summary:
    """After a stop, as after a bad frame, the files hold the frames before it."""
    names = map(re.escape, (*line_formats(pipeline), results.SUMMARY_FILE, results.REPORT_FILE))
    folder = OutputFolder(out, "run", "|".join((*names, results.STRANGER_FILES)))
    digest, fault, stop, start = Digest(span), None, stop or threading.Event(), time.perf_counter()
    pipeline.scheduler.stop = stop
    with folder.replacing() as scratch:
        with ExitStack() as files:
            writers = open_writers(files, pipeline, source, scratch, options.video, options.bag)
            outcomes = files.enter_context(closing(pipeline.run(inputs)))
            try:
                _write_frames(progress(outcomes, len(span), "Running"), span, writers, digest, stop)
            except TectumError as error:
                if not digest.frames:
                    raise
                fault = TectumError(f"{error} ({out} holds the {digest.frames} frames before it)")
            if not digest.frames:
                raise TectumError(f"no frame of {source.path} could be read; check the recording")
        seconds = time.perf_counter() - start
        if options.remember:
            pipeline.save()
        for stage in (x for x in pipeline.stages if isinstance(x, RecognizerStage)):
            views = {x.id: stage.strangers.views(x.id) for x in digest.strangers[:12]}
            results.write_strangers(scratch, views)
        summary = _summary(pipeline, source, digest, seconds, not (stop.is_set() or fault))
        _write_report(summary, source, digest, scratch)
    if fault:
        raise fault
    return summary


def _write_frames(
    outcomes: Iterable[Result],
    span: range,
    writers: Sequence[Writer],
    digest: Digest,
    stop: threading.Event,
) -> None:
    for number, result in enumerate(outcomes, span.start):
        capture = result.records.get(CAPTURE.name)
        index, name = (capture.index, capture.name) if capture else (number, None)
        for write in writers:
            write(index, name, result)
        digest.add(index, result)
        if stop.is_set():
            break


def _summary(
    pipeline: Pipeline, source: Source, digest: Digest, seconds: float, complete: bool
) -> Summary:
    locator = pipeline.config.stages.get("locator")
    return {
        "source": source.name,
        "sequence": source.options.sequence,
        "profile": pipeline.config.profile,
        "min_score": locator and dict(locator.settings)["min_score"],
        "complete": complete,
        "frames": digest.frames,
        "frames_per_second": round(digest.frames / seconds, 1),
        "tracks": digest.tracks,
        "hand_events": digest.events.total(),
        "stage_ms": digest.stage_ms,
        "background_ms": {
            job: round(1000 * seconds / digest.frames, 3)
            for job, seconds in list(pipeline.scheduler.cpu_seconds.items())
        },
    }


def _with_something_to_see(source: Source, span: range, has_boxes: bool) -> Iterator[Capture]:
    for capture in source.captures(span.start, span.stop):
        if capture.image is None and capture.second is None and not has_boxes:
            raise TectumError(f"{source.path} has no images; add --detections FILE")
        yield capture


def _attempt(path: Path, out: Path, options: RunOptions) -> Summary | TectumError:
    try:
        return run(path, out, options)
    except TectumError as error:
        return error


def _write_report(summary: Summary, source: Source, digest: Digest, out: Path) -> None:
    from tectum.report.page import render_report  # Matplotlib must not delay the first frame

    facts = {"source": source.kind, "profile": summary["profile"]}
    for job, ms in summary["background_ms"].items():
        facts[f"{job}, in the background"] = f"{ms:.0f} ms of a core a frame"
    facts |= {} if summary["complete"] else {"run": "cut short"}
    texts = {
        results.SUMMARY_FILE: json.dumps(summary, indent=2) + "\n",
        results.REPORT_FILE: render_report(source.name, facts, digest),
    }
    for name, text in texts.items():
        (out / name).write_text(text, encoding="utf-8", errors="replace")
