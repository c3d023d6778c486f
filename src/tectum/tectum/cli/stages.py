"""`tectum stages`."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

app = typer.Typer(help="Stages, other packages' too.", no_args_is_help=True, rich_markup_mode=None)


@app.command("list")
def list_stages() -> None:
    """Every kind of stage that settings can name, and where it comes from."""
    from importlib.metadata import entry_points

    from tectum.stages import ENTRY_POINTS, stage_kinds

    modules = {kind: stage.__module__ for kind, stage in stage_kinds().items()}
    installed = {entry.name: entry.module for entry in entry_points(group=ENTRY_POINTS)}
    for kind, module in sorted((installed | modules).items()):
        print(f"{kind:<16}{module}")


@app.command()
def messages(
    kind: Annotated[str, Argument(help="A stage of your own package.")],
    out: Annotated[Path, Option(metavar="DIR", help="The src folder of your ROS workspace.")],
) -> None:
    """Write the ROS package of a stage's records, for colcon to build."""
    from tectum._util.writing import whole
    from tectum.errors import TectumError
    from tectum.io.ros.definitions import interface_packages
    from tectum.stages import stage_of_kind

    if not (topics := getattr(stage_of_kind(kind), "writes", ())):
        raise TectumError(f"'{kind}' has no topics as a class; declare its `writes` there")
    for name, text in interface_packages(topic.record for topic in topics).items():
        path = out.expanduser() / name
        if path.suffix == ".msg" or not path.exists():  # the others are the user's to edit
            with whole(path) as scratch:
                scratch.write_text(text, encoding="utf-8")
            print(f"Wrote {path}")
