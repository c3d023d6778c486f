"""`tectum memory`."""

import json
from collections import Counter
from contextlib import closing
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from tectum._util.wording import counted
from tectum.cli import options
from tectum.cli.terminal import print_table
from tectum.errors import TectumError, suggest

if TYPE_CHECKING:
    from tectum.memory.store import Example, Memory

Ids = Annotated[
    list[str], typer.Argument(metavar="ID...", help="As 'tectum memory views' shows them.")
]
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
def views(
    label: Annotated[str | None, typer.Argument(metavar="[LABEL]", help="[default: all]")] = None,
    memory: options.MemoryFolder = None,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Write their pictures, as LABEL/ID.png.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="One line of JSON a view.")] = False,
) -> None:
    """Each taught view and each example of a hand sign, with its id."""
    from tectum.memory.pictures import write_pictures
    from tectum.memory.store import SHORT_ID

    opened = _open(memory)
    examples = opened.examples(label)
    paths = write_pictures(opened, examples, out.expanduser()) if out else []
    if as_json:
        for number, example in enumerate(examples):
            picture = str(paths[number]) if paths else None
            print(json.dumps({**vars(example), "picture": picture}))
    elif not examples:
        print(f"No view is taught in {opened.folder}")
    else:
        rows = [
            (
                x.id[:SHORT_ID],
                x.teaching[:SHORT_ID],
                _when(x),
                "hand" if x.hand else "object",
                x.label,
            )
            for x in examples
        ]
        print_table([("id", "teaching", "taught", "kind", "label"), *rows])
        if out:
            print(f"Their pictures are in {out}")


@app.command()
def delete(ids: Ids, memory: options.MemoryFolder = None) -> None:
    """Take single views out of use. Unlike 'forget', it can be undone."""
    for example in _open(memory).delete(*ids):
        print(f"Deleted a view of '{example.label}'")


@app.command()
def move(
    ids: Ids,
    label: Annotated[str, typer.Argument(metavar="LABEL")],
    memory: options.MemoryFolder = None,
) -> None:
    """Give single views another name, new or known."""
    for example in _open(memory).move(*ids, to=label):
        print(f"Moved a view from '{example.label}' to '{label}'")


@app.command()
def undo(memory: options.MemoryFolder = None) -> None:
    """Reverse the latest teaching, move, deletion, renaming or merge."""
    print(f"Undid {_open(memory).undo()}")


@app.command()
def forget(label: str, memory: options.MemoryFolder = None) -> None:
    """Erase an object or a detector, with its pictures and its learnt distance, for good."""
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


def _when(example: "Example") -> str:
    at = example.taught_at
    return "-" if at is None else f"{datetime.fromtimestamp(at):%Y-%m-%d %H:%M:%S}"


def _open(folder: Path | None) -> "Memory":
    from tectum.memory.store import Memory

    return Memory(folder)
