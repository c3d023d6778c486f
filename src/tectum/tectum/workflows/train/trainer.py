"""One run of `tectum train`."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from pathlib import Path
from statistics import mode

import numpy as np

from tectum._util.progress import Progress, quietly
from tectum.errors import TectumError, suggest
from tectum.evaluate.classes import class_of
from tectum.io.sources import Source
from tectum.memory.store import Memory, check_label
from tectum.pipeline.config import Config
from tectum.stages.detector import DetectorSettings
from tectum.vision.context.static import mounting
from tectum.vision.detection.detector import Detector
from tectum.vision.detection.examples import Example
from tectum.workflows.train.cycle import LEAST_FRAMES, Round, examined, held_back, rounds
from tectum.workflows.train.dataset import Sample, read_dataset
from tectum.workflows.train.fitting import Fitter, spread
from tectum.workflows.train.labels import check_labels
from tectum.workflows.train.plan import Plan
from tectum.workflows.train.pseudo_labels import label_by_tracks
from tectum.workflows.train.teachers import teach

REHEARSED, EXAMINED = 48, 40
"""Frames that a saved detector keeps of each."""
LEAST_FOUND, LEAST_VALIDATION = 20, 15.0


@dataclass(frozen=True)
class Training:
    plan: Plan
    samples: Sequence[Sample]
    rounds: Sequence[Round]
    detector: Detector
    saved: bool


def train(
    source: Source,
    plan: Plan,
    memory: Memory | str | Path | None = None,
    config: Config | None = None,
    frames: range | None = None,
    progress: Progress = quietly,
    announce: Callable[[int, Round], object] = lambda number, _: None,
) -> Training:
    """Train a detector and put it into use. Nothing is written to the memory before the end."""
    memory = Memory.of(memory)
    memory.check_writable()
    config = config or Config.load(source.profile)
    if "detector" not in config.stages:
        raise TectumError(f"the profile {config.profile} has no detector; use indoor or road")
    versions, name = memory.detectors(), check_label(plan.label)
    # Another spelling of a class would find each object a second time.
    plan = replace(plan, label=next((x for x in versions if class_of(x) == class_of(name)), name))
    earlier = _earlier(plan, memory)
    settings = config.stages["detector"].settings
    assert isinstance(settings, DetectorSettings)
    kind = plan.kind or (earlier.head.kind if earlier else "conv")
    fitter = Fitter(kind, settings.backbone(), plan.effort, progress)  # type: ignore[arg-type]
    samples = _dataset(
        source, plan, range(len(source)) if frames is None else frames, config, memory, progress
    )

    done: list[Round] = []
    taught: Mapping[int, Example] = {}
    if plan.teacher != "self":
        taught = teach(plan, samples, fitter, config, memory)
        done.append(_first_round(plan, samples, taught, earlier, fitter))
        announce(1, done[0])
    detector = done[0].detector if done else earlier
    assert detector is not None
    label = partial(label_by_tracks, samples, config=config, memory=memory)
    anew = earlier is None or len(earlier.rehearsal) < REHEARSED
    cycle = rounds(
        detector, samples, taught, fitter, label, trusted=plan.teacher == "labels", anew=anew
    )
    for this in islice(cycle, plan.round_count - len(done)):
        done.append(this)
        announce(len(done), this)
    if not done and not detector.exam and len(samples) < LEAST_FRAMES:
        raise TectumError(f"too few frames to hold any back; give {LEAST_FRAMES} or more")
    if not done:
        raise _found_nothing(plan)
    if not (kept := [x for x in done if x.kept]):
        return Training(plan, samples, done, detector, saved=False)
    detector = _finished(kept[-1], samples, earlier, fitter)
    if plan.teacher == "self" and memory.detectors().get(plan.label) != versions.get(plan.label):
        raise TectumError(f"'{plan.label}' was changed meanwhile, so nothing is saved; train again")
    memory.keep_detector(plan.label, detector.arrays())
    return Training(plan, samples, done, detector, saved=True)


def _earlier(plan: Plan, memory: Memory) -> Detector | None:
    """The detector to go on from."""
    versions, taught = memory.detectors(), set(memory.taught().values())
    known = {"self": versions.keys(), "taught": taught}.get(plan.teacher, {plan.label})
    if plan.label not in known:
        what = "trained" if plan.teacher == "self" else "taught"
        remedy = suggest(plan.label, known) if known else f"nothing is {what} there"
        raise TectumError(f"'{plan.label}' is not {what} in {memory.folder}; {remedy}")
    if plan.label not in versions or (plan.fresh and plan.teacher != "self"):
        return None
    return Detector.restored(plan.label, memory.detector(versions[plan.label]) or {}, examples=True)


def _dataset(
    source: Source, plan: Plan, span: range, config: Config, memory: Memory, progress: Progress
) -> list[Sample]:
    labels = None
    if plan.teacher == "labels":
        labels = source.boxes_in(plan.labels) if plan.labels else source.annotations()
        check_labels(source, labels, plan.label, span)
    if plan.detections and not (source.options.detections or "detections" in source.topics):
        raise TectumError(f"open the source with SourceOptions(detections='{plan.detections}')")
    return read_dataset(source, span, labels, config, memory, progress)


def _first_round(
    plan: Plan,
    samples: Sequence[Sample],
    taught: Mapping[int, Example],
    earlier: Detector | None,
    fitter: Fitter,
) -> Round:
    if plan.teacher != "labels" and sum(len(x.boxes) for x in taught.values()) < LEAST_FOUND:
        raise _found_nothing(plan)
    rehearsal, old_exam = (earlier.rehearsal, earlier.exam) if earlier else ((), ())
    reserved = examined(samples, old_exam)
    fresh = {n: x for n, x in taught.items() if n not in reserved} or taught
    held = [] if reserved else held_back(samples, fresh)
    examples = {n: x for n, x in fresh.items() if n not in held}
    learnt, exam = list(examples.values()), _blend(old_exam, [fresh[n] for n in held], EXAMINED)
    head = fitter.head(learnt, rehearsal, earlier.head if earlier else None)
    detector = fitter.calibrated(plan.label, head, exam)
    # What cannot be learnt was no class, but a teacher's chance mistakes.
    if plan.teacher != "labels" and detector.validation < LEAST_VALIDATION:
        raise _found_nothing(plan)
    to_beat = np.nan
    if earlier and exam and plan.teacher != "labels":
        to_beat = fitter.score(earlier, exam)
    detector = replace(detector, rehearsal=_blend(rehearsal, learnt, REHEARSED), exam=exam)
    this = Round(examples, 0, detector.validation, to_beat, detector)
    return this if this.kept or earlier is None else replace(this, detector=earlier)


def _finished(
    last: Round, samples: Sequence[Sample], earlier: Detector | None, fitter: Fitter
) -> Detector:
    """With its facing, and with the static context of the camera that most examples are of."""
    detector, camera = last.detector, mode(mounting(samples[n].frame) for n in last.examples)
    facing = fitter.facing(
        detector.head, [*last.examples.values(), *(earlier.rehearsal if earlier else ())]
    )
    if facing is None and earlier and earlier.head.kind == detector.head.kind != "hog":
        facing = earlier.facing
    shown = [
        (samples[n], x) for n, x in last.examples.items() if mounting(samples[n].frame) == camera
    ]
    # Loose photos share no camera.
    if not any(sample.frame.camera or sample.frame.follows for sample, _ in shown):
        return replace(detector, facing=facing)
    return replace(
        detector, facing=facing, context=fitter.context(detector, shown), mounting=camera
    )


def _blend(old: Sequence[Example], new: Sequence[Example], most: int) -> tuple[Example, ...]:
    old = spread(old, max(most // 2, most - len(new)))
    return (*old, *spread(new, most - len(old)))


def _found_nothing(plan: Plan) -> TectumError:
    return TectumError(
        f"found nothing that is '{plan.label}' in this recording, so nothing is saved; "
        "record it, or try another teacher"
    )
