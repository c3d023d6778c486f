"""Feeding a recording to a pipeline, and writing all that comes of it."""

import json
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from pathlib import Path

from tectum.cli.process import prepare_for_frames
from tectum.cli.terminal import progress, stop_request
from tectum.config import Config
from tectum.errors import TectumError
from tectum.io import results
from tectum.io.pictures import annotated
from tectum.io.sources import Source
from tectum.pipeline import Pipeline, Result
from tectum.records import Capture, NeuralMap, Readings
from tectum.report.digest import Digest
from tectum.stages.base import OBJECTS
from tectum.stages.recognizer import RecognizerStage
from tectum.writing import whole

Writer = Callable[[int, str | None, Result], object]
"""Takes a frame's number, name and result."""


def run_pipeline(
    pipeline: Pipeline,
    source: Source,
    inputs: Iterable[Capture | Readings],
    span: range,
    out: Path,
    video: Path | None = None,
    bag: Path | None = None,
    *,
    remember: bool = False,
) -> bool:
    """False if it was interrupted. Then, as after a bad frame, the files hold the frames before."""
    digest, fault = Digest(span), None
    prepare_for_frames()
    with stop_request() as stop:
        with ExitStack() as files:
            writers = _open_writers(files, pipeline, source, out, video, bag)
            try:
                for index, given in enumerate(progress(inputs, len(span), "Running"), span.start):
                    name = None
                    if isinstance(given, Capture):
                        index, name = given.index, given.name
                        if given.image is None and not source.options.detections:
                            raise TectumError(f"{source.path} has no images; add --detections FILE")
                    result = pipeline.process(given)
                    for write in writers:
                        write(index, name, result)
                    digest.add(index, result)
                    if stop.is_set():
                        break
            except TectumError as error:
                if not digest.frames:
                    raise
                fault = TectumError(f"{error} ({out} holds the {digest.frames} frames before it)")
            if not digest.frames:
                raise TectumError(f"no frame of {source.path} could be read; check the recording")
        if remember:
            pipeline.save()
        for stage in (x for x in pipeline.stages if isinstance(x, RecognizerStage)):
            results.write_strangers(
                out, {x.id: stage.strangers.views(x.id) for x in digest.strangers[:12]}
            )
        complete = not (stop.is_set() or fault)
        _summarise(digest, source, pipeline.config, out, complete)
    if fault:
        raise fault
    ending = "" if complete else " before the interruption"
    milliseconds = sum(digest.stage_ms.values())
    tracks = "" if pipeline.signals else f", {digest.tracks} tracks"
    print(f"{digest.frames} frames{ending}{tracks}, {milliseconds:.1f} ms a frame")
    print(f"Report: {out / results.REPORT_FILE}")
    return complete


def _open_writers(
    files: ExitStack,
    pipeline: Pipeline,
    source: Source,
    out: Path,
    video: Path | None,
    bag: Path | None,
) -> list[Writer]:
    def open_lines(name: str) -> Callable[[str], object]:
        scratch = files.enter_context(whole(out / name))
        return files.enter_context(scratch.open("w", encoding="utf-8")).write

    writers: list[Writer] = []
    if not pipeline.signals:
        add_objects = open_lines(results.OBJECTS_FILE)
        writers.append(
            lambda i, name, x: add_objects(results.objects_line(i, name, x.records[OBJECTS.name]))
        )
    if any(stage.name != stage.kind or not stage.standard for stage in pipeline.stages):
        add_maps = open_lines(results.MAPS_FILE)
        writers.append(lambda i, _, x: add_maps(results.maps_line(i, x.header, x.records)))
    if video:
        if pipeline.signals:
            raise TectumError("signals make no video; leave --video out")
        if video.exists() and source.path.exists() and video.samefile(source.path):
            raise TectumError(f"--video would overwrite the recording {video}; name another file")
        add_picture = files.enter_context(results.write_video(video, source.rate))
        writers.append(lambda _, __, x: add_picture(annotated(x.frame, x.objects)))
    if bag:
        kept = [
            (t.name, t.record) for t in pipeline.outputs if t == OBJECTS or t.record is NeuralMap
        ]
        add_records = files.enter_context(results.write_results_bag(bag, kept))
        writers.append(lambda _, __, x: add_records(x.header, x.records))
    return writers


def _summarise(digest: Digest, source: Source, config: Config, out: Path, complete: bool) -> None:
    from tectum.report.page import render_report  # Matplotlib must not delay the first frame

    title, profile, locator = source.name, config.profile, config.stages.get("locator")
    summary = {
        "source": title,
        "sequence": source.options.sequence,
        "profile": profile,
        "min_score": locator and dict(locator.settings)["min_score"],
        "complete": complete,
        "frames": digest.frames,
        "tracks": digest.tracks,
        "stage_ms": digest.stage_ms,
    }
    facts = {"source": source.kind, "profile": profile} | ({} if complete else {"run": "cut short"})
    for name in (results.EVALUATION_FILE, results.EVALUATION_PLOT):  # they scored an earlier run
        (out / name).unlink(missing_ok=True)
    texts = {
        results.SUMMARY_FILE: json.dumps(summary, indent=2) + "\n",
        results.REPORT_FILE: render_report(title, facts, digest),
    }
    for name, text in texts.items():
        with whole(out / name) as scratch:
            scratch.write_text(text, encoding="utf-8", errors="replace")
