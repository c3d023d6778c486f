"""`tectum teach --hand` and `tectum recognize --hand`."""

from collections.abc import Sequence
from pathlib import Path

from tectum._util.wording import counted
from tectum.errors import TectumError
from tectum.pipeline.config import Config
from tectum.vision.hands.signs import Sign, parts
from tectum.workflows.teach import Framing, expand
from tectum.workflows.teach_hands import HandTeacher


def teach_hand(
    label: str,
    paths: Sequence[Path],
    memory: Path | None,
    config: Config,
    framing: Framing,
    gesture: bool,
) -> None:
    teacher = HandTeacher(memory, config)
    files = [found for given in paths for found in expand(given)]
    signs = [sign for path in files for sign in _read(teacher, path, framing, gesture)]
    teacher.teach(label, signs)
    total = list(teacher.memory.signs().values()).count(label)
    kind = "gesture" if parts(signs[0], "path") else "posture"
    print(f"Taught the {kind} '{label}' from {counted(len(signs), 'example')}. It has {total} now.")


def recognize_hand(
    teacher: HandTeacher, path: Path, framing: Framing, gesture: bool, reject: bool
) -> list[tuple[str, float]]:
    """One answer, or one for each path of a text file."""
    signs = _read(teacher, path, framing, gesture)
    groups = [[sign] for sign in signs] if parts(signs[0], "path") else [signs]
    return [teacher.recognize(group, reject=reject) for group in groups]


def _read(teacher: HandTeacher, path: Path, framing: Framing, gesture: bool) -> list[Sign]:
    if framing.pixel or framing.mask:
        raise TectumError("a hand is found by its depth; leave --at and --mask out")
    return teacher.read(
        path, gesture=gesture, frames=framing.frames or slice(0, None), options=framing.options
    )
