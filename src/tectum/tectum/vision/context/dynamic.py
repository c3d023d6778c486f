"""Dynamic attention priors: what a track has earned, and what that adds to a confidence map."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.special import expit

from tectum.geometry.boxes import as_array, iou
from tectum.records import Array, Expectation

LIFETIME = 0.5
"""Seconds for which an object is expected after the detector itself last saw it."""
OWN_SIGHTING = -1.5
"""Log-odds without context, from which a sighting is the detector's own."""
MEMORY = 1.0
"""Seconds over which sightings fade."""
NEAR, THERE = 0.5, 0.7
"""Overlaps with the expected box from which a cell gains something, and everything."""
PULL, YOUTH = 0.45, 0.1
"""Share of the way to its track's mean that a cell is raised; half that at this presence."""
BONUS, MOST_GAIN = 0.65, 3.0
"""Log-odds for a track that is always seen, and the most that any cell gains."""
BRIDGE_CAP, BRIDGE_COST, BRIDGE_FADING, BRIDGE_YOUTH = 1.8, 0.1, 0.8, 0.3
"""A bridged box's highest log-odds, and what it loses: at once, in a second, and for each factor
of e by which its track's presence falls short."""


class Belief:
    """A track's latest sightings, as the detector alone scored them."""

    def __init__(self) -> None:
        self.presence = self._total = 0.0
        self.unseen = math.inf
        """Seconds since the detector's own last sighting."""

    @property
    def logit(self) -> float:
        return self._total / self.presence

    def update(self, elapsed: float, logit: float | None) -> None:
        """Call once a frame, with None for a miss."""
        kept = math.exp(-max(elapsed, 1e-3) / MEMORY)
        self.presence, self._total = kept * self.presence, kept * self._total
        self.unseen += elapsed
        if logit is not None:
            self.presence, self._total = self.presence + 1 - kept, self._total + (1 - kept) * logit
            self.unseen = 0.0 if logit > OWN_SIGHTING else self.unseen

    def bridged_logit(self, last_logit: float, strength: float) -> float:
        """Of a box that is only predicted. However sure the last sighting, it may have left."""
        earned = BRIDGE_CAP * math.tanh(last_logit / BRIDGE_CAP) if last_logit > 0 else last_logit
        doubt = BRIDGE_COST + BRIDGE_FADING * self.unseen - BRIDGE_YOUTH * math.log(self.presence)
        return earned - doubt / strength


def steadiness(expected: Sequence[Expectation]) -> Array:
    """The probability that each track follows a real object, as far as the detector can tell."""
    return expit([1.5 * x.logit + 3 * x.presence - 0.75 for x in expected])


def advanced(expected: Expectation, seconds: float) -> Expectation:
    edges = zip(expected.box, expected.drift, strict=True)
    return replace(expected, box=tuple(edge + seconds * drift for edge, drift in edges))


def dynamic_gain(boxes: Array, logits: Array, expected: Sequence[Expectation]) -> Array:
    """Log-odds to add to these cells: they are drawn up towards what their track has earned."""
    if not expected or not len(boxes):
        return np.zeros(len(boxes))
    overlap = iou(boxes, as_array([x.box for x in expected]))
    mean, presence = np.array([(x.logit, x.presence) for x in expected]).T
    lift = PULL * presence / (presence + YOUTH) * (mean - logits[:, None]) + BONUS * presence
    nearness = ((overlap - NEAR) / (THERE - NEAR)).clip(0, 1)
    return (nearness * lift.clip(0, MOST_GAIN)).max(axis=1)
