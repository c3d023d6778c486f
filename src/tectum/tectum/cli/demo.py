"""`tectum demo`."""

import tempfile
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from tectum._util.process import prepare_for_frames
from tectum.cli.run import conclude
from tectum.cli.terminal import progress, stop_request

if TYPE_CHECKING:
    from tectum.io.sources import Source
    from tectum.pipeline.runner import Pipeline
    from tectum.records import Capture

FRAMES, DEPTH_FAILS_AT = 240, 160


def demo(
    out: Annotated[Path, Option(metavar="DIR", help="For the report and results.")] = Path(
        "out/demo"
    ),
    hands: Annotated[bool, Option("--hands", help="Teach and spot hand signs instead.")] = False,
) -> None:
    """Simulate two objects, learn their distance from depth, then go on without depth."""
    (_hands if hands else _objects)(out)


def _show(pipeline: "Pipeline", source: "Source", captures: Iterable["Capture"], out: Path) -> None:
    from tectum.workflows.run import RunOptions, run_pipeline

    prepare_for_frames()
    options, span = RunOptions(video=out / "demo.mp4"), range(len(source))
    with stop_request() as stop:
        summary = run_pipeline(pipeline, source, captures, span, out, options, progress, stop)
    conclude(summary, out)


def _hands(out: Path) -> None:
    from tectum.pipeline.runner import Pipeline
    from tectum.simulate.hand import HandSimulation

    with tempfile.TemporaryDirectory() as memory:
        teach_simulated_signs(Path(memory))
        print("A simulated person taught ten postures and four gestures, and now makes them anew.")
        source = HandSimulation(person=3)
        _show(Pipeline("hands", memory), source, source.captures(), out)


def teach_simulated_signs(memory: Path, person: int = 3) -> None:
    from tectum.simulate.hand import GESTURES, POSTURES, HandSimulation
    from tectum.workflows.teach_hands import HandTeacher

    teacher = HandTeacher(memory)
    for sign, take in product((*POSTURES, *GESTURES), range(1, 5)):
        captures = HandSimulation((sign,), person, take).captures(0, HandSimulation.SHOWN)
        moving = sign in GESTURES
        teacher.teach(sign, teacher.watch(captures, gesture=moving)[::4])


def _objects(out: Path) -> None:
    from tectum.evaluate.scores import Scores
    from tectum.io.labels.boxes import Annotation
    from tectum.io.results import read_objects
    from tectum.pipeline.config import Config
    from tectum.pipeline.runner import Pipeline
    from tectum.simulate.scenes import Simulation

    simulation, truths = Simulation("two_objects", FRAMES), []

    def captures() -> Iterator["Capture"]:
        for index in range(FRAMES):
            capture, truth = simulation.observe(index)
            truths.append([Annotation(found) for found in truth.objects])
            yield capture if index < DEPTH_FAILS_AT else replace(capture, depth=None)

    with tempfile.TemporaryDirectory() as memory:
        # The classic cues and no categories, so that the demo downloads nothing.
        config = Config.load(
            overrides={"recognizer.cues": ("colour", "sift", "size"), "categories.model": "none"}
        )
        pipeline = Pipeline(config, memory)
        first = pipeline.process(simulation.observe(0)[0])
        for label, found in zip(
            ("can", "carton"), sorted(first.objects, key=lambda x: x.box), strict=True
        ):
            pipeline.teach(label, first.frame, found)
        print(f"Taught a can and a carton from one view. Depth fails at frame {DEPTH_FAILS_AT}.")
        _show(pipeline, simulation, captures(), out)
    scores = Scores()
    for index, objects in read_objects(out):
        if index >= DEPTH_FAILS_AT:
            scores.add(objects, truths[index])
    summary = scores.summary()
    centimetres = 100 * (summary["learned_rmse"] or float("nan"))
    print(
        f"Without depth, {summary['learned_count']} of {summary['true_boxes']} sightings had a "
        f"learnt distance, {centimetres:.1f} cm from the truth (RMSE)."
    )
