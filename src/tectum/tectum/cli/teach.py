"""`tectum teach`."""

from pathlib import Path
from typing import Annotated

from typer import Argument

from tectum.cli import options


def teach(
    label: Annotated[str, Argument(metavar="LABEL", help="The object's name.")],
    paths: Annotated[list[Path], Argument(metavar="PATH...", help="Photos cropped to the object.")],
    memory: options.MemoryFolder = None,
) -> None:
    """Teach an object by its colours."""
    import numpy as np

    from tectum.io.files import read_picture
    from tectum.memory import Memory
    from tectum.records import View

    pictures = [read_picture(path) for path in paths]
    Memory(memory).teach(View(label, x, np.full(x.shape[:2], 255, np.uint8)) for x in pictures)
    print(f"Taught '{label}' from {len(pictures)} views")
