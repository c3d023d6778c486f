"""Noticing a parameter file that is meant for this node but gives it another name."""

import re
from collections.abc import Collection, Iterator, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any

import yaml

EVERY_NODE = "/**"


def misaddressed(argv: Sequence[str], node: str, siblings: Collection[str]) -> Iterator[str]:
    """A warning for each file that names nodes, but neither this one nor one of its siblings."""
    for file in (value for option, value in pairwise(argv) if option == "--params-file"):
        # Only the keys matter, and ROS takes values that PyYAML's other loaders refuse.
        entries = yaml.load(Path(file).read_text(), yaml.BaseLoader)
        names = [name for name in _node_names(entries) if name != EVERY_NODE]
        if names and not any(_matches(name, own) for name in names for own in (node, *siblings)):
            yield (
                f"the entries of {file} for {', '.join(names)} are ignored, as this node is "
                f"{node}; if they are Tectum's, put them under '{node}' or '{EVERY_NODE}'"
            )


def _node_names(entries: Any, prefix: str = "") -> Iterator[str]:
    for key, value in entries.items() if isinstance(entries, dict) else ():
        if key == "ros__parameters":
            yield prefix
        else:
            yield from _node_names(value, f"{prefix}/{key.strip('/')}")


def _matches(pattern: str, node: str) -> bool:
    wildcards = {"*": r"/\w+", "**": r"(/\w+)*"}
    parts = (wildcards.get(part, f"/{re.escape(part)}") for part in pattern.split("/")[1:])
    return re.fullmatch("".join(parts), node) is not None
