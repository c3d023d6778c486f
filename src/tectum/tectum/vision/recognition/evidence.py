"""What speaks for a track's taught name, and when to look at it again."""

from collections import deque
from dataclasses import dataclass, field

from scipy.special import expit

from tectum.records import UNKNOWN, Array, Match
from tectum.vision.recognition.gallery import Evidence
from tectum.vision.recognition.recognizer import UNLISTED, verdict
from tectum.vision.tracking.signature import differs_in_colour, differs_in_size

LOOKS = 5
SETTLED_LOOKS, SETTLED_LOGIT = 3, 1.5
SOON, SELDOM = 2, 45
"""Frames between two looks at a track in doubt, and at a settled one."""
CONTRADICTION = 1.5
"""The logit against a name from which one look outweighs all earlier ones."""


@dataclass
class TrackEvidence:
    """Looks at one track. A look costs milliseconds, so its signature tells when one is needed."""

    looks: deque[Evidence] = field(default_factory=lambda: deque(maxlen=LOOKS))
    sightings: int = 0
    seen_at: int = 0
    match: Match | None = None
    _looked_at: int = 0
    _settled: bool = False
    _signature: Array | None = None

    @property
    def looked_at(self) -> int:
        return self._looked_at

    def is_stale(self, frame: int, signature: Array) -> bool:
        """Whether its looks may be of something else. Ask before `seen_at` is renewed."""
        if not self.looks or self._signature is None or frame - self.seen_at > 1:
            return True
        then = self._signature
        return differs_in_colour(signature, then) or differs_in_size(signature, then)

    def is_due(self, frame: int) -> bool:
        return frame - self._looked_at >= (SELDOM if self._settled else SOON)

    def add(self, look: Evidence, frame: int, signature: Array) -> None:
        """A look that contradicts the name replaces the earlier ones; any other is added up."""
        label = self.match.label if self.match else None
        against = -look.get(label, UNLISTED) if label else max(look.values(), default=UNLISTED)
        if against > CONTRADICTION:
            self.looks.clear()
        self.looks.append(look)
        self._looked_at, self._signature = frame, signature
        label, probability = verdict(self.looks)
        self.match = None if label == UNKNOWN else Match(label, probability)
        self._settled = len(self.looks) >= SETTLED_LOOKS and probability > expit(SETTLED_LOGIT)

    def forget(self) -> None:
        self.looks.clear()
        self.match = None
