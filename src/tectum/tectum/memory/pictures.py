"""Pictures of what was taught, for a user to look at."""

import hashlib
import re
from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np

from tectum.errors import TectumError
from tectum.memory.store import SHORT_ID, Example, Memory
from tectum.records import Array
from tectum.vision.hands.signs import PATCH, Sign, parts

SIGN_SIDE = 128
LONGEST_NAME = 50
"""Characters, which then fit the 255 bytes of a file's name."""
GREY_A_METRE = 1000


def picture_and_mask(memory: Memory, example: Example) -> tuple[Array, Array | None]:
    """An object with its surroundings, as far as they were kept; or a hand sign, without mask."""
    if example.hand and (sign := memory.sign(example.id)):
        return _picture_of_sign(sign), None
    if (view := memory.full_view(example.id)) is None:
        raise TectumError(f"a view of '{example.label}' has just been deleted; try again")
    shown = view.snapshot or view
    return shown.picture, shown.mask


def write_pictures(memory: Memory, examples: Sequence[Example], folder: Path) -> list[Path]:
    """Write `LABEL/ID.png` and its mask for each, as `teach` reads them. No file is replaced."""
    paths, contents = [], {}
    for example in examples:
        picture, mask = picture_and_mask(memory, example)
        name = _file_name(example.id[:SHORT_ID])
        paths.append(folder / _file_name(example.label) / f"{name}.png")
        contents[paths[-1]] = cv2.imencode(".png", picture)[1].tobytes()
        if mask is not None:
            contents[paths[-1].with_stem(f"{name}_mask")] = cv2.imencode(".png", mask)[1].tobytes()
    for path in [path for path in contents if path.exists()]:
        if path.read_bytes() != contents.pop(path):
            raise TectumError(f"{path} is another picture; move it, or choose another folder")
    for path, content in contents.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("xb") as file:
            file.write(content)
    return paths


def _file_name(text: str) -> str:
    """The text itself where it is a plain name. Otherwise a digest keeps two texts apart."""
    plain = re.sub(r"[^\w -]", "_", text)[:LONGEST_NAME]
    return text if plain == text else f"{plain}-{hashlib.sha256(text.encode()).hexdigest()[:6]}"


def _picture_of_sign(sign: Sign) -> Array:
    """Each sensor's depth patch or path, side by side."""
    try:
        panels = [
            *map(_patch, parts(sign, PATCH).values()),
            *map(_path, parts(sign, "path").values()),
        ]
        return cv2.cvtColor(np.hstack(panels), cv2.COLOR_GRAY2BGR)
    except (ValueError, IndexError, cv2.error):
        raise TectumError("a hand sign is malformed; forget and teach it again") from None


def _patch(behind: Array) -> Array:
    """The nearer, the brighter."""
    grey = np.nan_to_num((170 - GREY_A_METRE * behind).clip(40, 255)).astype(np.uint8)
    return cv2.resize(grey, (SIGN_SIDE, SIGN_SIDE), interpolation=cv2.INTER_NEAREST)


def _path(rows: Array) -> Array:
    """As the sensor saw it, with a dot where it starts."""
    places = rows[:, 1:3] - (rows[:, 1:3].min(axis=0) + rows[:, 1:3].max(axis=0)) / 2
    scale = 0.4 * SIGN_SIDE / max(np.abs(places).max(), 1e-9)
    pixels = np.rint(SIGN_SIDE / 2 + scale * places).astype(np.int32)
    panel = np.zeros((SIGN_SIDE, SIGN_SIDE), np.uint8)
    cv2.polylines(panel, [pixels], False, 255, 1, cv2.LINE_AA)
    return cv2.circle(panel, pixels[0].tolist(), 4, 255, cv2.FILLED)
