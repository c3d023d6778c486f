"""`tectum memory`."""

from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from tectum.cli import options
from tectum.cli.terminal import print_table

if TYPE_CHECKING:
    from tectum.memory import Memory

app = typer.Typer(
    help="See and change what was taught.", no_args_is_help=True, rich_markup_mode=None
)


@app.command("list")
def list_objects(memory: options.MemoryFolder = None) -> None:
    """The taught objects, and how many views each has."""
    if counts := Counter(_open(memory).taught().values()):
        print_table([("views", "label"), *((str(counts[x]), x) for x in sorted(counts))])
    else:
        print(f"Nothing is taught in {_open(memory).folder}")


@app.command()
def forget(label: str, memory: options.MemoryFolder = None) -> None:
    """Erase an object, with its pictures."""
    print(f"Forgot '{label}' and its {_open(memory).forget(label)} views")


@app.command()
def rename(label: str, new_label: str, memory: options.MemoryFolder = None) -> None:
    """Rename an object. If the new name is taken, the two become one."""
    print(f"Moved {_open(memory).rename(label, new_label)} views to '{new_label}'")


@app.command()
def merge(
    others: Annotated[list[Path], typer.Argument(metavar="DIR...", help="Memories to take from.")],
    memory: options.MemoryFolder = None,
) -> None:
    """Add other memories' objects to this one. The others stay as they are."""
    for other in others:
        print(f"Took {_open(memory).merge(_open(other))} new views from {other}")


def _open(folder: Path | None) -> "Memory":
    from tectum.memory import Memory

    return Memory(folder)
