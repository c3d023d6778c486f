"""The lines and files in a run's folder."""

import json
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import fields
from pathlib import Path
from typing import Any

import numpy as np
from pydantic_core import to_json

from tectum.errors import TectumError
from tectum.io.pictures import write_picture
from tectum.learn.codes import ClassCode
from tectum.records import Hands, Header, NeuralMap, Object, ObjectArray, View

EVALUATION_FILE, EVALUATION_PLOT, MAPS_FILE = "evaluation.json", "evaluation.png", "maps.jsonl"
OBJECTS_FILE, SUMMARY_FILE, REPORT_FILE = "objects.jsonl", "summary.json", "report.html"
HANDS_FILE = "hands.jsonl"
STRANGER_FILES = r"unknown/\d+/[^/]+"
"""As a regular expression. A folder that the user has named is left alone."""
_KEYS = list(
    dict.fromkeys(("id", "label", "category", "score", *(field.name for field in fields(Object))))
)
_KEYS = [key for key in _KEYS if key not in ("mask", "points")]


def objects_line(index: int, name: str | None, found: ObjectArray) -> str:
    line = {
        "frame": index,
        "name": name,
        "stamp": found.header.seconds,
        "frame_id": found.header.frame_id,
        "objects": [{key: _rounded(getattr(x, key)) for key in _KEYS} for x in found.objects],
    }
    return json.dumps(line, allow_nan=False) + "\n"


def hands_line(index: int, found: Hands) -> str:
    event = found.event
    line = {
        "frame": index,
        "stamp": found.header.seconds,
        "posture": found.posture,
        "score": _rounded(found.score),
        "hands": [
            {"sensor": x.sensor, "box": x.box, "position": _rounded(x.position)}
            for x in found.hands
        ],
        "event": event
        and {"kind": event.kind, "label": event.label, "score": _rounded(event.score)},
    }
    return json.dumps(line) + "\n"


def maps_line(index: int, header: Header, records: Mapping[str, Any]) -> str:
    """What each map of numbers or classes reads as, by topic; null where it is silent."""
    maps = {name: x for name, x in records.items() if isinstance(x, NeuralMap)}
    line: dict[str, Any] = {"frame": index, "stamp": header.seconds}
    line["ids"] = next((x.ids for x in maps.values()), ())
    for name, x in maps.items():
        if x.axis.kind == "classes":
            line[name] = ClassCode(x.axis.labels).decode(x.activity[:, 0])[0]
        elif x.axis.kind != "sheet":
            line[name] = [round(value, 8) if math.isfinite(value) else None for value in x.values]
    return json.dumps(line) + "\n"


def record_line(index: int, record: Any) -> str:
    """A record of another package's stage, field by field."""
    line = {"frame": index, "stamp": record.header.seconds} | vars(record)
    return to_json(line, inf_nan_mode="null", fallback=lambda array: array.tolist()).decode() + "\n"


def write_strangers(folder: Path, groups: Mapping[int, Sequence[View]]) -> None:
    """Each group's views as photos with transparent ground, ready for `tectum teach`."""
    for number, views in groups.items():
        for index, view in enumerate(views):
            layers = np.pad(np.dstack([view.picture, view.mask]), ((1, 1), (1, 1), (0, 0)))
            write_picture(folder / "unknown" / str(number) / f"view-{index}.png", layers)


def read_summary(folder: Path) -> dict[str, Any]:
    path = folder / SUMMARY_FILE
    try:
        return dict(json.loads(path.read_bytes())) if path.exists() else {}
    except (ValueError, TypeError):
        raise TectumError(f"{path} is damaged; run it again") from None


def read_objects(folder: Path) -> Iterator[tuple[int, list[Object]]]:
    """Each frame's number and objects, from the folder of a run."""
    path = folder / OBJECTS_FILE
    if not path.is_file():
        raise TectumError(f"{folder} has no {OBJECTS_FILE}; give the --out folder of a run")
    with path.open("rb") as file:
        for number, text in enumerate(file, start=1):
            try:
                if text.strip():
                    line = json.loads(text)
                    yield int(line["frame"]), [_object(entry) for entry in line["objects"]]
            except (ValueError, KeyError, TypeError):
                raise TectumError(f"{path}, line {number}, is damaged; run it again") from None


def _object(entry: Mapping[str, Any]) -> Object:
    left, top, right, bottom = map(float, entry["box"])
    known = {key: entry[key] for key in _KEYS if key in entry}
    values: dict[str, Any] = {k: tuple(v) if isinstance(v, list) else v for k, v in known.items()}
    values["box"] = (left, top, right, bottom)
    return Object(**values)


def _rounded(value: Any) -> Any:
    if isinstance(value, tuple):
        return [round(part, 8) for part in value]
    return round(value, 8) if isinstance(value, float) else value
