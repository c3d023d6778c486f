"""A slow model's detections, kept from one key frame to the next."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.special import expit, logit

from tectum.geometry.boxes import as_array, best_pairs, iou
from tectum.records import Detection

HOLDERS = {"dining table", "table", "desk", "bed", "couch", "bench", "sink", "refrigerator"}
"""Categories on or in which other things stand."""
SAME = 0.5
"""The overlap from which two key frames' boxes show one thing."""
MISSED = 1.5
"""The logit that a detection loses in a key frame that does not confirm it."""
SUREST = 2.5
"""The most logit that outlasts a key frame, so that no mistake is kept for long."""


def updated(earlier: Sequence[Detection], new: Sequence[Detection]) -> list[Detection]:
    """A key frame's detections, with the evidence of the earlier ones as they were carried to it.

    A model flickers, so a doubt is smoothed over. Another category that is reported in the same
    place is no doubt, and replaces the old one at once.
    """
    overlap = iou(*(as_array([x.box for x in group]) for group in (earlier, new)))
    alike = np.array([[x.category.label == y.category.label for y in new] for x in earlier], bool)
    alike = alike.reshape(overlap.shape)
    contradicted = (
        (overlap > SAME) & ~alike & np.array([x.category.is_reported for x in new], bool)
    ).any(axis=1)
    partners, found = dict(best_pairs(overlap * alike, SAME)), list(new)
    for number in np.flatnonzero(~contradicted).tolist():
        old = earlier[number]
        kept = float(expit(min(logit(old.category.score), SUREST) - MISSED))
        if (partner := partners.get(number)) is not None:
            found[partner] = _scored(new[partner], max(kept, new[partner].category.score))
        elif kept >= old.category.threshold:
            found.append(_scored(old, kept))
    return found


def _scored(found: Detection, score: float) -> Detection:
    return replace(found, category=replace(found.category, score=score))
