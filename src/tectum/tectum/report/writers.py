"""The files that a run adds to with each frame."""

from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any

from tectum.errors import TectumError
from tectum.io import results
from tectum.io.drawing import annotated, hands_picture
from tectum.io.sources import Source
from tectum.io.video import write_video
from tectum.pipeline.runner import Pipeline, Result
from tectum.records import Array, NeuralMap
from tectum.records.base import package_of
from tectum.stages.base import OBJECTS, Topic
from tectum.stages.hands import HANDS

Writer = Callable[[int, str | None, Result], object]
"""Takes a frame's number, name and result."""


def line_formats(pipeline: Pipeline) -> dict[str, Callable[[int, str | None, Result], str]]:
    """The files with a line for each frame, by name."""
    formats: dict[str, Callable[[int, str | None, Result], str]] = {}
    if HANDS in pipeline.outputs:
        formats[results.HANDS_FILE] = lambda i, _, x: results.hands_line(i, x[HANDS])
    if OBJECTS in pipeline.outputs:
        formats[results.OBJECTS_FILE] = lambda i, name, x: results.objects_line(i, name, x[OBJECTS])
    added = [stage for stage in pipeline.stages if stage.name != stage.kind or not stage.standard]
    if any(topic.record is NeuralMap for stage in added for topic in stage.writes):
        formats[results.MAPS_FILE] = lambda i, _, x: results.maps_line(i, x.header, x.records)
    for topic in filter(_is_foreign, pipeline.outputs):
        formats[topic.name.replace("/", "-") + ".jsonl"] = partial(_record_line, topic)
    return formats


def _is_foreign(topic: Topic[Any]) -> bool:
    return package_of(topic.record) != "tectum"


def _record_line(topic: Topic[Any], index: int, _: str | None, result: Result) -> str:
    return results.record_line(index, result[topic])


def open_writers(
    files: ExitStack,
    pipeline: Pipeline,
    source: Source,
    out: Path,
    video: Path | None,
    bag: Path | None,
) -> list[Writer]:
    def line_writer(name: str, line: Callable[[int, str | None, Result], str]) -> Writer:
        file = files.enter_context((out / name).open("w", encoding="utf-8"))
        return lambda *frame: file.write(line(*frame))

    writers = [line_writer(name, line) for name, line in line_formats(pipeline).items()]
    if video:
        if pipeline.signals:
            raise TectumError("signals make no video; leave --video out")
        if video.exists() and source.path.exists() and video.samefile(source.path):
            raise TectumError(f"--video would overwrite the recording {video}; name another file")
        add_picture = files.enter_context(write_video(video, source.rate))
        writers.append(lambda _, __, x: add_picture(_picture(x)))
    if bag:
        from tectum.io.ros.result_bag import write_results_bag  # slow to import

        kept = [
            (t.name, t.record)
            for t in pipeline.outputs
            if t in (OBJECTS, HANDS) or t.record is NeuralMap or _is_foreign(t)
        ]
        add_records = files.enter_context(write_results_bag(bag, kept))
        writers.append(lambda _, __, x: add_records(x.header, x.records))
    return writers


def _picture(result: Result) -> Array | None:
    if OBJECTS.name in result.records:
        return annotated(result.frame, result.objects)
    return hands_picture(result.frame, result[HANDS])
