"""A track's category over many key frames, of which single ones miss it or disagree."""

from tectum.records import Array, Category, Track
from tectum.vision.tracking.signature import differs_in_colour, signature

MOST_SECONDS = 2.0


class CategoryVotes:
    """A category gains the seconds for which it is seen, and loses those for which it is not. All
    are dropped when the thing changes its look at once, as another in its place does."""

    def __init__(self) -> None:
        self._seconds: dict[str, float] = {}
        self._categories: dict[str, Category] = {}
        self._look: Array | None = None

    def update(self, sighting: Track, image: Array | None, elapsed: float) -> Category | None:
        seen = sighting.category
        if image is None or not (seen or self._seconds):
            return seen
        before, self._look = self._look, signature(image, sighting.but(mask=None))
        if before is not None and differs_in_colour(before, self._look):
            self._seconds = {}
        left = {label: seconds - elapsed for label, seconds in self._seconds.items()}
        if seen:
            left[seen.label] = min(self._seconds.get(seen.label, 0) + elapsed, MOST_SECONDS)
            self._categories[seen.label] = seen
        self._seconds = {label: seconds for label, seconds in left.items() if seconds > 0}
        if not self._seconds:
            return seen
        return self._categories[max(self._seconds, key=self._seconds.__getitem__)]
