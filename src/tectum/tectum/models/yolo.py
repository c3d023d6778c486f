"""A YOLO detector from Ultralytics' ONNX export."""

import ast
import math
from collections.abc import Mapping, Sequence

import cv2
import numpy as np

from tectum.errors import TectumError
from tectum.models.description import ModelDescription, Normalisation, Predictions, is_quick
from tectum.models.fetching import model_file
from tectum.models.postprocessing import corner_boxes, predictions_of
from tectum.models.preprocessing import MOST_ZOOM, zoom_for, zoomed
from tectum.models.runtime import as_batch, open_session
from tectum.records import Array

EXPORT = "export a YOLO model with 'yolo export format=onnx'"
THRESHOLD, PADDING_GREY = 0.25, 114
"""As in Ultralytics' own predictions."""
MASK_ZOOM = 4
"""Prototypes have a cell for every four pixels of the input."""


class Yolo:
    """Boxes or masks, from a raw head or one that selects its own detections."""

    def __init__(self, model: str, size: int, providers: Sequence[str], threads: int) -> None:
        file = model_file(model)
        self._session = open_session(str(file), providers, threads)
        metadata = self._session.get_modelmeta().custom_metadata_map
        _check_export(model, metadata)
        self._input = self._session.get_inputs()[0]
        batch, channels, *sides = self._input.shape
        if channels != 3 or (isinstance(batch, int) and batch != 1):
            raise TectumError(f"{model} does not take one colour image; {EXPORT} and batch=1")
        self._fixed = all(isinstance(side, int) for side in sides)
        if self._fixed and size not in (0, min(sides)):
            raise TectumError(
                f"{model} takes only size {min(sides)}; set the size to 0, or export it with "
                "another imgsz or dynamic=True"
            )
        self._shape = sides if self._fixed else ast.literal_eval(metadata["imgsz"])
        self._size, self._stride = size, int(metadata.get("stride", 32))
        names = ast.literal_eval(metadata["names"])
        self.description = ModelDescription(
            model,
            metadata["task"],
            size or min(self._shape),
            Normalisation(),
            classes=tuple(str(names[number]).lower() for number in range(len(names))),
            threshold=THRESHOLD,
            quick=is_quick(file.stat().st_size, size**2 or math.prod(self._shape)),
        )

    def __call__(self, image: Array) -> Predictions:
        padded, scale, offset = self._letterbox(image)
        batch = as_batch([padded], *np.array(self.description.normalisation, "f4"))
        if self._input.type == "tensor(float16)":
            batch = batch.astype(np.float16)
        outputs = self._session.run(None, {self._input.name: batch})
        head, *others = (output[0].astype(np.float32, copy=False) for output in outputs)
        prototypes = others[0] if self.description.task == "segment" else None
        boxes, classes, scores, coefficients = self._decode(
            head, 0 if prototypes is None else len(prototypes)
        )
        found, kept = predictions_of(
            self.description, image, (boxes - offset) / scale, classes, scores
        )
        if prototypes is None:
            return found
        cells = (found.boxes * scale + offset) * prototypes.shape[1] / len(padded)
        logits = np.tensordot(coefficients[kept], prototypes, axes=1)
        return Predictions(found.boxes, found.labels, found.scores, (*map(_mask, logits, cells),))

    def _letterbox(self, image: Array) -> tuple[Array, Array, Array]:
        """The input image, and the scale and offset that take a box into it."""
        height, width = image.shape[:2]
        zoom = min(self._shape[0] / height, self._shape[1] / width)
        if not self._fixed:
            zoom = zoom_for(image, self._size) if self._size else min(zoom, MOST_ZOOM)
        small = zoomed(image, zoom)
        sides = np.array(small.shape[:2])
        padding = self._shape - sides if self._fixed else -sides % self._stride
        (top, left), (bottom, right) = (padding // 2).tolist(), (padding - padding // 2).tolist()
        padded = cv2.copyMakeBorder(
            small, top, bottom, left, right, cv2.BORDER_CONSTANT, value=(PADDING_GREY,) * 3
        )
        return padded, np.tile(sides[::-1] / (width, height), 2), np.array((left, top) * 2)

    def _decode(self, head: Array, prototypes: int) -> tuple[Array, Array, Array, Array]:
        """Each candidate's box, class, score and mask coefficients."""
        if head.shape[1] == 6 + prototypes:  # end to end, or with NMS: a row for each detection
            return head[:, :4], head[:, 5].round().astype(int), head[:, 4], head[:, 6:]
        count = len(self.description.classes)
        if len(head) != 4 + count + prototypes:
            raise TectumError(
                f"{self.description.name} gives an output of shape {head.shape}, which does not "
                f"fit its {count} classes; {EXPORT}"
            )
        boxes, scores, coefficients = np.split(head, [4, 4 + count])  # a column for each anchor
        return corner_boxes(boxes.T), scores.argmax(axis=0), scores.max(axis=0), coefficients.T


def _check_export(model: str, metadata: Mapping[str, str]) -> None:
    if "names" not in metadata or "task" not in metadata:
        raise TectumError(f"{model} lacks Ultralytics' class names and task; {EXPORT}")
    if metadata["task"] not in ("detect", "segment"):
        raise TectumError(
            f"{model} is for the task '{metadata['task']}'; give one for 'detect' or 'segment'"
        )
    # Its output has the shape of YOLO's, and another meaning. Older exports name no head.
    kind = metadata.get("head") or metadata.get("description", "")
    if "rtdetr" in kind.lower().replace("-", ""):
        raise TectumError(f"{model} is an RT-DETR; {EXPORT}, or give transformers' RT-DETR")


def _mask(logits: Array, box: Array) -> Array:
    """The part of a map that a box covers, with the box in the map's cells."""
    shape = np.ceil((box[2:] - box[:2]) * MASK_ZOOM - 1e-3).clip(min=1).astype(int)
    step = (box[2:] - box[:2]) / shape
    to_cells = np.column_stack([np.diag(step), box[:2] + step / 2 - 0.5])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    part = cv2.warpAffine(logits, to_cells, shape, flags=flags, borderMode=cv2.BORDER_REPLICATE)
    return (part > 0).astype(np.uint8)
