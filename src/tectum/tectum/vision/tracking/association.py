"""How well each sighting continues each track: gated overlap, for the Hungarian method."""

from collections.abc import Sequence

import numpy as np

from tectum.geometry.boxes import as_array, iou, widened
from tectum.records import Array, Category, Frame, Track
from tectum.vision.tracking.tracklet import Tracklet, detected

SEARCH_MARGIN = 0.3
"""Share of its size by which a box grows on each side, so that fast small ones still overlap
(buffered IoU, after Yang and others)."""
LEAST_OVERLAP = 0.15
SETTLED_OVERLAP, SETTLING = 0.65, 0.1
"""For a doubtful detection and a track with this presence, which knows where it is going."""
DEPTH_JUMP = 1.35
IN_PLACE = 0.6
"""The overlap from which another category is a second opinion, and not another thing."""


def affinity(frame: Frame, sightings: Sequence[Track], tracklets: Sequence[Tracklet]) -> Array:
    """By sighting and tracklet; 0 where they cannot be one thing."""
    seen = widened(as_array([x.box for x in sightings]), SEARCH_MARGIN)
    overlap = iou(seen, widened(as_array([x.expected for x in tracklets]), SEARCH_MARGIN))
    is_detection = np.array([detected(x) is not None for x in sightings], bool)[:, None]
    scores = np.array([x.score for x in sightings])[:, None]
    presence = np.array([x.belief.presence for x in tracklets])
    ages = np.array([x.age(frame) for x in tracklets])
    last_seen = ages <= ages.min(initial=np.inf)

    possible = overlap >= _least_overlap(is_detection * (1 - scores**8), presence, ages)
    possible &= ~_jumps_in_depth(sightings, tracklets) & ~_differs_in_class(sightings, tracklets)
    possible &= ~_differs_in_category(sightings, tracklets) | ((overlap >= IN_PLACE) & last_seen)
    # As in ByteTrack, a strong detection and a track that has lasted get the first choice.
    priority = np.where(is_detection, (0.25 + 0.75 * scores) * (0.45 + 0.55 * presence), 0.5)
    return overlap * priority * possible


def _least_overlap(doubt: Array, presence: Array, ages: Array) -> Array:
    """A doubtful detection must lie well on a settled track. The longer that has gone unseen, the
    less it knows where to be."""
    settled = np.exp(-ages) * (1 - np.exp(-presence / SETTLING))
    return LEAST_OVERLAP + (SETTLED_OVERLAP - LEAST_OVERLAP) * doubt * settled


def _jumps_in_depth(sightings: Sequence[Track], tracklets: Sequence[Tracklet]) -> Array:
    distances = np.array([x.distance or np.nan for x in sightings])[:, None]
    return np.abs(np.log(distances / [x.distance for x in tracklets])) > np.log(DEPTH_JUMP)


def _differs_in_class(sightings: Sequence[Track], tracklets: Sequence[Tracklet]) -> Array:
    """By a detector that sees every frame."""
    return _differ([detected(x) for x in sightings], [detected(x.last) for x in tracklets])


def _differs_in_category(sightings: Sequence[Track], tracklets: Sequence[Tracklet]) -> Array:
    return _differ([x.category for x in sightings], [x.last_category for x in tracklets])


def _differ(new: Sequence[Category | None], old: Sequence[Category | None]) -> Array:
    rows, columns = (
        np.array([x.label if x else "" for x in kinds], object) for kinds in (new, old)
    )
    return (rows[:, None] != columns) & (rows[:, None] != "") & (columns != "")
