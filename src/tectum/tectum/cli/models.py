"""`tectum models`."""

import shutil
from pathlib import Path
from typing import Annotated

import typer
from typer import Option

app = typer.Typer(help="The network's weights.", no_args_is_help=True, rich_markup_mode=None)


@app.command()
def fetch(
    out: Annotated[
        Path | None,
        Option(metavar="DIR", help="Also copy them here, for recognizer.model and detector.model."),
    ] = None,
    detr: Annotated[bool, Option("--detr", help="Also the DETR teacher's 170 MB.")] = False,
) -> None:
    """Download the weights, for a robot that will have no network."""
    from tectum._util.writing import whole
    from tectum.models.fetching import DEFAULT_MODEL, WEIGHTS_FILE, model_file

    weights = model_file(DEFAULT_MODEL)
    if out:
        with whole(out / WEIGHTS_FILE) as scratch:
            shutil.copyfile(weights, scratch)
    print(f"The weights are in {out or weights.parent}")
    if detr:
        from tectum.workflows.train.plan import DETR

        model_file(DETR, "config.json")
        print(f"DETR is in {model_file(DETR).parent}")
