"""`tectum evaluate`."""

import json
import logging
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from tectum.cli import options
from tectum.cli.terminal import print_table

log = logging.getLogger(__name__)


def evaluate(
    run_dir: Annotated[Path, Argument(metavar="RUN_DIR", help="The --out folder of a run.")],
    source: options.SourcePath,
    sequence: options.Sequence = None,
    against: Annotated[
        Path | None, Option(metavar="RUN_DIR", help="Another run, to plot beside this one.")
    ] = None,
) -> None:
    """Score a run against the recording's true boxes, and write evaluation.json and .png."""
    from tectum.evaluate.classes import rankings
    from tectum.evaluate.scores import Scores
    from tectum.io.output_folder import OutputFolder
    from tectum.io.results import EVALUATION_FILE, EVALUATION_PLOT, read_objects, read_summary
    from tectum.io.sources import open_source
    from tectum.records import Object
    from tectum.report.charts import roc_chart

    run = read_summary(run_dir)
    reading = options.source_options(sequence or run.get("sequence"))
    recording = open_source(source, reading)
    if run.get("source", recording.name) != recording.name:
        log.warning("the run was made on '%s', not on '%s'", run["source"], recording.name)
    truth, scores = recording.annotations(), Scores()

    def labelled(folder: Path) -> list[tuple[int, list[Object]]]:
        """In a video a frame without boxes shows nothing; a still without any was not labelled."""
        return [x for x in read_objects(folder) if x[0] in truth or not recording.stills]

    frames = labelled(run_dir)
    if (skipped := run.get("frames", 0) - len(frames)) > 0:
        log.warning("%d frames have no labels, and are not scored", skipped)
    for frame, objects in frames:
        scores.add(objects, truth.get(frame, []))
    summary = scores.summary()
    runs = {str(x): rankings(labelled(x), truth) for x in (run_dir, against) if x}
    for label, ranking in runs[str(run_dir)].items():
        summary[f"ap {label}"] = ranking.average_precision()
        summary[f"miss_rate {label}"] = ranking.miss_rate()
    if runs[str(run_dir)] and run.get("min_score") != 0:
        log.warning(
            "boxes under the threshold were not written, so AP is low; run with --min-score 0"
        )
    with OutputFolder(run_dir, "run", f"{EVALUATION_FILE}|{EVALUATION_PLOT}").adding() as scratch:
        (scratch / EVALUATION_FILE).write_text(json.dumps(summary, indent=2) + "\n")
        if runs[str(run_dir)]:
            (scratch / EVALUATION_PLOT).write_bytes(roc_chart(runs))
    print_table((name, "-" if x is None else str(round(x, 4))) for name, x in summary.items())
