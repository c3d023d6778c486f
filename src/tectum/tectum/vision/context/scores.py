"""Any detector's scores as log-odds."""

import logging

import numpy as np
from scipy.special import logit

from tectum.records import Array

SUREST = 1e-7
OVERSHOOT = 0.1
"""By which a probability may leave its range, after rounding or a detector's own rescoring."""
LARGEST_LOGIT = 20.0
SPAN, EVEN = 3.5, 0.17
"""An unknown scale covers this many log-odds, and is even at this share of its highest score."""
STRAYS = 0.05
"""The share of scores that may lie outside a scale; one score always may."""
log = logging.getLogger(__name__)


class ScoreScale:
    """Takes scores for probabilities, then for log-odds, unless enough of them say otherwise.

    It knows only the frames so far, so that a recording gives what the live stream would.
    """

    def __init__(self) -> None:
        self._count = self._improbable = self._huge = 0
        self._largest = 0.0
        self._warned = False

    def logits(self, scores: Array) -> Array:
        self._count += len(scores)
        self._improbable += int(np.count_nonzero(np.abs(scores - 0.5) > 0.5 + OVERSHOOT))
        self._huge += int(np.count_nonzero(np.abs(scores) > LARGEST_LOGIT))
        self._largest = np.abs(scores).max(initial=self._largest)
        strays = max(STRAYS * self._count, 1)
        if self._improbable <= strays:
            return logit(scores.clip(SUREST, 1 - SUREST))
        if not self._warned:
            self._warned = True
            log.warning("the given scores are no probabilities, so they are rescaled to 0 to 1")
        if self._huge <= strays:
            return scores.clip(-LARGEST_LOGIT, LARGEST_LOGIT)
        return SPAN * (scores / self._largest - EVEN)
