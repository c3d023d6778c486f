"""Recognition that keeps up with a memory."""

from collections.abc import Callable, Mapping, Sequence
from itertools import islice

from scipy.special import expit

from tectum._util.overlap import overlapped
from tectum.errors import TectumError
from tectum.records import UNKNOWN, View
from tectum.vision.recognition.cues import Describer, Description
from tectum.vision.recognition.gallery import Evidence, Gallery, Learner

UNLISTED = -6.0
"""The logit of a label that a look does not list."""


class Recognizer:
    """Names views from those that were taught."""

    def __init__(self, describe: Describer, learner: Learner) -> None:
        self.describe, self._learner = describe, learner
        self.gallery = Gallery([], learner)
        self._taught: Mapping[str, str] = {}
        self._descriptions: dict[str, Description] = {}

    def catch_up(self, taught: Mapping[str, str], load: Callable[[str], View | None]) -> bool:
        """Take the label of each view by id; only new views are described. True if any changed."""
        if taught is self._taught or not (taught or self._taught):
            return False
        kept = {key: x for key, x in self._descriptions.items() if key in taught}
        views = ((key, view) for key in taught.keys() - kept.keys() if (view := load(key)))
        # The first opens the network, for all.
        new = dict(map(self._described, islice(views, 1)))
        new.update(overlapped(self._described, views))
        self._descriptions, self._taught = kept | new, taught
        self.gallery = Gallery(
            [(taught[key], x) for key, x in self._descriptions.items()], self._learner
        )
        return True

    def alike(self, views: Sequence[View]) -> list[str]:
        """Before views are taught: the other objects that they could be taken for."""
        descriptions = list(map(self.describe, views))
        if not descriptions or not all(descriptions):
            raise TectumError("a view has none of the chosen cues; give colour, or add 3D cues")
        gallery = self.gallery
        return sorted({name for x in descriptions for name in gallery.alike(x)} - {views[0].label})

    def recognize(self, view: View, *, reject: bool = True) -> tuple[str, float]:
        """The label and its probability. Without `reject`, the best guess among known objects."""
        return verdict([self.gallery.identify(self.describe(view))], reject=reject)

    def _described(self, entry: tuple[str, View]) -> tuple[str, Description]:
        return entry[0], self.describe(entry[1])


def verdict(looks: Sequence[Evidence], *, reject: bool = True) -> tuple[str, float]:
    """Looks at one object resemble each other, so n of them count as the root of n."""
    labels = dict.fromkeys(label for look in looks for label in look)
    if not labels:
        return UNKNOWN, 1.0
    if not reject:
        best = next(iter(labels))
        return best, float(expit(looks[0][best]))
    totals = {
        x: sum(max(look.get(x, UNLISTED), UNLISTED) for look in looks) / len(looks) ** 0.5
        for x in labels
    }
    best = max(totals, key=totals.__getitem__)
    return (
        (best, float(expit(totals[best])))
        if totals[best] > 0
        else (UNKNOWN, float(expit(-totals[best])))
    )
