"""Pascal VOC: an XML file of boxes for each image."""

from collections.abc import Mapping
from pathlib import Path
from xml.etree import ElementTree

import numpy as np

from tectum.errors import TectumError
from tectum.io.labels.boxes import Annotation, Annotations
from tectum.io.labels.orientation import set_upright
from tectum.io.text import read_text
from tectum.records import Object

EDGES = ("xmin", "ymin", "xmax", "ymax")


def read_voc(files: Mapping[int, Path], pictures: Mapping[int, Path]) -> Annotations:
    frames, sizes = {}, {}
    for frame, file in files.items():
        try:
            root = ElementTree.fromstring(read_text(file))
            if root.tag != "annotation":
                raise ValueError("it holds no <annotation>")
            frames[frame] = [_annotation(element) for element in root.findall("object")]
            width, height = (_number(root, f"size/{side}", "0") for side in ("width", "height"))
        except (ElementTree.ParseError, ValueError) as error:
            raise TectumError(f"{file} is no Pascal VOC file ({error}); export it again") from None
        sizes[frame] = (width, height)
    return set_upright(frames, sizes, pictures)


def _annotation(element: ElementTree.Element) -> Annotation:
    left, top, right, bottom = (_number(element, f"bndbox/{edge}") for edge in EDGES)
    label = element.findtext("name", "").strip().lower()
    if right < left or bottom < top or not label:
        raise ValueError("an object has no name, or a box of negative size")
    difficult = element.findtext("difficult", "").strip() == "1"
    return Annotation(Object((left, top, right, bottom), label), hard=difficult)


def _number(element: ElementTree.Element, path: str, default: str = "") -> float:
    text = (element.findtext(path) or default).strip()
    if not text or not np.isfinite(number := float(text.replace(",", "."))):
        raise ValueError(f"<{path}> is no number")
    return number
