"""`tectum demo`."""

import tempfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Exit, Option

from tectum.cli.terminal import INTERRUPTED

if TYPE_CHECKING:
    from tectum.records import Capture

FRAMES, DEPTH_FAILS_AT = 240, 160


def demo(
    out: Annotated[Path, Option(metavar="DIR", help="For the report and results.")] = Path(
        "out/demo"
    ),
) -> None:
    """Simulate two objects, learn their distance from depth, then go on without depth."""
    from tectum.cli.runner import run_pipeline
    from tectum.config import Config
    from tectum.evaluate.scores import Scores
    from tectum.io.boxes import Annotation
    from tectum.io.results import read_objects
    from tectum.pipeline import Pipeline
    from tectum.simulate.scenes import Simulation

    simulation, truths = Simulation("two_objects", FRAMES), []

    def captures() -> Iterator["Capture"]:
        for index in range(FRAMES):
            capture, truth = simulation.observe(index)
            truths.append([Annotation(found) for found in truth.objects])
            yield capture if index < DEPTH_FAILS_AT else replace(capture, depth=None)

    with tempfile.TemporaryDirectory() as memory:
        # The classic cues, so that the demo downloads nothing.
        config = Config.load(overrides={"recognizer.cues": ("colour", "sift", "size")})
        pipeline = Pipeline(config, memory)
        first = pipeline.process(simulation.observe(0)[0])
        for label, found in zip(
            ("can", "carton"), sorted(first.objects, key=lambda x: x.box), strict=True
        ):
            pipeline.teach(label, first.frame, found)
        print(f"Taught a can and a carton from one view. Depth fails at frame {DEPTH_FAILS_AT}.")
        if not run_pipeline(pipeline, simulation, captures(), range(FRAMES), out, out / "demo.mp4"):
            raise Exit(INTERRUPTED)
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
