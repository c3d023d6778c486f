"""What to train, checked before any work is done."""

from dataclasses import dataclass
from pathlib import Path
from typing import get_args

from tectum.errors import TectumError, suggest
from tectum.evaluate.classes import class_of
from tectum.models.description import DEFAULT_DETECTOR
from tectum.vision.detection.detector import Kind

TEACHERS = ("labels", "hog", "detr", "geometry", "taught", "self")
DETR = DEFAULT_DETECTOR
SIZES = {"car": (4.2, 1.75, 1.5), "person": (0.6, 0.45, 1.72)}
MOST_ROUNDS = 100


@dataclass(frozen=True)
class Plan:
    """The options of `tectum train`, whose help explains each."""

    label: str
    teacher: str = "labels"
    kind: str | None = None
    labels: Path | None = None
    size: tuple[float, ...] = ()
    rounds: int | None = None
    effort: float = 1.0
    fresh: bool = False
    model: str = DETR
    questions: int = 80

    def __post_init__(self) -> None:
        if self.kind not in (None, *get_args(Kind)):
            raise TectumError(
                f"there is no kind '{self.kind}'; {suggest(str(self.kind), get_args(Kind))}"
            )
        if not (
            1 <= self.round_count <= MOST_ROUNDS and 0 < self.effort <= 100 and self.questions > 1
        ):
            raise TectumError(
                f"give 1 to {MOST_ROUNDS} rounds, an effort over 0 up to 100, and 2+ questions"
            )
        if len(self.size) > 3 or not all(0.01 <= side <= 30 for side in self.size):
            raise TectumError(
                "a size is HEIGHT, WIDTH,HEIGHT or LENGTH,WIDTH,HEIGHT, from 0.01 to 30 m"
            )
        if self.teacher == "geometry" and self.extent is None:
            raise TectumError(f"the size of '{self.label}' is not built in; give --size METRES")
        if self.teacher == "hog" and class_of(self.label) != "person":
            raise TectumError(
                "the hog teacher knows only people; use --label person, or another teacher"
            )

    @property
    def round_count(self) -> int:
        return (1 if self.teacher == "labels" else 3) if self.rounds is None else self.rounds

    @property
    def extent(self) -> tuple[float, ...] | None:
        """Length, width and height. A height alone scales the built-in shape, or else a cube."""
        usual = SIZES.get(class_of(self.label))
        if len(self.size) == 1 and usual:
            return tuple(side * self.size[0] / usual[2] for side in usual)
        return (self.size[:1] * 2 + self.size)[-3:] or usual

    @property
    def detections(self) -> str | None:
        """The file or topic of another detector, if that is the teacher."""
        return None if self.teacher in TEACHERS else self.teacher
