"""Reading text and pictures as users save them."""

import gzip
import io
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import yaml
from PIL import Image

from tectum.errors import TectumError
from tectum.records import Array

PICTURE_SUFFIXES = (".png", ".jpg", ".jpeg", ".bmp", ".ppm", ".pgm", ".tif", ".tiff", ".webp")
MAX_PIXELS, MAX_TEXT, MAX_YAML = 40_000_000, 300_000_000, 5_000_000
"""Of a picture; and characters of a file, unpacked, and of YAML."""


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


def parse_yaml(text: str, origin: object) -> Any:
    if len(text) > MAX_YAML:
        raise TectumError(f"{origin} is over {MAX_YAML // 10**6} MB of YAML; check the path")
    try:
        return yaml.safe_load(text)
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        mark = getattr(error, "problem_mark", None)
        where = f", line {mark.line + 1}," if mark else ""
        problem = getattr(error, "problem", None) or str(error).partition("\n")[0]
        raise TectumError(f"{origin}{where} is not valid YAML: {problem}") from None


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


def read_matrix(path: Path, shape: tuple[int, int]) -> Array:
    numbers = [x for line, fields in read_rows(path) for x in parse_numbers(fields, path, line)]
    if len(numbers) != shape[0] * shape[1]:
        raise TectumError(
            f"{path} holds {len(numbers)} numbers; write a {shape[0]} x {shape[1]} matrix"
        )
    return np.reshape(numbers, shape)


def list_pictures(folder: Path) -> list[Path]:
    """The pictures in a folder, with 2 before 10."""

    def natural(path: Path) -> list[Any]:
        parts = re.split(r"(\d+(?:\.\d+)?)", path.name)
        return [float(part) if place % 2 else part for place, part in enumerate(parts)]

    paths = folder.glob("[!.]*")
    return sorted((p for p in paths if p.suffix.lower() in PICTURE_SUFFIXES), key=natural)


def numbered_pictures(folder: Path, first: int) -> dict[int, Path]:
    """Pictures that are named by their frame, by index from 0: an extract keeps its numbers."""
    return {int(p.stem) - first: p for p in list_pictures(folder) if p.stem.isdecimal()}


def read_picture(path: Path, flags: int = cv2.IMREAD_COLOR) -> Array:
    if not path.is_file():
        raise TectumError(f"the picture {path} is missing; check the path")
    if path.stat().st_size > 8 * MAX_PIXELS:
        raise TectumError(f"{path} is over {8 * MAX_PIXELS // 10**6} MB; scale it down")
    return decode_picture(np.fromfile(path, np.uint8), flags, str(path))


def pixel_count(data: Array) -> float:
    """From a picture's header alone; 0 if that is unreadable."""
    try:
        with Image.open(io.BytesIO(data.data)) as picture:
            return picture.width * picture.height
    except Image.DecompressionBombError:
        return np.inf
    except (OSError, ValueError):
        return 0


def decode_picture(data: Array, flags: int, origin: str) -> Array:
    if pixel_count(data) > MAX_PIXELS:
        raise TectumError(f"{origin} has over {MAX_PIXELS:,} pixels; scale it down")
    picture = cv2.imdecode(data, flags) if data.size else None
    if picture is None:
        raise TectumError(f"{origin} is damaged or no picture; replace it with a PNG or JPEG")
    return picture


def depth_in_metres(raw: Array) -> Array:
    """Integers are millimetres and floats are metres (REP 118); no reading becomes NaN."""
    if raw.ndim != 2 or raw.dtype.itemsize == 1:
        raise TectumError("depth must have one channel of 16-bit millimetres or float metres")
    if raw.dtype.kind == "f":
        metres, valid = raw.astype(np.float32), np.isfinite(raw) & (raw > 0)
    else:
        metres, valid = raw.astype(np.float32) / np.float32(1000), (raw > 0) & (raw < 65535)
    metres[~valid] = np.nan
    return metres


def depth_as_image(metres: Array) -> Array:
    """Stands in for colour where a sensor has none: the nearer, the brighter."""
    return cv2.cvtColor(
        cv2.convertScaleAbs(cv2.patchNaNs(0.3 / metres.clip(0.3), 0), alpha=255), cv2.COLOR_GRAY2BGR
    )


def depth_in_millimetres(metres: Array) -> Array:
    return np.where(metres < 65.5, np.rint(metres * 1000), 0).astype(np.uint16)
