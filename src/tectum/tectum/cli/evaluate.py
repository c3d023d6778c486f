"""`tectum evaluate`."""

import json
import logging
from pathlib import Path
from typing import Annotated

from typer import Argument

from tectum.cli import options
from tectum.cli.terminal import print_table

log = logging.getLogger(__name__)


def evaluate(
    run_dir: Annotated[Path, Argument(metavar="RUN_DIR", help="The --out folder of a run.")],
    source: options.SourcePath,
    sequence: options.Sequence = None,
) -> None:
    """Score a run against the recording's true boxes, and write evaluation.json."""
    from tectum.evaluate.scores import Scores
    from tectum.io.results import EVALUATION_FILE, read_objects, read_summary
    from tectum.writing import whole

    run = read_summary(run_dir)
    recording = options.open_recording(source, sequence or run.get("sequence"))
    if run.get("source", recording.name) != recording.name:
        log.warning("the run was made on '%s', not on '%s'", run["source"], recording.name)
    truth, scores = recording.annotations(), Scores()
    for frame, objects in read_objects(run_dir):
        scores.add(objects, truth.get(frame, []))
    summary = scores.summary()
    with whole(run_dir / EVALUATION_FILE) as scratch:
        scratch.write_text(json.dumps(summary, indent=2) + "\n")
    print_table((name, "-" if x is None else str(round(x, 4))) for name, x in summary.items())
