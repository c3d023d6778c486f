"""Finding and reading pictures."""

import io
import re
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from PIL import Image

from tectum.errors import TectumError
from tectum.records import Array

PICTURE_SUFFIXES = (".png", ".jpg", ".jpeg", ".bmp", ".ppm", ".pgm", ".tif", ".tiff", ".webp")
MAX_PIXELS = 40_000_000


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


def write_picture(path: Path, pixels: Array) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(cv2.imencode(path.suffix, pixels)[1].tobytes())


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
