"""`tectum teach` and `tectum recognize`."""

import json
import logging
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from tectum._util.wording import counted
from tectum.cli import options
from tectum.errors import TectumError, raise_first

if TYPE_CHECKING:
    from tectum.io.sources import SourceOptions
    from tectum.pipeline.config import Config
    from tectum.workflows.teach import Framing

Paths = Annotated[
    list[Path],
    Argument(metavar="PATH...", help="Photos, PCD or PLY clouds, folders of them, or recordings."),
]
At = Annotated[
    str | None,
    Option(metavar="X,Y", help="A pixel of the object in a scene. [default: the most central]"),
]
Mask = Annotated[
    Path | None,
    Option(metavar="FILE", help="White on the object. [default: PHOTO_mask.png, if there]"),
]
Hand = Annotated[
    bool, Option("--hand", help="A hand's sign, in depth images, clouds, paths or recordings.")
]
Gesture = Annotated[
    bool, Option("--gesture", help="Each recording shows a hand's moving gesture, once.")
]
Correct = Annotated[
    bool | None,
    Option(
        "--correct/--no-correct",
        help="It was taught under another name, or is another thing. [default: judged by its look]",
        show_default=False,
    ),
]


def teach(
    label: Annotated[
        str, Argument(metavar="LABEL", help="The object's name: any text but 'unknown'.")
    ],
    paths: Paths,
    memory: options.MemoryFolder = None,
    hand: Hand = False,
    gesture: Gesture = False,
    at: At = None,
    mask: Mask = None,
    frames: options.Frames = ":",
    views: Annotated[int, Option(min=1, max=100, help="Taken from a recording, at most.")] = 8,
    correct: Correct = None,
    topic: options.Topics = None,
    calibration: options.Calibrations = None,
    depth_scale: options.DepthScale = None,
    rate: options.Rate = None,
    config: options.ConfigFile = None,
    assignments: options.Assignments = None,
) -> None:
    """Teach an object or a hand sign. A label gains views; a thing's old name loses them."""
    from tectum.cli.hands import teach_hand
    from tectum.memory.store import check_label
    from tectum.workflows.teach import Teacher

    reading = options.source_options(None, topic, calibration, None, depth_scale, rate)
    label, framing = check_label(label), _framing(at, mask, frames, views, reading)
    if (hand or gesture) and correct:
        raise TectumError("--correct is for objects; move a sign with 'tectum memory move'")
    if hand or gesture:
        teach_hand(label, paths, memory, _settings("hands", config, assignments), framing, gesture)
        return
    teacher = Teacher(memory, _settings(None, config, assignments))
    teacher.memory.check_writable()
    taken = list(teacher.read(paths, framing))
    teaching = teacher.teach(label, [x for _, found in taken for x in found], correct=correct)
    for path, found in taken:
        height, width = found[0].mask.shape
        shape = "without 3D" if found[0].points is None else f"{len(found[0].points)} points"
        print(f"{path}: {counted(len(found), 'view')}, {width} x {height} px, {shape}")
    total = list(teacher.memory.taught().values()).count(label)
    print(f"Taught '{label}'. It has {counted(total, 'view')} now.")
    if teaching.moved:
        print(teaching.correction)
        print("If it is another thing, run 'tectum memory undo' and teach it with --no-correct.")
    elif correct:
        print("No other name looks like it, so nothing was moved; see 'tectum memory views'.")
    for other in teaching.alike:
        print(f"It is confusingly like '{other}'; teach both from the sides on which they differ.")
    if teaching.alike and correct is None:
        print("If they are one thing, teach it again with --correct.")


def recognize(
    paths: Paths,
    memory: options.MemoryFolder = None,
    as_json: Annotated[bool, Option("--json", help="One line of JSON a path.")] = False,
    best_guess: Annotated[bool, Option("--best-guess", help="Never answer 'unknown'.")] = False,
    hand: Hand = False,
    gesture: Gesture = False,
    at: At = None,
    mask: Mask = None,
    frames: options.Frames = ":",
    topic: options.Topics = None,
    calibration: options.Calibrations = None,
    depth_scale: options.DepthScale = None,
    rate: options.Rate = None,
    config: options.ConfigFile = None,
    assignments: options.Assignments = None,
) -> None:
    """Name the object or hand sign in each photo, cloud or recording."""
    from tectum.cli.hands import recognize_hand
    from tectum.memory.store import Memory
    from tectum.workflows.teach import Teacher, expand
    from tectum.workflows.teach_hands import HandTeacher

    hand, opened, reject = hand or gesture, Memory(memory), not best_guess
    if not (opened.signs() if hand else opened.taught()):
        logging.warning("nothing is taught in %s; see 'tectum teach'", opened.folder)
    reading = options.source_options(None, topic, calibration, None, depth_scale, rate)
    framing, faults = _framing(at, mask, frames, 1, reading), []
    settings = _settings("hands" if hand else None, config, assignments)
    teacher = HandTeacher(opened, settings) if hand else Teacher(opened, settings)
    for path in (found for given in paths for found in expand(given)):
        try:
            if isinstance(teacher, HandTeacher):
                answers = recognize_hand(teacher, path, framing, gesture, reject)
            else:
                ((_, (view,)),) = teacher.read([path], framing)
                answers = [teacher.recognize(view, reject=reject)]
        except TectumError as error:  # the other paths still get their answers
            faults.append(error)
            continue
        for label, score in answers:
            line = {"path": str(path), "label": label, "score": round(score, 4)}
            print(json.dumps(line) if as_json else f"{path}: {label} ({score:.2f})")
    raise_first(faults)


def _settings(profile: str | None, config: Path | None, assignments: list[str] | None) -> "Config":
    from tectum.pipeline.config import Config, parse_assignments

    return Config.load(profile, config, parse_assignments(assignments or ()))


def _framing(
    at: str | None, mask: Path | None, frames: str, views: int, reading: "SourceOptions"
) -> "Framing":
    from tectum.io.sources import frame_span
    from tectum.workflows.teach import Framing

    try:
        column, row = map(float, (at or "0,0").split(","))
    except ValueError:
        raise TectumError(f"--at {at} is no pixel; write column and row, such as 320,240") from None
    span = frame_span(frames, 10**9)
    return Framing(
        (column, row) if at else None, slice(span.start, span.stop), views, mask, reading
    )
