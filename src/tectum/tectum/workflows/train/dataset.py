"""The frames of a recording, held for several passes."""

import logging
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from tectum._util.progress import Progress
from tectum.errors import TectumError
from tectum.io.labels.boxes import Annotation, Annotations
from tectum.io.sources import Source
from tectum.memory.store import Memory
from tectum.pipeline.config import Config
from tectum.pipeline.runner import Pipeline
from tectum.records import Array, Depth, Frame, Object
from tectum.stages.base import DEPTH, GIVEN_BOXES
from tectum.vision.detection.features import working_size

MOST_BYTES = 2_000_000_000
RUN = 30
"""Frames in a row that are kept together when a recording is thinned."""
log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Shot:
    """A rectified frame at the detectors' working size, with all that goes with it."""

    index: int
    name: str | None
    frame: Frame
    depth: Depth
    boxes: Sequence[Annotation] | None
    """Labels or another detector's boxes; None if it is not labelled."""

    @property
    def image(self) -> Array:
        assert self.frame.image is not None
        return self.frame.image


def read_footage(
    source: Source,
    span: range,
    labels: Annotations | None,
    config: Config,
    memory: Memory,
    progress: Progress,
) -> list[Shot]:
    """All of `span`, or evenly spread stretches of it if all would not fit into memory."""
    pipeline = Pipeline(config, memory, only=("camera", "depth"))
    shots: list[Shot] = []
    every, run = 1, 1 if source.stills else RUN
    for capture in progress(source.captures(span.start, span.stop), len(span), "Reading"):
        if capture.image is None:
            raise TectumError(
                f"{source.path} has no images to learn from; choose a recording that has"
            )
        if (capture.index - span.start) // run % every:
            continue
        given = (
            [*map(Annotation, capture.detections)] if labels is None else labels.get(capture.index)
        )
        result = pipeline.process(replace(capture, detections=tuple(x.object for x in given or ())))
        frame = result.frame
        assert frame.image is not None
        image, scale = working_size(frame.image)
        frame = replace(
            frame,
            image=image,
            camera=frame.camera and frame.camera.resized(*image.shape[1::-1]),
            follows=frame.follows
            and not source.stills
            and (every == 1 or shots[-1].index == capture.index - 1),
        )
        rectified = zip(given or (), result.records[GIVEN_BOXES.name].objects, strict=True)
        boxes = given and [replace(x, object=_scaled(found, scale)) for x, found in rectified]
        shots.append(Shot(capture.index, capture.name, frame, result.records[DEPTH.name], boxes))
        if len(shots) == 1 and (every := math.ceil(len(span) * _bytes(shots[0]) / MOST_BYTES)) > 1:
            log.warning("only one in %d frames fits into memory, and is learnt from", every)
    if not shots:
        raise TectumError(f"no frame of {source.path} could be read; check the recording")
    return shots


def stretches(shots: Sequence[Shot]) -> Iterator[range]:
    """The runs of frames that follow each other."""
    starts = [n for n, shot in enumerate(shots) if not (n and shot.frame.follows)]
    return map(range, starts, [*starts[1:], len(shots)])


def _scaled(found: Object, scale: float) -> Object:
    return replace(found, box=tuple(edge * scale for edge in found.box))


def _bytes(shot: Shot) -> int:
    parts = (shot.image, *vars(shot.depth).values())
    return sum(x.nbytes for x in parts if isinstance(x, np.ndarray))
