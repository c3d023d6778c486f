"""Noticing that a stream has changed."""

import math

import numpy as np

from tectum.records import Array

ALARM = 12.0
"""Log-odds for a change, from which drift is flagged."""


class DriftAlarm:
    """Page's test of whether surprises now come far more often than they used to."""

    SAVED = ("usual", "evidence")

    def __init__(self) -> None:
        self.usual, self.evidence = 0.9, 0.0

    @property
    def raised(self) -> bool:
        return self.evidence > ALARM

    def note(self, surprising: Array) -> None:
        usual = min(max(self.usual, 0.02), 0.9)
        changed = (1 + usual) / 2
        steps: Array = np.where(surprising, math.log(changed / usual), math.log(0.5))
        for step in steps.tolist():
            self.evidence = min(max(self.evidence + step, 0), 2 * ALARM)
        self.usual += (float(surprising.mean()) - self.usual) * 0.25
