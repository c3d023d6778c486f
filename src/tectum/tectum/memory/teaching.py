"""Teaching an object, for every way in: what is new is saved, and what was misnamed is moved."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from tectum._util.wording import counted
from tectum.errors import TectumError
from tectum.memory.store import OF_OBJECTS, Example, Memory, check_label
from tectum.records import View
from tectum.vision.recognition.corrections import NEAR, Appearance, least_gaps, showing_the_same
from tectum.vision.recognition.recognizer import Recognizer


@dataclass(frozen=True)
class Teaching:
    """What teaching an object does to a memory."""

    label: str
    views: Sequence[View]
    moved: Sequence[Example]
    """The earlier views that show the same thing, with the names that they lose."""
    alike: Sequence[str]
    """The objects that keep their views, though it could be taken for them."""

    @property
    def moved_from(self) -> Mapping[str, int]:
        """How many views each name loses."""
        return Counter(sorted(x.label for x in self.moved))

    @property
    def correction(self) -> str:
        """A sentence on what was moved; empty if nothing was."""
        lost = [f"{counted(n, 'view')} from '{name}'" for name, n in self.moved_from.items()]
        return f"It had another name: moved {' and '.join(lost)}." if lost else ""

    def save(self, memory: Memory) -> None:
        """As one change, which one `undo` reverses."""
        memory.teach(self.views, {x.id: self.label for x in self.moved})


def plan_teaching(
    memory: Memory,
    recognizer: Recognizer,
    label: str,
    views: Iterable[View],
    correct: bool | None = None,
) -> Teaching:
    """The slow part of teaching, which changes nothing in the memory yet.

    `correct` says that the thing was taught under another name, or that it was not. With None,
    only what surely shows the same thing is moved.
    """
    label = check_label(label)
    if not (views := [replace(view, label=label) for view in views]):
        raise TectumError("there is no view to teach; give at least one")
    recognizer.catch_up(memory.taught(), memory.view)
    alike = {*recognizer.alike(views), *(recognizer.recognize(view)[0] for view in views)}
    others = [x for x in memory.examples(among=OF_OBJECTS) if x.label != label]
    moved = []
    if others and correct is not False:
        moved = _misnamed(memory, recognizer, views, others, alike, is_told=bool(correct))
    remaining = {x.label for x in {*others}.difference(moved)}
    return Teaching(label, views, moved, sorted(alike & remaining))


def _misnamed(
    memory: Memory,
    recognizer: Recognizer,
    views: Sequence[View],
    others: Sequence[Example],
    alike: set[str],
    *,
    is_told: bool,
) -> list[Example]:
    """The views that show the same thing, and the rest of their teachings."""
    new = [Appearance(view, recognizer.describe) for view in views]
    near = alike | {name for x in new for name in recognizer.gallery.alike(x.description, NEAR)}
    taught = {
        x.id: Appearance(replace(view, teaching=x.teaching), recognizer.describe)
        for x in others
        if x.label in near and (view := memory.view(x.id))
    }
    by_id, same = {x.id: x for x in others}, showing_the_same(new, taught)
    if is_told and (gaps := least_gaps(new, taught)):
        nearest = by_id[min(gaps, key=gaps.__getitem__)]
        same.add(nearest.id)
        same |= {key for key in gaps if by_id[key].label == nearest.label and gaps[key] < NEAR}
    teachings = {(by_id[key].label, by_id[key].teaching) for key in same}
    return [x for x in others if (x.label, x.teaching) in teachings]
