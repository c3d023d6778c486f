"""Unknown objects that keep coming back."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from tectum.records import Stranger, View
from tectum.vision.recognition.cues import Describer, Description, gap
from tectum.vision.recognition.views import on_plain_ground

MOST_GROUPS, MOST_VIEWS = 30, 5
SAME = 0.12
THUMBNAIL = 64


@dataclass
class _Group:
    description: Description
    views: list[View]
    summary: Stranger


class Strangers:
    """Grouped by colour and size alone, which need no network and next to no time."""

    def __init__(self, ids: Iterator[int]) -> None:
        self._describe, self._numbers = Describer(("colour", "size")), ids
        self._groups: dict[int, _Group] = {}

    @property
    def returning(self) -> tuple[Stranger, ...]:
        """Those met more than once, the most frequent first."""
        groups = (x.summary for x in list(self._groups.values()) if x.summary.visits > 1)
        return tuple(sorted(groups, key=lambda stranger: -stranger.visits))

    def views(self, number: int) -> list[View]:
        return list(group.views) if (group := self._groups.get(number)) else []

    def meet(self, view: View) -> None:
        description = self._describe(view)
        groups = list(self._groups.values())  # `dismiss` may run in another thread
        group = min(groups, key=lambda x: gap(x.description, description), default=None)
        if group is None or gap(group.description, description) > SAME:
            if len(groups) >= MOST_GROUPS:
                self._groups.pop(min(groups, key=lambda x: x.summary.visits).summary.id, None)
            summary = Stranger(next(self._numbers), 0, on_plain_ground(view, THUMBNAIL))
            group = self._groups[summary.id] = _Group(description, [], summary)
        group.views = [*group.views, view][-MOST_VIEWS:]
        group.summary = Stranger(group.summary.id, group.summary.visits + 1, group.summary.picture)

    def dismiss(self, is_known: Callable[[View], bool]) -> None:
        for number, group in list(self._groups.items()):
            if is_known(group.views[-1]):
                self._groups.pop(number, None)
