"""Unknown objects that keep coming back."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import count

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

    def __init__(self) -> None:
        self._describe, self._numbers = Describer(("colour", "size")), count(1)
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
        group = min(
            self._groups.values(), key=lambda x: gap(x.description, description), default=None
        )
        if group is None or gap(group.description, description) > SAME:
            if len(self._groups) == MOST_GROUPS:
                del self._groups[min(self._groups, key=lambda n: self._groups[n].summary.visits)]
            summary = Stranger(next(self._numbers), 0, on_plain_ground(view, THUMBNAIL))
            group = self._groups[summary.id] = _Group(description, [], summary)
        group.views = [*group.views, view][-MOST_VIEWS:]
        group.summary = Stranger(group.summary.id, group.summary.visits + 1, group.summary.picture)

    def dismiss(self, is_known: Callable[[View], bool]) -> None:
        self._groups = {n: x for n, x in self._groups.items() if not is_known(x.views[-1])}
