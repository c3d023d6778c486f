"""Reading text as users save it."""

import gzip
import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import yaml
from pydantic import TypeAdapter, ValidationError

from tectum.errors import TectumError
from tectum.records import Array

MAX_TEXT, MAX_YAML = 300_000_000, 5_000_000
"""Characters of a file, unpacked, and of YAML."""
Model = TypeVar("Model")


def read_text(path: Path, limit: int = MAX_TEXT) -> str:
    opener = gzip.open if path.suffix == ".gz" else open
    try:
        with opener(path, "rt", encoding="utf-8-sig") as file:
            text = "" if path.stat().st_size > limit else str(file.read(limit + 1))
        if max(len(text), path.stat().st_size) > limit:
            raise TectumError(f"{path} is over {limit // 10**6} MB; check the path, or split it")
        return text
    except UnicodeDecodeError:
        raise TectumError(f"{path} is not UTF-8 text; save it as UTF-8") from None
    except (OSError, EOFError) as error:
        reason = getattr(error, "strerror", None) or error
        raise TectumError(f"cannot read {path}: {reason}; check the path") from None


def parse_yaml(text: str, origin: object, loader: Any = yaml.SafeLoader) -> Any:
    if len(text) > MAX_YAML:
        raise TectumError(f"{origin} is over {MAX_YAML // 10**6} MB of YAML; check the path")
    try:
        return yaml.load(text, loader)
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        mark = getattr(error, "problem_mark", None)
        where = f", line {mark.line + 1}," if mark else ""
        problem = getattr(error, "problem", None) or str(error).partition("\n")[0]
        raise TectumError(f"{origin}{where} is not valid YAML: {problem}") from None


def read_json(path: Path) -> Any:
    try:
        return json.loads(read_text(path))
    except (json.JSONDecodeError, RecursionError) as error:
        raise TectumError(f"{path} is not valid JSON: {error}; export it again") from None


def read_json_as(kind: type[Model], path: Path, content: Any = None) -> Model:
    """`content` is the file's, if it has been read."""
    try:
        return TypeAdapter(kind).validate_python(read_json(path) if content is None else content)
    except ValidationError as error:
        fault = error.errors()[0]
        where = ".".join(map(str, fault["loc"]))
        raise TectumError(
            f"{path} is malformed: {where}: {fault['msg']}; export it again"
        ) from None


def read_rows(path: Path) -> Iterator[tuple[int, list[str]]]:
    """Numbered rows of fields between commas, semicolons or blanks, less comments."""
    for number, line in enumerate(read_text(path).splitlines(), start=1):
        line = line.partition("#")[0]
        if re.search(r";|\d\s+-?\d", line):  # with another separator, a comma is a decimal one
            line = re.sub(r"(?<=\d),(?=\d)", ".", line)
        if fields := re.findall(r'[^\s,;"]+', line):
            yield number, fields


def parse_numbers(fields: list[str], path: Path, line: int) -> Array:
    try:
        numbers = np.array(fields, float)
    except ValueError as error:
        raise TectumError(f"{path}, line {line}: {error}; write a plain number") from None
    if not np.isfinite(numbers).all():
        raise TectumError(f"{path}, line {line}: a number is not finite; mend or remove the line")
    return numbers


def read_numbers(path: Path) -> list[float]:
    return [x for line, fields in read_rows(path) for x in parse_numbers(fields, path, line)]


def read_matrix(path: Path, shape: tuple[int, int]) -> Array:
    numbers = read_numbers(path)
    if len(numbers) != shape[0] * shape[1]:
        raise TectumError(
            f"{path} holds {len(numbers)} numbers; write a {shape[0]} x {shape[1]} matrix"
        )
    return np.reshape(numbers, shape)
