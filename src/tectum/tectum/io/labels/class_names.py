"""The list that says what a label's number stands for."""

from collections.abc import Collection
from itertools import pairwise
from pathlib import Path
from typing import Any

import yaml

from tectum.errors import TectumError
from tectum.io.text import MAX_YAML, parse_yaml, read_text

NAME_FILES = ("classes.txt", "obj.names", "data.yaml", "data.yml", "dataset.yaml", "dataset.yml")
SET_DEPTH, PROJECT_DEPTH = 2, 4
"""Folders above the labels in which a list is the set's own, and in which it may be."""
Names = dict[int, str]


def class_names(folder: Path, used: Collection[int], images: Path | None = None) -> Names:
    """By number. All lists in the set's folders must agree."""
    lists = [
        (file, _names_in_yaml(file) if _is_yaml(file) else _names_by_line(file, used))
        for file in _name_files(folder, images)
    ]
    for (one, names), (other, other_names) in pairwise(lists):
        if names != other_names:
            raise TectumError(f"{one} and {other} name different classes; remove the wrong one")
    return lists[0][1] if lists else {}


def key_point_numbers(folder: Path) -> int | None:
    """How many numbers a key point has, if the set's description says so."""
    for file in filter(_is_yaml, _name_files(folder)):
        shape = _read_description(file).get("kpt_shape")
        if isinstance(shape, list) and shape[1:] in (["2"], ["3"]):
            return int(shape[1])
    return None


def _name_files(folder: Path, images: Path | None = None) -> list[Path]:
    """Those of the set itself, or else the nearest above it."""
    above = [folder.absolute(), *folder.absolute().parents]
    own = above[: SET_DEPTH + 1]
    if images and images.absolute().is_relative_to(own[-1]):
        own.append(images.absolute())
    for places in (own, *([place] for place in above[SET_DEPTH + 1 : PROJECT_DEPTH + 1])):
        if files := [file for place in dict.fromkeys(places) for file in _name_files_in(place)]:
            return files
    return []


def _name_files_in(folder: Path) -> list[Path]:
    described = filter(_describes_a_set, folder.glob("*.yaml"))
    files = {*(folder / name for name in NAME_FILES), *folder.glob("*.names"), *described}
    return sorted(filter(Path.is_file, files))


def _is_yaml(file: Path) -> bool:
    return file.suffix in (".yaml", ".yml")


def _describes_a_set(file: Path) -> bool:
    if not file.is_file():
        return False
    with file.open("rb") as content:
        keys = {line.partition(b":")[0] for line in content.read(100_000).splitlines()}
    return b"names" in keys and not keys.isdisjoint((b"train", b"val", b"nc"))


def _read_description(file: Path) -> dict[str, Any]:
    """Ultralytics' YAML, with every value as text: a class may be called `no`, or `007`."""
    content = parse_yaml(read_text(file, MAX_YAML), file, yaml.BaseLoader)
    return content if isinstance(content, dict) else {}


def _names_in_yaml(file: Path) -> Names:
    names = _read_description(file).get("names")
    pairs = names.items() if isinstance(names, dict) else enumerate(names or ())
    numbered = {str(number): name for number, name in pairs if isinstance(name, str)}
    if isinstance(names, str) or not numbered or not all(map(str.isdecimal, numbered)):
        raise TectumError(f"{file} names no classes; add a list under 'names'")
    return {int(number): name.strip().lower() for number, name in numbered.items()}


def _names_by_line(file: Path, used: Collection[int]) -> Names:
    """Some tools count a blank line and some skip it. The numbers in use tell which."""
    lines = [line.strip().lower() for line in read_text(file).splitlines()]
    counted = {number: name for number, name in enumerate(lines) if name}
    skipped = dict(enumerate(counted.values()))
    fitting = [names for names in (counted, skipped) if {*used} <= names.keys()]
    if len(fitting) != 1 and any(counted.get(n) != skipped.get(n) for n in used):
        raise TectumError(
            f"{file}, line {lines.index('') + 1}, is blank, so the later classes' numbers are "
            "unclear; remove the line, or write a name on it if it counts"
        )
    return fitting[-1] if fitting else skipped
