"""`tectum memory`."""

from collections import Counter
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from tectum._util.wording import counted
from tectum.cli import options
from tectum.cli.terminal import print_table
from tectum.errors import TectumError, suggest

if TYPE_CHECKING:
    from tectum.memory.store import Memory

Join = Annotated[bool, typer.Option("--join", help="What has one name is one thing.")]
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
    if learnt := opened.learnt():
        print_table([("namespace", "stage that has learnt"), *learnt])
    if not (counts or signs or rows):
        print(f"Nothing is taught in {opened.folder}")


@app.command()
def forget(label: str, memory: options.MemoryFolder = None) -> None:
    """Erase an object or a detector, with its pictures and its learnt distance."""
    print(f"Forgot '{label}' and its {counted(_open(memory).forget(label), 'view')}")


@app.command()
def rename(
    label: str, new_label: str, memory: options.MemoryFolder = None, join: Join = False
) -> None:
    """Rename an object."""
    moved = _open(memory).rename(label, new_label, join=join)
    print(f"Moved {counted(moved, 'view')} to '{new_label}'")


@app.command()
def reset(
    stage: Annotated[
        str, typer.Argument(metavar="STAGE", help="Such as associator, for learnt distances.")
    ],
    memory: options.MemoryFolder = None,
    namespace: Annotated[
        str | None, typer.Option(metavar="NAME", help="Of one node, such as /wrist. [default: all]")
    ] = None,
) -> None:
    """Clear what a stage has learnt by itself. What was taught stays."""
    with closing(_open(memory)) as opened:
        namespace = namespace and "/" + namespace.strip("/")
        stages = {name for owner, name in opened.learnt() if namespace in (None, owner)}
        if stage not in stages:
            remedy = suggest(stage, stages) if stages else "no stage has"
            raise TectumError(f"'{stage}' has saved nothing in {opened.folder}; {remedy}")
        opened.reset(stage, namespace)
    print(f"Cleared what '{stage}' had learnt")


@app.command()
def restore(label: str, memory: options.MemoryFolder = None) -> None:
    """Undo a detector's latest training."""
    _open(memory).restore(label)
    print(f"The earlier detector of '{label}' is in use again")


@app.command()
def merge(
    others: Annotated[list[Path], typer.Argument(metavar="DIR...", help="Memories to take from.")],
    memory: options.MemoryFolder = None,
    join: Join = False,
) -> None:
    """Add other memories' objects to this one. The others stay as they are."""
    for other in others:
        taken = _open(memory).merge(_open(other), join=join)
        print(f"Took {counted(taken, 'new view')} from {other}")


def _open(folder: Path | None) -> "Memory":
    from tectum.memory.store import Memory

    return Memory(folder)
