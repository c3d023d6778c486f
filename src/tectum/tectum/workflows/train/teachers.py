"""Who says what is in the dataset."""

from collections.abc import Sequence

import numpy as np

from tectum.errors import TectumError, suggest
from tectum.evaluate.classes import class_of
from tectum.geometry.boxes import as_array
from tectum.memory.store import Memory
from tectum.pipeline.config import Config
from tectum.pipeline.runner import Pipeline
from tectum.records import UNKNOWN, DetectionArray, Priors
from tectum.stages.base import CATEGORIZED, DETECTIONS, RECOGNIZED
from tectum.vision.context.scores import ScoreScale
from tectum.vision.detection.examples import Example
from tectum.vision.detection.selection import Cells
from tectum.vision.quantities import lens_of
from tectum.workflows.train import geometry, slow_teachers
from tectum.workflows.train.dataset import Sample
from tectum.workflows.train.fitting import Fitter
from tectum.workflows.train.labels import labelled_examples
from tectum.workflows.train.plan import Plan
from tectum.workflows.train.pseudo_labels import label_by_tracks

NOTHING = Cells(np.empty((0, 4)), np.empty(0))
NAMED, NAMELESS = 3.0, -2.0
"""Log-odds of a region that has the taught name, and of one that has none."""


def teach(
    plan: Plan, samples: Sequence[Sample], fitter: Fitter, config: Config, memory: Memory
) -> dict[int, Example]:
    """The teacher's examples, by place in the dataset. It leaves out the frames it has not seen."""
    if plan.teacher == "labels":
        return labelled_examples(samples, plan.label)
    found = _findings(plan, samples, fitter, config, memory)
    labelling = label_by_tracks(samples, [x or NOTHING for x in found], config, memory)
    return {n: x for n, x in labelling.examples.items() if found[n] is not None}


def _findings(
    plan: Plan, samples: Sequence[Sample], fitter: Fitter, config: Config, memory: Memory
) -> Sequence[Cells | None]:
    if plan.teacher == "geometry":
        assert plan.extent is not None
        proposals = geometry.propose(samples, plan.extent, fitter.backbone, fitter.progress)
        return proposals.cells(len(samples))
    if plan.teacher == "taught":
        return _recognised(plan.label, samples, fitter, config, memory)
    if plan.teacher == "hog":
        ask, name = slow_teachers.hog_teacher(fitter.backbone), "hog"
    elif plan.teacher == "detr":
        ask, name = slow_teachers.detr_teacher(plan.label, plan.model)
    else:
        return _given(plan.label, samples)
    return slow_teachers.ask_sparingly(samples, ask, name, plan.questions, fitter.progress)


def _recognised(
    label: str, samples: Sequence[Sample], fitter: Fitter, config: Config, memory: Memory
) -> list[Cells]:
    pipeline, found = Pipeline(config, memory, only=("saliency", "tracker", "recognizer")), []
    for sample in fitter.progress(samples, len(samples), "Recognising"):
        header = sample.frame.header
        nothing = dict.fromkeys((DETECTIONS.name, CATEGORIZED.name), DetectionArray(header))
        given = {"frame": sample.frame, "depth": sample.depth, **nothing}
        result = pipeline.step(given | {"priors": Priors(header, lens_of(sample.frame))})
        objects = [x for x in result[RECOGNIZED].tracks if x.label in (label, UNKNOWN)]
        logits = np.array([NAMED if x.label == label else NAMELESS for x in objects])
        found.append(Cells(as_array([x.box for x in objects]), logits))
    return found


def _given(label: str, samples: Sequence[Sample]) -> list[Cells]:
    """Another detector's boxes. If it names no classes, all of them are meant."""
    groups = [[entry.object for entry in sample.boxes or ()] for sample in samples]
    names = {class_of(x.label) for group in groups for x in group}
    wanted = names if names <= {UNKNOWN, "object"} else {class_of(label)}
    if not wanted <= names:
        raise TectumError(
            f"the teacher found no '{label}', so nothing is saved; {suggest(label, names)}"
        )
    scale = ScoreScale()
    scale.logits(np.array([x.score for group in groups for x in group], float))
    groups = [[x for x in group if class_of(x.label) in wanted] for group in groups]
    return [
        Cells(
            as_array([x.box for x in group]),
            scale.logits(np.array([x.score for x in group], float)),
        )
        for group in groups
    ]
