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
class Sample:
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


def read_dataset(
    source: Source,
    span: range,
    labels: Annotations | None,
    config: Config,
    memory: Memory,
    progress: Progress,
) -> list[Sample]:
    """All of `span`, or evenly spread stretches of it if all would not fit into memory."""
    pipeline = Pipeline(config, memory, only=("camera", "depth"))
    samples: list[Sample] = []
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
            and (every == 1 or samples[-1].index == capture.index - 1),
        )
        rectified = zip(given or (), result[GIVEN_BOXES].objects, strict=True)
        boxes = given and [replace(x, object=_scaled(found, scale)) for x, found in rectified]
        samples.append(Sample(capture.index, capture.name, frame, result[DEPTH], boxes))
        if (
            len(samples) == 1
            and (every := math.ceil(len(span) * _bytes(samples[0]) / MOST_BYTES)) > 1
        ):
            log.warning("only one in %d frames fits into memory, and is learnt from", every)
    if not samples:
        raise TectumError(f"no frame of {source.path} could be read; check the recording")
    return samples


def stretches(samples: Sequence[Sample]) -> Iterator[range]:
    """The runs of frames that follow each other."""
    starts = [n for n, sample in enumerate(samples) if not (n and sample.frame.follows)]
    return map(range, starts, [*starts[1:], len(samples)])


def _scaled(found: Object, scale: float) -> Object:
    return replace(found, box=tuple(edge * scale for edge in found.box))


def _bytes(sample: Sample) -> int:
    parts = (sample.image, *vars(sample.depth).values())
    return sum(x.nbytes for x in parts if isinstance(x, np.ndarray))
