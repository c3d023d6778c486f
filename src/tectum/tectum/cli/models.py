"""`tectum models`."""

import shutil
from pathlib import Path
from typing import Annotated

import typer
from typer import Option

app = typer.Typer(help="The networks' weights.", no_args_is_help=True, rich_markup_mode=None)


@app.command()
def fetch(
    out: Annotated[
        Path | None,
        Option(
            metavar="DIR",
            help="Also copy them here, for recognizer.model, detector.model and categories.model.",
        ),
    ] = None,
    detr: Annotated[bool, Option(help="Also DETR's 170 MB, which give categories.")] = True,
) -> None:
    """Download the weights, for a robot that will have no network."""
    from tectum.models.description import DEFAULT_DETECTOR, DEFAULT_MODEL
    from tectum.models.fetching import CONFIG_FILE, DETECTOR_FOLDER, WEIGHTS_FILE

    print(f"The weights are in {_fetch(DEFAULT_MODEL, [WEIGHTS_FILE], out)}")
    if detr:
        folder = out / DETECTOR_FOLDER if out else None
        print(f"DETR is in {_fetch(DEFAULT_DETECTOR, [WEIGHTS_FILE, CONFIG_FILE], folder)}")


def _fetch(model: str, names: list[str], out: Path | None) -> Path:
    """The folder that then holds these files."""
    from tectum._util.writing import whole
    from tectum.models.fetching import model_file

    for name in names:
        file = model_file(model, name)
        if out:
            with whole(out / name) as scratch:
                shutil.copyfile(file, scratch)
    return out or file.parent
