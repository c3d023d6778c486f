"""The files that a run adds to with each frame."""

from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

from tectum.errors import TectumError
from tectum.io import results
from tectum.io.drawing import annotated, hands_picture
from tectum.io.sources import Source
from tectum.io.video import write_video
from tectum.pipeline import Pipeline, Result
from tectum.records import Array, NeuralMap
from tectum.stages.base import OBJECTS
from tectum.stages.hands import HANDS
from tectum.writing import whole

Writer = Callable[[int, str | None, Result], object]
"""Takes a frame's number, name and result."""


def open_writers(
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
    if HANDS in pipeline.outputs:
        add_hands = open_lines(results.HANDS_FILE)
        writers.append(lambda i, _, x: add_hands(results.hands_line(i, x.records[HANDS.name])))
    if OBJECTS in pipeline.outputs:
        add_objects = open_lines(results.OBJECTS_FILE)
        writers.append(
            lambda i, name, x: add_objects(results.objects_line(i, name, x.records[OBJECTS.name]))
        )
    added = [stage for stage in pipeline.stages if stage.name != stage.kind or not stage.standard]
    if any(topic.record is NeuralMap for stage in added for topic in stage.writes):
        add_maps = open_lines(results.MAPS_FILE)
        writers.append(lambda i, _, x: add_maps(results.maps_line(i, x.header, x.records)))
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
            if t in (OBJECTS, HANDS) or t.record is NeuralMap
        ]
        add_records = files.enter_context(write_results_bag(bag, kept))
        writers.append(lambda _, __, x: add_records(x.header, x.records))
    return writers


def _picture(result: Result) -> Array | None:
    if OBJECTS.name in result.records:
        return annotated(result.frame, result.objects)
    return hands_picture(result.frame, result.records[HANDS.name])
