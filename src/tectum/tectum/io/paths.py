"""Text files of a hand's paths."""

import re
from pathlib import Path

import numpy as np

from tectum.errors import TectumError
from tectum.io.text import parse_numbers, read_rows
from tectum.records import Array

PATH_SUFFIXES = (".txt", ".csv", ".tsv")
RATE = 30.0
DECIMAL = re.compile(r"(?<!\S)-?\d+\.\d+(?!\S)")


def read_paths(file: Path) -> list[Array]:
    """Rows of x, y, z of one hand or of two, 30 a second. A line of words parts two paths.

    Each path comes as rows of seconds, then those coordinates.
    """
    paths: list[list[Array]] = [[]]
    for line, fields in read_rows(file):
        if fields[0].lower() == "nan":  # a tracker's way of saying that it lost the hand
            continue
        # Words before a row's worth of decimals are a spoilt row, and must not cut a path in two.
        if fields[0][0].isalpha() and len(DECIMAL.findall(" ".join(fields))) < 2:
            paths.append([])
        elif len(fields) not in (3, 6) or (paths[-1] and len(fields) != len(paths[-1][0])):
            raise TectumError(
                f"{file}, line {line}, has {len(fields)} values; write x, y, z of one hand or two"
            )
        else:
            paths[-1].append(parse_numbers(fields, file, line))
    if not any(paths):
        raise TectumError(f"{file} holds no path; write x, y, z on each line")
    if max(np.abs(path).max() for path in paths if path) > 50:
        raise TectumError(f"{file} reaches over 50 m; write metres")
    return [np.column_stack([np.arange(len(path)) / RATE, path]) for path in paths if path]
