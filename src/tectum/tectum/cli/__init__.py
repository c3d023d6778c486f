"""The `tectum` command. Each command imports what it needs when it runs, so help comes at once."""

import logging
import os
import sys

import typer

from tectum.cli import demo, evaluate, info, record, run, teach
from tectum.errors import TectumError

app = typer.Typer(
    help="Perception that learns on the robot, in real time on a CPU.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (
    demo.demo,
    info.info,
    run.run,
    record.convert,
    record.simulate,
    teach.teach,
    evaluate.evaluate,
):
    app.command()(command)


def main() -> None:
    # The errors below say what OpenCV and FFmpeg would mutter about a damaged file.
    os.environ.setdefault("OPENCV_LOG_LEVEL", "SILENT")
    os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")
    logging.basicConfig(format="warning: %(message)s")
    try:
        app(prog_name="tectum")
    except TectumError as error:
        sys.exit(f"error: {' '.join(str(error).split())}")
    except OSError as error:
        where = f" {error.filename}" if error.filename else " a file"
        sys.exit(f"error: cannot use{where}: {error.strerror}; check the path and the disk")
