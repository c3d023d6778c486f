"""`tectum run`."""

from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Exit, Option

from tectum._util.process import prepare_for_frames
from tectum.cli import options
from tectum.cli.terminal import INTERRUPTED, progress, stop_request
from tectum.errors import TectumError, raise_first

if TYPE_CHECKING:
    from tectum.workflows.run import RunOptions, Summary


def run(
    sources: options.SourcePaths,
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
    depth_scale: options.DepthScale = None,
    rate: options.Rate = None,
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
    cluster: Annotated[
        str | None, Option(metavar="ADDRESS", help="A Dask scheduler, for several recordings.")
    ] = None,
) -> None:
    """Find, track and measure the objects in a recording, or in several at once."""
    from tectum.pipeline.config import parse_assignments
    from tectum.workflows.run import RunOptions
    from tectum.workflows.run import run as run_recording

    flags = {
        "camera.stills": stills or None,
        "depth.source": "none" if no_depth else None,
        "locator.min_score": min_score,
    }
    overrides = parse_assignments(assignments or ())
    overrides |= {name: value for name, value in flags.items() if value is not None}
    reading = options.source_options(
        sequence, topic, calibration, detections, depth_scale, rate, target_frame
    )
    chosen = RunOptions(
        profile, config, overrides, memory, remember, frozen, frames, reading, video, bag
    )
    if sources[1:] or cluster:
        _run_many(sources, out, chosen, cluster)
        return
    prepare_for_frames()
    with stop_request() as stop:
        summary = run_recording(sources[0], out, chosen, progress, stop)
    conclude(summary, out)


def conclude(summary: "Summary", out: Path) -> None:
    ending = "" if summary["complete"] else " before the interruption"
    counts = [f"{summary['frames']} frames{ending}"]
    counts += [
        f"{summary[x]} {x.replace('_', ' ')}" for x in ("tracks", "hand_events") if summary[x]
    ]
    print(f"{', '.join(counts)}, {summary['frames_per_second']:.0f} frames a second")
    print(f"Report: {out / 'report.html'}")
    if ending:
        raise Exit(INTERRUPTED)


def _run_many(sources: list[Path], out: Path, chosen: "RunOptions", cluster: str | None) -> None:
    from joblib import parallel_config

    from tectum.workflows.run import run_many

    with ExitStack() as backend:
        if cluster:
            try:
                from distributed import Client
            except ImportError:
                raise TectumError(
                    "--cluster needs Dask; install Tectum with the extra 'cluster'"
                ) from None
            try:
                backend.enter_context(Client(cluster, timeout=10))
            except (OSError, ValueError):
                raise TectumError(
                    f"no Dask scheduler answers at {cluster}; check the address"
                ) from None
            backend.enter_context(parallel_config("dask"))
        outcomes = run_many(sources, out, chosen)
    for folder, outcome in outcomes.items():
        if not isinstance(outcome, TectumError):
            conclude(outcome, folder)
    raise_first([x for x in outcomes.values() if isinstance(x, TectumError)])
