"""The `tectum` command. Each command imports what it needs when it runs, so help comes at once."""

import signal

import typer

from tectum.cli import demo, evaluate, info, memory, models, record, run, stages, teach, train
from tectum.cli.terminal import plain_errors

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
    teach.recognize,
    train.train,
    evaluate.evaluate,
):
    app.command()(command)
app.add_typer(memory.app, name="memory")
app.add_typer(models.app, name="models")
app.add_typer(stages.app, name="stages")


def main() -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that unfinished files go
    with plain_errors():
        app(prog_name="tectum")
