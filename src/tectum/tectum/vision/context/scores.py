"""Any detector's scores as log-odds."""

from scipy.special import logit

from tectum.records import Array

SUREST, ROUNDING = 1e-7, 1e-3
LARGEST_LOGIT = 20.0
SPAN, EVEN = 3.5, 0.17
"""An unknown scale covers this many log-odds, and is even at this share of its highest score."""


class ScoreScale:
    """Takes scores for probabilities, then for log-odds, until one of them says otherwise.

    It knows only the frames so far, so that a recording gives what the live stream would.
    """

    def __init__(self) -> None:
        self._lowest = self._highest = 0.0

    def odds(self, scores: Array) -> Array:
        self._lowest = scores.min(initial=self._lowest)
        self._highest = scores.max(initial=self._highest)
        if self._lowest > -ROUNDING and self._highest < 1 + ROUNDING:
            return logit(scores.clip(SUREST, 1 - SUREST))
        if (largest := max(self._highest, -self._lowest)) <= LARGEST_LOGIT:
            return scores
        return SPAN * (scores / largest - EVEN)
