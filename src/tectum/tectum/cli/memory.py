"""`tectum memory`."""

from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from tectum.cli import options
from tectum.cli.terminal import print_table
from tectum.wording import counted

if TYPE_CHECKING:
    from tectum.memory import Memory

app = typer.Typer(
    help="See and change what was taught.", no_args_is_help=True, rich_markup_mode=None
)


@app.command("list")
def list_objects(memory: options.MemoryFolder = None) -> None:
    """The taught objects with their views, the hand signs, and the trained detectors."""
    opened = _open(memory)
    counts, versions = Counter(opened.taught().values()), opened.detectors()
    if counts:
        print_table([("views", "label"), *((str(counts[x]), x) for x in sorted(counts))])
    if signs := Counter(opened.signs().values()):
        print_table([("examples", "hand sign"), *((str(signs[x]), x) for x in sorted(signs))])
    rows = [
        (str(arrays["kind"]), f"{float(arrays['validation']):.1f}".replace("nan", "-"), label)
        for label, version in versions.items()
        if (arrays := opened.detector(version))
    ]
    if rows:
        print_table([("detector", "validation AP", "label"), *rows])
    if not (counts or signs or rows):
        print(f"Nothing is taught in {opened.folder}")


@app.command()
def forget(label: str, memory: options.MemoryFolder = None) -> None:
    """Erase an object or a detector, with its pictures."""
    print(f"Forgot '{label}' and its {counted(_open(memory).forget(label), 'view')}")


@app.command()
def rename(label: str, new_label: str, memory: options.MemoryFolder = None) -> None:
    """Rename an object. If the new name is taken, the two become one."""
    print(f"Moved {counted(_open(memory).rename(label, new_label), 'view')} to '{new_label}'")


@app.command()
def restore(label: str, memory: options.MemoryFolder = None) -> None:
    """Undo a detector's latest training."""
    _open(memory).restore(label)
    print(f"The earlier detector of '{label}' is in use again")


@app.command()
def merge(
    others: Annotated[list[Path], typer.Argument(metavar="DIR...", help="Memories to take from.")],
    memory: options.MemoryFolder = None,
) -> None:
    """Add other memories' objects to this one. The others stay as they are."""
    for other in others:
        print(f"Took {counted(_open(memory).merge(_open(other)), 'new view')} from {other}")


def _open(folder: Path | None) -> "Memory":
    from tectum.memory import Memory

    return Memory(folder)
